#include "server/sessions/open.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/time.h"
#include "server/sessions/busy.h"
#include "server/sessions/inputs.h"
#include "server/sessions/lease.h"
#include "server/sessions/records.h"
#include "server/sessions/terms.h"
#include "server/signals/board.h"
#include "server/signals/ledger.h"
#include "server/store/request.h"

namespace tollkeeper::sessions {
namespace {

namespace keys = store::keys;
using store::Snapshot;
using store::Transaction;
using v1::Session;

constexpr std::string_view kDryRunTable = "dry-run";

// All that the request alone settles.
absl::StatusOr<SessionRecord> Draft(const Parts& parts, const v1::OpenSessionRequest& request,
                                    std::string_view actor) {
  SessionRecord record;
  Session& session = *record.mutable_session();
  session.set_table(request.dry_run() && request.table().empty() ? kDryRunTable : request.table());
  ABSL_RETURN_IF_ERROR(signals::ValidateKey(session.table(), request.context()));
  ABSL_RETURN_IF_ERROR(signals::ValidateMetadata(request.metadata()));
  if (request.run_key().size() > limits::kRunKeyBytes) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat("the run key is longer than ", limits::kRunKeyBytes, " bytes"));
  }
  if (!v1::Format_IsValid(request.format()) || !v1::WriteMode_IsValid(request.mode()) ||
      !v1::OpenSessionRequest::OnInputChange_IsValid(request.on_input_change())) {
    return Error(v1::INVALID_ARGUMENT, "the format, write mode or input policy is unknown");
  }
  ABSL_ASSIGN_OR_RETURN(*session.mutable_lease(),
                        LeaseFor(parts, request.lease(), parts.options.default_lease));
  ABSL_RETURN_IF_ERROR(DeclareInputs(request, session));
  *session.mutable_context() = request.context();
  *session.mutable_metadata() = request.metadata();
  if (!request.dry_run()) session.set_run_key(request.run_key());
  session.set_dry_run(request.dry_run());
  session.set_owner(actor);
  *record.mutable_opening_context() = request.context();
  record.set_refuse_changed_inputs(request.on_input_change() ==
                                   v1::OpenSessionRequest::ON_INPUT_CHANGE_REFUSE);
  return record;
}

// Sessions that overlap in time agree on one spelling, since it goes into their paths.
std::string Spelling(Snapshot& snapshot, std::string_view asked) {
  const TableRecord table = signals::TableOf(snapshot, asked);
  if (table.named() || table.name() == asked) return table.name();
  return snapshot.All(keys::Live(asked)).empty() ? std::string(asked) : table.name();
}

// Settles the table's spelling, its backend and the format.
absl::Status Place(const Parts& parts, Snapshot& snapshot, const v1::OpenSessionRequest& request,
                   SessionRecord& record) {
  Session& session = *record.mutable_session();
  const TableRecord table = signals::TableOf(snapshot, session.table());
  const v1::Contract contract = ContractOf(snapshot, session.table());
  session.set_table(Spelling(snapshot, session.table()));
  session.set_format(request.format() != v1::FORMAT_UNSPECIFIED    ? request.format()
                     : contract.format() != v1::FORMAT_UNSPECIFIED ? contract.format()
                                                                   : v1::FORMAT_CSV);
  ABSL_RETURN_IF_ERROR(Fits(contract, session, /*context_may_follow=*/true));
  record.set_base_revision(snapshot.head().newest().revision());

  if (session.dry_run()) {
    session.set_backend(backends::Registry::kScratch);
    return absl::OkStatus();
  }
  for (const std::string& name :
       {request.backend(), table.backend(), contract.backend(), parts.backends.default_name()}) {
    if (session.backend().empty()) session.set_backend(name);
  }
  return CheckBackend(parts, table, session.backend());
}

bool MustWait(Snapshot& snapshot, const SessionRecord& record, std::string_view ignored = {}) {
  return std::ranges::any_of(RivalsOf(snapshot, record), [&](const Rival& rival) {
    return rival.session.id() != ignored &&
           (rival.arrived_earlier || rival.session.state() != Session::STATE_QUEUED);
  });
}

// Hands the ref, which the backend has made, to the writer.
absl::Status Start(Transaction& transaction, SessionRecord& record, std::string_view actor) {
  Session& session = *record.mutable_session();
  if (record.in_place()) {
    // Its signal would go up over the rows that this writer is changing.
    for (const Rival& rival : RivalsOf(transaction, record)) {
      if (rival.session.state() != Session::STATE_PUBLISHING) continue;
      return Error(v1::BUSY, absl::StrCat(session.table(), " is being published"));
    }
  }
  session.set_state(Session::STATE_OPEN);
  ExtendLease(record, transaction.now());
  ReadInputs(transaction, session);
  Save(transaction, record);
  Announce(transaction, session, v1::Event::KIND_OPENED, actor);
  DisturbRivals(transaction, record);
  WithdrawOverwritten(transaction, record, actor);
  return absl::OkStatus();
}

// Records a new session, as queued.
void Arrive(Transaction& transaction, SessionRecord& record) {
  Session& session = *record.mutable_session();
  record.set_arrival_revision(transaction.revision());
  session.set_state(Session::STATE_QUEUED);
  *session.mutable_open_time() = ToProto(transaction.now());
  ExtendLease(record, transaction.now());
  Save(transaction, record);
  if (session.dry_run()) return;

  if (TableRecord table = signals::TableOf(transaction, session.table()); !table.named()) {
    table.set_name(session.table());
    transaction.Put(keys::Table(table.name()), table);
  }
  SessionLink link;
  link.set_id(session.id());
  transaction.Put(keys::Sessions(session.table()) / keys::NewestFirst(record.arrival_revision()),
                  link);
  if (!session.run_key().empty()) {
    transaction.Put(keys::Run(session.table(), session.context(), session.run_key()), link);
  }
  signals::AddWriter(transaction, session);
}

// One try. BUSY means that the store changed between its read and its write.
absl::StatusOr<Session> TryOpen(const Parts& parts, const v1::OpenSessionRequest& request,
                                const store::Request& once, SessionRecord record) {
  Session& session = *record.mutable_session();
  Version& version = *record.mutable_version();
  const std::string actor = session.owner();
  session.set_id(RandomId());

  std::optional<Session> answer;
  backends::Backend* backend = nullptr;
  bool queued = false;
  ABSL_RETURN_IF_ERROR(parts.store.Read([&](Snapshot& snapshot) -> absl::Status {
    snapshot.Prefetch({once.key().bytes, keys::Head().bytes, keys::Table(session.table()).bytes});
    ABSL_ASSIGN_OR_RETURN(answer, once.Replay<Session>(snapshot));
    if (answer) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(Place(parts, snapshot, request, record));
    version.set_session_id(session.id());
    version.set_table(session.table());
    *version.mutable_context() = session.context();
    version.set_format(session.format());
    version.set_mode(request.mode());
    ABSL_ASSIGN_OR_RETURN(backend, parts.backends.Find(session.backend()));
    ABSL_ASSIGN_OR_RETURN(*version.mutable_target(), backend->TargetOf(version));
    *record.mutable_target() = version.target();
    const SessionRecord earlier = EarlierRun(snapshot, record.session()).value_or(SessionRecord());
    if (earlier.session().state() == Session::STATE_PUBLISHED) answer = earlier.session();
    queued = request.queue() && MustWait(snapshot, record, earlier.session().id());
    return absl::OkStatus();
  }));
  if (answer) return *answer;

  const Claims::Hold hold = parts.claims.Take(session.id());
  if (!queued) {
    ABSL_RETURN_IF_ERROR(backend->Create(version));
  }
  record.set_in_place(backend->Describe().isolation() == v1::Backend::ISOLATION_NONE);
  ABSL_RETURN_IF_ERROR(Failpoint("open.after_create"));

  std::optional<SessionRecord> superseded;
  const absl::StatusOr<Session> reply =
      once.Once(parts.store, [&](Transaction& transaction) -> absl::StatusOr<Session> {
        const absl::Status busy =
            Error(v1::BUSY, absl::StrCat("another session of ", session.table(), " is in the way"));
        if (Spelling(transaction, session.table()) != session.table()) return busy;
        if (std::optional<SessionRecord> earlier = EarlierRun(transaction, record.session())) {
          if (earlier->session().state() == Session::STATE_PUBLISHED) return earlier->session();
          if (earlier->session().state() == Session::STATE_PUBLISHING) return busy;
          RollBack(transaction, *earlier, Session::ROLLBACK_REASON_SUPERSEDED,
                   absl::StrCat("session ", session.id(), " opened with the same run key"), actor);
          superseded = std::move(earlier);
        }
        Arrive(transaction, record);
        if (queued) {
          Announce(transaction, session, v1::Event::KIND_QUEUED, actor);
          return session;
        }
        if (request.queue() && (MustWait(transaction, record) || Overtaken(transaction, record))) {
          return busy;
        }
        ABSL_RETURN_IF_ERROR(Start(transaction, record, actor));
        return session;
      });

  // After trouble with the store the record may have landed, and a retry would be given its ref.
  const v1::ErrorReason reason = ReasonOf(reply.status());
  const bool unsure = reason == v1::STORE_UNAVAILABLE || reason == v1::NO_SPACE;
  if (!queued && !unsure && (!reply.ok() || reply->id() != session.id())) {
    backend->Discard(version).IgnoreError();
  }
  if (reply.ok() && superseded) CleanUp(parts, *superseded);
  return reply;
}

class TurnWaiter : public signals::Waiter {
 public:
  TurnWaiter(std::string id, Claims::Hold hold, absl::AnyInvocable<void(absl::Status)> done)
      : id_(std::move(id)), hold_(std::move(hold)), done_(std::move(done)) {}

  std::optional<Interest> Check(Snapshot& snapshot, bool /*last*/) override {
    const absl::StatusOr<SessionRecord> record = Load(snapshot, id_);
    if (!record.ok() || record->session().state() != Session::STATE_QUEUED ||
        !MustWait(snapshot, *record)) {
      return std::nullopt;
    }
    return Interest{.topics = {signals::QueueTopic(record->session().table())}};
  }

  void Finish(absl::Status status) override { done_(std::move(status)); }

 private:
  std::string id_;
  Claims::Hold hold_;
  absl::AnyInvocable<void(absl::Status)> done_;
};

}  // namespace

absl::StatusOr<Session> Open(const Parts& parts, const v1::OpenSessionRequest& request,
                             std::string_view actor) {
  ABSL_ASSIGN_OR_RETURN(const SessionRecord draft, Draft(parts, request, actor));
  const store::Request once(actor, request.request_id(), request);
  return WhileBusy([&] { return TryOpen(parts, request, once, draft); });
}

std::unique_ptr<signals::Waiter> MakeTurnWaiter(const Parts& parts, std::string session_id,
                                                absl::AnyInvocable<void(absl::Status)> done) {
  Claims::Hold hold = parts.claims.Take(session_id);
  return std::make_unique<TurnWaiter>(std::move(session_id), std::move(hold), std::move(done));
}

absl::StatusOr<Session> TakeTurn(const Parts& parts, std::string_view session_id,
                                 std::string_view actor) {
  const Claims::Hold hold = parts.claims.Take(session_id);
  SessionRecord seen;
  bool turn = false;
  ABSL_RETURN_IF_ERROR(parts.store.Read([&](Snapshot& snapshot) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(seen, Load(snapshot, session_id));
    seen.set_base_revision(snapshot.head().newest().revision());
    turn = !MustWait(snapshot, seen);
    return absl::OkStatus();
  }));
  if (seen.session().state() != Session::STATE_QUEUED) return seen.session();
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, parts.backends.Find(seen.session().backend()));
  if (turn) {
    ABSL_RETURN_IF_ERROR(backend->Create(*seen.mutable_version()));
  }

  ABSL_ASSIGN_OR_RETURN(
      Session session, parts.store.Write([&](Transaction& transaction) -> absl::StatusOr<Session> {
        ABSL_ASSIGN_OR_RETURN(SessionRecord record, Load(transaction, session_id));
        if (record.session().state() != Session::STATE_QUEUED) return record.session();
        if (turn) {
          *record.mutable_version() = seen.version();
          record.set_base_revision(seen.base_revision());
          ABSL_RETURN_IF_ERROR(Start(transaction, record, actor));
        } else {
          ExtendLease(record, transaction.now());
          Save(transaction, record);
        }
        return record.session();
      }));
  if (turn && session.state() == Session::STATE_ROLLED_BACK) {
    backend->Discard(seen.version()).IgnoreError();
  }
  return session;
}

}  // namespace tollkeeper::sessions
