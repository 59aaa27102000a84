#include "server/sessions/history.h"

#include <algorithm>
#include <set>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "server/archive/copies.h"
#include "server/base/log.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/core/verdict.h"
#include "server/signals/ledger.h"

namespace tollkeeper::sessions {
namespace {

namespace keys = store::keys;

// How many of a table's publishes are on record, beside those that are retained.
constexpr int64_t kHistoryLength = 400;

store::Key<PublishRecord> HistoryKey(const TableRecord& table, int64_t number) {
  return keys::History(table.name()) / keys::NewestFirst(number);
}

absl::Status Copy(const Parts& parts, backends::Backend& backend, Version& version) {
  absl::StatusOr<FileSet> content = backend.SealedFiles(version);
  if (ReasonOf(content.status()) == v1::UNSUPPORTED) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(content.status());
  ABSL_RETURN_IF_ERROR(archive::AddHashes(*content));
  const archive::Snapshot snapshot{TableKey(version.table()), *std::move(content)};
  ABSL_RETURN_IF_ERROR(archive::Keep(parts.archive,
                                     absl::StrCat(kVersionRoot, version.session_id()),
                                     DescribeVersion(version), snapshot));
  version.set_archive_id(snapshot.Id());
  return absl::OkStatus();
}

// Is asked about a target's versions, newest first. Those that bring no copy of their own, such as
// reverts, have places apart, so that they never push out the copy that is needed next.
class Retention {
 public:
  explicit Retention(int64_t kept) : kept_(kept) {}

  bool Admits(const std::string& archive_id) {
    if (archive_id.empty() || copies_.contains(archive_id)) return ++others_ <= kept_;
    return std::ssize(copies_) < kept_ && copies_.insert(archive_id).second;
  }

 private:
  const int64_t kept_;
  std::set<std::string> copies_;
  int64_t others_ = 0;
};

void StopRetaining(store::Transaction& transaction, const TableRecord& table, int64_t number) {
  const auto key = HistoryKey(table, number);
  std::optional<PublishRecord> publish = transaction.Get(key);
  if (!publish) return;
  Release(transaction, *publish->mutable_version());
  publish->set_is_retained(false);
  number > table.publish_count() - kHistoryLength ? transaction.Put(key, *publish)
                                                  : transaction.Delete(key);
}

}  // namespace

const std::string& LabelOf(const Version& version) {
  return version.label().empty() ? version.session_id() : version.label();
}

std::string DescribeVersion(const Version& version) {
  return absl::StrCat("version ", LabelOf(version), " of ",
                      Describe(version.table(), version.context()));
}

bool Archives(const Parts& parts) { return parts.options.versions_kept > 0; }

void KeepCopy(const Parts& parts, backends::Backend& backend, Version& version) {
  const absl::Status status = Archives(parts) ? Copy(parts, backend, version) : absl::OkStatus();
  if (status.ok()) return;
  LOG(WARNING) << "not archived" << Field("table", Describe(version.table(), version.context()))
               << Field("session", version.session_id()) << Field("error", status.message());
  version.add_warnings(AsUtf8(absl::StrCat(
      "this version was not archived, so nothing can revert to it: ", status.message())));
}

void NotePublish(store::Transaction& transaction, const SessionRecord& record, int64_t kept) {
  const v1::Session& session = record.session();
  TableRecord table = signals::TableOf(transaction, session.table());
  table.set_backend(session.backend());
  table.set_publish_count(table.publish_count() + 1);
  table.set_last_publish_revision(session.revision());
  transaction.Put(keys::Table(table.name()), table);

  PublishRecord publish;
  publish.set_session_id(session.id());
  *publish.mutable_context() = session.context();
  *publish.mutable_target() = record.target();
  publish.set_revision(session.revision());
  *publish.mutable_time() = ToProto(transaction.now());
  publish.set_actor(record.publisher());

  const auto target = keys::Targets(table.name()) / ContextKey(record.target().partition());
  PublishRecord::Retained& newest = *publish.add_retained();
  newest.set_number(table.publish_count());
  newest.set_archive_id(record.version().archive_id());
  Retention retention(kept);
  retention.Admits(newest.archive_id());
  const PublishRecord before = transaction.Get(target).value_or(PublishRecord());
  for (const PublishRecord::Retained& earlier : before.retained()) {
    if (retention.Admits(earlier.archive_id())) {
      *publish.add_retained() = earlier;
    } else {
      StopRetaining(transaction, table, earlier.number());
    }
  }
  transaction.Put(target, publish);

  publish.clear_retained();
  publish.set_is_retained(true);
  *publish.mutable_report() = session.report();
  DropSamples(*publish.mutable_report());
  publish.set_contract_version(record.contract_version());
  publish.set_backend(session.backend());
  *publish.mutable_version() = record.version();
  // The archive's copy is all that a revert needs.
  if (!record.version().archive_id().empty()) publish.mutable_version()->clear_state();
  *publish.mutable_metadata() = session.metadata();
  *publish.mutable_inputs() = session.inputs();
  publish.set_reverted_to(session.reverted_to());
  transaction.Put(HistoryKey(table, table.publish_count()), publish);

  if (table.publish_count() <= kHistoryLength) return;
  const auto oldest = HistoryKey(table, table.publish_count() - kHistoryLength);
  if (!transaction.Get(oldest).value_or(PublishRecord()).is_retained()) transaction.Delete(oldest);
}

std::vector<Context> StillRestored(store::Snapshot& snapshot, const v1::Session& revert) {
  // Further back, the history has gaps.
  std::vector<PublishRecord> history;
  snapshot.Scan(keys::History(revert.table()), [&](const std::string&, PublishRecord& publish) {
    history.push_back(std::move(publish));
    return std::ssize(history) < kHistoryLength;
  });
  auto at = std::ranges::find_if(history, [&](const PublishRecord& publish) {
    return publish.reverted_to().empty() && LabelOf(publish.version()) == revert.reverted_to();
  });
  // The restored data is that publish and the appends before it.
  std::vector<Context> contexts;
  std::set<std::string> seen;
  for (; at != history.end() && at->reverted_to().empty(); ++at) {
    if (seen.insert(ContextKey(at->context())).second) {
      const v1::Signal signal = signals::RecordOf(snapshot, revert.table(), at->context()).signal();
      if (signal.origin() == v1::Signal::ORIGIN_REVERTED &&
          signal.version() == LabelOf(at->version())) {
        contexts.push_back(at->context());
      }
    }
    if (at->version().target().replaces()) break;
  }
  return contexts;
}

bool HasCopy(const Version& version) {
  return !version.archive_id().empty() && !version.released();
}

void Release(store::Transaction& transaction, Version& version) {
  if (!HasCopy(version)) return;
  version.set_released(true);
  // Lets a collection that comes too early, or to another archive, be made up for.
  const auto session = keys::Session(version.session_id());
  if (std::optional<SessionRecord> record = transaction.Get(session)) {
    record->mutable_version()->set_released(true);
    transaction.Put(session, *record);
  }
  SessionLink link;
  link.set_id(version.session_id());
  transaction.Put(keys::Released() / link.id(), link);
}

}  // namespace tollkeeper::sessions
