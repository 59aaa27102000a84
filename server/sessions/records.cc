#include "server/sessions/records.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "server/base/log.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/signals/ledger.h"

namespace tollkeeper::sessions {
namespace {

namespace keys = store::keys;
using store::Transaction;
using v1::Session;

// A caller that dies in the queue must not hold up those behind it for a whole lease.
constexpr absl::Duration kQueuedLease = absl::Minutes(1);
constexpr size_t kLongestId = 64;

store::Key<LiveSession> LiveKey(const SessionRecord& record) {
  return keys::Live(record.session().table()) /
         (keys::OldestFirst(record.arrival_revision()) + record.session().id());
}

void Retire(Transaction& transaction, const SessionRecord& record) {
  const Session& session = record.session();
  transaction.Delete(LiveKey(record));
  transaction.Expire(keys::Session(session.id()));
  if (session.dry_run()) return;
  transaction.Expire(keys::Sessions(session.table()) /
                     keys::NewestFirst(record.arrival_revision()));
  if (session.run_key().empty()) return;
  const auto run = keys::Run(session.table(), record.opening_context(), session.run_key());
  session.state() == Session::STATE_PUBLISHED ? transaction.Expire(run) : transaction.Delete(run);
}

void Warn(Session& session, std::string_view warning) {
  if (!std::ranges::contains(session.warnings(), warning)) session.add_warnings(warning);
}

}  // namespace

absl::StatusOr<SessionRecord> Load(store::Snapshot& snapshot, std::string_view id) {
  if (id.size() <= kLongestId) {
    if (auto record = snapshot.Get(keys::Session(id))) return *std::move(record);
  }
  return Error(v1::NOT_FOUND, absl::StrCat("there is no session ", Quoted(id)));
}

absl::StatusOr<SessionRecord> Load(store::Store& store, std::string_view id) {
  return store.Read([&](store::Snapshot& snapshot) { return Load(snapshot, id); });
}

void Save(Transaction& transaction, SessionRecord& record) {
  Session& session = *record.mutable_session();
  const Version& version = record.version();
  session.set_ref(version.ref());
  session.set_sealed_ref(version.sealed_ref());
  session.set_size_bytes(version.size_bytes());
  session.set_mode(version.mode());
  for (const std::string& warning : version.warnings()) Warn(session, warning);
  if (session.state() == Session::STATE_PUBLISHED) {
    session.set_published_ref(version.published_ref());
  }

  if (!HasEnded(session.state())) {
    LiveSession live;
    live.set_id(session.id());
    live.set_state(session.state());
    live.set_backend(session.backend());
    *live.mutable_target() = record.target();
    *live.mutable_expire_time() = session.expire_time();
    if (record.has_claim()) *live.mutable_claim() = record.claim();
    transaction.Put(LiveKey(record), live);
  } else if (!session.has_end_time()) {
    *session.mutable_end_time() = ToProto(transaction.now());
    session.clear_expire_time();
    record.clear_claim();
    Retire(transaction, record);
  }
  transaction.Put(keys::Session(session.id()), record);
}

void Announce(Transaction& transaction, const Session& session, v1::Event::Kind kind,
              std::string_view actor, std::string_view details) {
  if (session.dry_run()) return;
  v1::Event event;
  event.set_kind(kind);
  event.set_table(session.table());
  *event.mutable_context() = session.context();
  event.set_session_id(session.id());
  event.set_details(details);
  event.set_actor(actor);
  event.set_rollback_reason(session.rollback_reason());
  transaction.Append(std::move(event));
}

void ExtendLease(SessionRecord& record, absl::Time now) {
  Session& session = *record.mutable_session();
  absl::Duration lease = FromProto(session.lease());
  if (session.state() == Session::STATE_QUEUED) lease = std::min(lease, kQueuedLease);
  *session.mutable_expire_time() = ToProto(now + lease);
}

std::vector<Rival> RivalsOf(store::Snapshot& snapshot, const SessionRecord& record) {
  std::vector<Rival> rivals;
  if (record.session().dry_run()) return rivals;
  bool earlier = true;
  for (LiveSession& live : snapshot.All(keys::Live(record.session().table()))) {
    if (live.id() == record.session().id()) {
      earlier = false;
    } else if (live.backend() != backends::Registry::kScratch &&
               (live.backend() != record.session().backend() ||
                Overlap(live.target(), record.target()))) {
      rivals.push_back({std::move(live), earlier});
    }
  }
  return rivals;
}

std::optional<PublishRecord> Overtaken(store::Snapshot& snapshot, const SessionRecord& record) {
  const std::string& table = record.session().table();
  const Target& target = record.target();
  if (signals::TableOf(snapshot, table).last_publish_revision() <= record.base_revision()) {
    return std::nullopt;
  }
  // A backend's targets are all nested, or none are.
  std::vector<PublishRecord> publishes;
  if (target.nested()) {
    publishes = snapshot.All(keys::Targets(table));
  } else if (auto own = snapshot.Get(keys::Targets(table) / ContextKey(target.partition()))) {
    publishes.push_back(*std::move(own));
  }
  for (const PublishRecord& publish : publishes) {
    if (publish.revision() > record.base_revision() && Overlap(publish.target(), target)) {
      return publish;
    }
  }
  return std::nullopt;
}

void DisturbRivals(Transaction& transaction, const SessionRecord& record) {
  if (!record.in_place()) return;
  for (const Rival& rival : RivalsOf(transaction, record)) {
    absl::StatusOr<SessionRecord> other = Load(transaction, rival.session.id());
    if (!other.ok() || !other->in_place() || other->disturbed()) continue;
    other->set_disturbed(true);
    Save(transaction, *other);
  }
}

void WithdrawOverwritten(Transaction& transaction, const SessionRecord& record,
                         std::string_view actor) {
  if (!record.in_place()) return;
  const Session& session = record.session();
  const signals::Withdrawal withdrawal{
      .details = absl::StrCat("it was withdrawn because session ", session.id(),
                              " writes straight to production"),
      .actor = std::string(actor),
      .session_id = session.id()};
  signals::Withdraw(transaction, session.table(), session.context(), withdrawal);
  if (const Target& target = record.target(); target.replaces()) {
    signals::WithdrawIncluding(transaction, session.table(), target.partition(), {}, withdrawal);
  }
}

void RollBack(Transaction& transaction, SessionRecord& record, Session::RollbackReason reason,
              std::string_view details, std::string_view actor) {
  constexpr std::string_view kNothingUndone =
      "nothing was undone, since the backend writes straight to production";
  Session& session = *record.mutable_session();
  const Session::State before = session.state();
  session.set_state(Session::STATE_ROLLED_BACK);
  session.set_rollback_reason(reason);
  session.set_rollback_details(AsUtf8(details));
  if (record.in_place() && before != Session::STATE_QUEUED) {
    Warn(session, kNothingUndone);
    absl::StrAppend(session.mutable_rollback_details(), "; ", kNothingUndone);
    if (before == Session::STATE_OPEN) DisturbRivals(transaction, record);
    WithdrawOverwritten(transaction, record, actor);
  }
  Save(transaction, record);
  if (!session.dry_run()) signals::RemoveWriter(transaction, session);
  Announce(transaction, session, v1::Event::KIND_ROLLED_BACK, actor, session.rollback_details());
}

void CleanUp(const Parts& parts, const SessionRecord& record) {
  const Session& session = record.session();
  const std::string fields =
      Field("table", Describe(session.table(), session.context())) + Field("session", session.id());
  if (session.state() == Session::STATE_PUBLISHED) {
    parts.observer.OnPublish(session.backend());
    LOG(INFO) << "published" << fields;
  } else if (!session.dry_run()) {
    const std::string reason = absl::AsciiStrToLower(absl::StripPrefix(
        Session::RollbackReason_Name(session.rollback_reason()), "ROLLBACK_REASON_"));
    parts.observer.OnRollback(reason);
    LOG(INFO) << "rolled back" << fields << Field("reason", reason);
  }

  if (record.version().ref().empty()) return;
  const absl::StatusOr<backends::Backend*> backend = parts.backends.Find(session.backend());
  const absl::Status status =
      backend.ok() ? (*backend)->Discard(record.version()) : backend.status();
  LOG_IF(WARNING, !status.ok()) << "left staged data for the sweep" << fields
                                << Field("error", status.message());
}

v1::Contract ContractOf(store::Snapshot& snapshot, std::string_view table) {
  const int64_t version = signals::TableOf(snapshot, table).contract_version();
  if (version == 0) return {};
  return snapshot.Get(keys::Contract(table, version)).value_or(v1::Contract());
}

}  // namespace tollkeeper::sessions
