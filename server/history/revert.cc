#include "server/history/revert.h"

#include <fstream>

#include "absl/status/status_macros.h"
#include "server/archive/copies.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/core/readiness.h"
#include "server/core/time.h"
#include "server/history/versions.h"
#include "server/sessions/audit.h"
#include "server/sessions/history.h"
#include "server/sessions/lease.h"
#include "server/sessions/open.h"
#include "server/sessions/publish.h"
#include "server/sessions/records.h"
#include "server/signals/board.h"
#include "server/signals/ledger.h"

namespace tollkeeper::history {
namespace {

using v1::Session;

// The daemon holds the lease while it works, so this only bounds what a crash leaves in the queue.
constexpr absl::Duration kRevertLease = absl::Seconds(30);

// The publish before the latest one of `context`.
absl::StatusOr<PublishRecord> Previous(store::Snapshot& snapshot, const std::string& table,
                                       const Context& context) {
  const std::string name = Describe(table, context);
  std::vector<Target> later;
  std::optional<PublishRecord> latest;
  std::optional<PublishRecord> previous;
  snapshot.Scan(store::keys::History(table), [&](const std::string&, PublishRecord& publish) {
    if (latest) {
      if (Overlap(publish.target(), latest->target())) previous = std::move(publish);
    } else if (Includes(publish.context(), context) &&
               Includes(context, publish.target().partition())) {
      latest = std::move(publish);
    } else {
      later.push_back(publish.target());
    }
    return !previous;
  });
  if (!latest) {
    return Error(v1::NOT_FOUND, absl::StrCat(name, " has not been published"),
                 later.empty() ? "" : "give the whole context of the partition to revert");
  }
  if (std::ranges::any_of(later, [&](const Target& t) { return Overlap(t, latest->target()); })) {
    return Error(v1::WRONG_STATE,
                 absl::StrCat("reverting ", name, " would also undo later publishes of ", table),
                 "if that is meant, name a version from `tollkeeper history` with --to");
  }
  if (previous && Equal(previous->target().partition(), latest->target().partition())) {
    if (!previous->withdrawn()) return *std::move(previous);
    return Error(v1::WRONG_STATE,
                 absl::StrCat(sessions::DescribeVersion(previous->version()), " was withdrawn"),
                 "name it, or another from `tollkeeper history`, with --to");
  }
  return Error(v1::NOT_FOUND, absl::StrCat(name, " has no earlier version to revert to"),
               "`tollkeeper signal withdraw` keeps consumers away from the present one");
}

// Outside any transaction, since a plugin may be slow to answer.
absl::Status CheckReverts(const sessions::Parts& parts, std::string_view name) {
  ABSL_ASSIGN_OR_RETURN(
      const TableRecord table,
      parts.store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<TableRecord> {
        return signals::TableOf(snapshot, name);
      }));
  if (table.backend().empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, parts.backends.Find(table.backend()));
  if (backend->Describe().reverts()) return absl::OkStatus();
  // A plugin that is down offers nothing.
  ABSL_RETURN_IF_ERROR(backend->Probe());
  if (backend->Describe().reverts()) return absl::OkStatus();
  return Error(v1::UNSUPPORTED,
               absl::StrCat(table.name(), " is on the backend ", table.backend(),
                            ", which keeps no earlier versions to revert to"),
               "withdraw its signal, and load the right data again");
}

// Chooses the version, and drafts the session that will bring it back. A repeated request gets the
// same draft, so that it cannot go back twice.
absl::StatusOr<SessionRecord> DraftRevert(store::Snapshot& snapshot,
                                          const v1::RevertRequest& request) {
  const TableRecord table = signals::TableOf(snapshot, request.table());
  const Context context = Project(table, request.context());
  ABSL_ASSIGN_OR_RETURN(const PublishRecord earlier,
                        request.version().empty()
                            ? Previous(snapshot, table.name(), context)
                            : FindPublish(snapshot, table.name(), context, request.version()));
  if (earlier.version().archive_id().empty() && earlier.backend() != table.backend()) {
    return Error(v1::NOT_FOUND, absl::StrCat(sessions::DescribeVersion(earlier.version()),
                                             " stayed behind on the backend ", earlier.backend()));
  }
  SessionRecord draft;
  *draft.mutable_version() = earlier.version();
  draft.set_base_revision(snapshot.head().newest().revision());
  draft.set_restored_revision(earlier.revision());
  draft.set_contract_version(earlier.contract_version());
  Session& session = *draft.mutable_session();
  session.set_backend(table.backend());
  *session.mutable_report() = earlier.report();
  *session.mutable_metadata() = earlier.metadata();
  *session.mutable_inputs() = earlier.inputs();
  return draft;
}

absl::Status Upload(const FileSet::File& file, backends::Upload& upload) {
  if (!file.name.empty()) {
    ABSL_RETURN_IF_ERROR(upload.StartPart(file.name));
  }
  std::ifstream in(file.path, std::ios::binary);
  std::string buffer(1 << 20, '\0');
  Sha256 hash;
  do {
    in.read(buffer.data(), std::ssize(buffer));
    const std::string_view bytes(buffer.data(), in.gcount());
    hash.Update(bytes);
    ABSL_RETURN_IF_ERROR(upload.Append(bytes));
  } while (in);
  if (hash.Finish() == file.sha256) return absl::OkStatus();
  return Error(v1::ARCHIVE_DAMAGED,
               absl::StrCat("the archive's object ", file.sha256, " changed while it was read"));
}

// One try at taking a draft to a published session.
class Reversion {
 public:
  Reversion(const sessions::Parts& parts, const SessionRecord& draft, std::string run_key,
            std::string_view actor)
      : parts_(parts), draft_(draft), run_key_(std::move(run_key)), actor_(actor) {}

  absl::StatusOr<Session> Run() {
    ABSL_ASSIGN_OR_RETURN(std::optional<Session> done, EarlierTry());
    if (done) return *std::move(done);
    ABSL_ASSIGN_OR_RETURN(backend_, parts_.backends.Find(draft_.session().backend()));
    ABSL_RETURN_IF_ERROR(FetchCopy());
    ABSL_ASSIGN_OR_RETURN(const Session opened, Open());
    if (opened.state() == Session::STATE_PUBLISHED) return opened;
    id_ = opened.id();

    const sessions::Claims::Hold hold = parts_.claims.Take(id_);
    absl::StatusOr<Session> session = Drive();
    if (session.ok()) return session;
    // This is refused if the publish may have landed.
    v1::RollbackRequest request;
    request.set_session_id(id_);
    const absl::StatusOr<Session> ended = sessions::Rollback(parts_, request, actor_);
    // The other try may publish. A caller who heard of a failure would then revert once more.
    if (ended.ok() && ended->rollback_reason() == Session::ROLLBACK_REASON_SUPERSEDED) {
      return Error(v1::BUSY, "another try of the same request has taken over the revert",
                   "repeat the call to learn how it ended");
    }
    return session;
  }

 private:
  const Version& earlier() const { return draft_.version(); }

  // Opening again would roll back a try that is still at work.
  absl::StatusOr<std::optional<Session>> EarlierTry() {
    if (run_key_.empty()) return std::nullopt;
    return parts_.store.Read(
        [&](store::Snapshot& snapshot) -> absl::StatusOr<std::optional<Session>> {
          const auto link =
              snapshot.Get(store::keys::Run(earlier().table(), earlier().context(), run_key_));
          if (!link) return std::nullopt;
          ABSL_ASSIGN_OR_RETURN(const SessionRecord record, sessions::Load(snapshot, link->id()));
          if (record.session().state() == Session::STATE_PUBLISHED) return record.session();
          if (!parts_.claims.Holding(link->id())) return std::nullopt;
          return Error(v1::BUSY, "the revert is still running");
        });
  }

  // Before the session opens, so that a damaged copy leaves no trace.
  absl::Status FetchCopy() {
    if (earlier().archive_id().empty()) {
      return backend_->Describe().accepts_uploads() ? NotKept(earlier()) : absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(CheckStillThere(parts_.archive, earlier()));
    ABSL_ASSIGN_OR_RETURN(copy_, archive::Fetch(parts_.archive, CopyOf(earlier())));
    return absl::OkStatus();
  }

  absl::StatusOr<Session> Open() {
    v1::OpenSessionRequest request;
    request.set_table(earlier().table());
    *request.mutable_context() = earlier().context();
    request.set_backend(draft_.session().backend());
    request.set_format(earlier().format());
    request.set_mode(earlier().mode());
    request.set_run_key(run_key_);
    *request.mutable_metadata() = draft_.session().metadata();
    *request.mutable_lease() = ToProto(std::min(kRevertLease, parts_.options.max_lease));
    return sessions::Open(parts_, request, actor_);
  }

  absl::StatusOr<Session> Drive() {
    ABSL_ASSIGN_OR_RETURN(SessionRecord opened, sessions::Load(parts_.store, id_));
    ABSL_RETURN_IF_ERROR(Fill(*opened.mutable_version()));
    ABSL_RETURN_IF_ERROR(Failpoint("revert.after_seal"));
    ABSL_ASSIGN_OR_RETURN(Session session, parts_.store.Write([&](store::Transaction& transaction) {
      return RecordSeal(transaction, opened.version());
    }));
    if (session.state() == Session::STATE_SEALED) {
      v1::AuditRequest request;
      request.set_session_id(id_);
      request.set_unchecked(true);
      sessions::Audit audit(parts_, request, actor_);
      ABSL_RETURN_IF_ERROR(audit.Begin().status());
      ABSL_ASSIGN_OR_RETURN(session, audit.Run({}, {}));
      if (session.state() == Session::STATE_ROLLED_BACK) return session;
    }
    v1::PublishRequest request;
    request.set_session_id(id_);
    return sessions::Publish(parts_, request, actor_);
  }

  absl::Status Fill(Version& version) {
    if (!copy_) return backend_->Restore(version, earlier());
    ABSL_ASSIGN_OR_RETURN(const auto upload, backend_->StartUpload(version));
    for (const FileSet::File& file : copy_->files) ABSL_RETURN_IF_ERROR(Upload(file, *upload));
    return upload->Seal(version, {.hash_files = true});
  }

  // The earlier audit vouches for the data, unless another contract has come into force, or its
  // columns have changed.
  absl::StatusOr<Session> RecordSeal(store::Transaction& transaction, const Version& version) {
    ABSL_ASSIGN_OR_RETURN(SessionRecord record, sessions::Load(transaction, id_, Step::kWrite));
    const int64_t contract = signals::TableOf(transaction, version.table()).contract_version();
    if (version.reshaped() && contract == 0) {
      return Error(
          v1::UNSUPPORTED,
          absl::StrCat("a column was dropped, renamed or retyped after ",
                       sessions::DescribeVersion(earlier()), ", so its audit no longer holds"),
          "apply a contract to audit it under, or load the right data again");
    }
    *record.mutable_version() = version;
    record.set_base_revision(draft_.base_revision());
    record.set_restored_revision(draft_.restored_revision());
    record.set_contract_version(contract);
    Session& session = *record.mutable_session();
    session.set_reverted_to(sessions::LabelOf(earlier()));
    *session.mutable_report() = draft_.session().report();
    *session.mutable_inputs() = draft_.session().inputs();
    const bool vouched =
        !version.reshaped() && (contract == 0 || contract == draft_.contract_version());
    session.set_state(vouched ? Session::STATE_AUDITED : Session::STATE_SEALED);
    if (version.reshaped()) {
      google::protobuf::erase_if(*session.mutable_report()->mutable_results(),
                                 [](const v1::CheckResult& result) {
                                   return result.outcome() != v1::CheckResult::OUTCOME_FAILED;
                                 });
    }
    sessions::ExtendLease(record, transaction.now());
    sessions::Save(transaction, record);
    sessions::Announce(transaction, session, v1::Event::KIND_SEALED, actor_,
                       "it reverts to version " + session.reverted_to());
    return session;
  }

  const sessions::Parts& parts_;
  const SessionRecord& draft_;
  const std::string run_key_;
  const std::string actor_;
  backends::Backend* backend_ = nullptr;
  std::optional<FileSet> copy_;
  std::string id_;
};

}  // namespace

absl::StatusOr<Session> Revert(const sessions::Parts& parts, const v1::RevertRequest& request,
                               std::string_view actor) {
  ABSL_RETURN_IF_ERROR(signals::ValidateKey(request.table(), request.context()));
  ABSL_RETURN_IF_ERROR(CheckReverts(parts, request.table()));
  const store::Request once(actor, request.request_id(), request);
  ABSL_ASSIGN_OR_RETURN(const SessionRecord draft,
                        once.Once(parts.store, [&](store::Transaction& transaction) {
                          return DraftRevert(transaction, request);
                        }));
  const std::string run_key =
      once.has_id() ? "revert-" + Sha256Hex(once.key().bytes).substr(0, 32) : "";
  return Reversion(parts, draft, run_key, actor).Run();
}

}  // namespace tollkeeper::history
