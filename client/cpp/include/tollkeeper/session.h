// Write, audit, publish.
//
//   ABSL_ASSIGN_OR_RETURN(Session session,
//                         SessionBuilder(client, "sales").In("ds", "2026-01-15").Open());
//   WriteSalesTo(session.ref());
//   ABSL_RETURN_IF_ERROR(session.Complete());
//   ABSL_ASSIGN_OR_RETURN(v1::Report report, session.Audit({NotNull("id"), MinRows(1)}));
//   if (report.passed()) return session.Publish();
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tollkeeper/checks.h"
#include "tollkeeper/client.h"
#include "tollkeeper/upload.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::client {

// What an audit checks, and what follows from a failure.
class AuditPlan {
 public:
  AuditPlan() = default;
  AuditPlan(std::initializer_list<Check> checks);
  explicit AuditPlan(v1::AuditRequest request) : request_(std::move(request)) {}

  AuditPlan& Add(const Check& check);
  // Records a result that the caller computed on the sealed data.
  AuditPlan& Report(v1::CheckResult result);
  // Stands for no checks, on purpose.
  AuditPlan& Unchecked();
  // Makes failure soft: the session can still publish, with a degraded signal, and `on_failure`
  // gets the report. A check that could not run, or that the stored contract requires, stays hard.
  AuditPlan& ContinueOnFailure(std::function<void(const v1::Report&)> on_failure = {});
  AuditPlan& ReadAs(v1::ReadOptions options);
  AuditPlan& NoSamples();
  AuditPlan& Engine(std::string_view name);
  AuditPlan& Timeout(absl::Duration timeout);
  // `fraction` runs from 0 to 1.
  AuditPlan& OnProgress(std::function<void(double fraction)> callback);

 private:
  friend class Session;

  v1::AuditRequest request_;
  std::function<void(const v1::Report&)> on_soft_failure_;
  std::function<void(double)> on_progress_;
};

// One attempt to publish a table. It renews its lease in the background, and when it goes out of
// scope it is rolled back, unless it was published or released. For one thread at a time.
class Session {
 public:
  // Continues a session that was opened elsewhere. Its lease and its rollback stay the opener's.
  static absl::StatusOr<Session> Attach(const Client& client, std::string_view id);

  // Publishes sessions of one backend, all or none, with their signals in one revision.
  static absl::Status PublishGroup(std::span<Session* const> sessions);

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // As the daemon last told it.
  const v1::Session& info() const { return info_; }
  const std::string& id() const { return info_.id(); }
  // Where to write: a path, a branch or a table.
  const std::string& ref() const { return info_.ref(); }
  // An earlier run with the same run key did the work, so there is nothing to write. The steps
  // below then succeed and change nothing.
  bool already_published() const { return already_published_; }

  // Seals what was written at the ref.
  absl::Status Complete();
  // Streams the data to the daemon, and seals it.
  absl::Status Write(Upload& upload);
  absl::Status Write(Upload&& upload) { return Write(upload); }

  // A failed audit is a normal reply. Unless the failure is soft, it rolls the session back.
  absl::StatusOr<v1::Report> Audit(const AuditPlan& plan);

  // Hands over the sealed bytes in order. `part` is empty unless the version is a folder.
  absl::Status ReadSealed(
      absl::FunctionRef<absl::Status(std::string_view part, std::string_view bytes)> on_chunk);

  // kAborted: there was a conflict, and the session is rolled back.
  // kUnavailable: it may have landed. Call again to find out.
  absl::Status Publish();

  absl::Status Rollback(std::string_view details = {});
  // Rolls back because the writer failed, which makes waits that fail fast give up.
  absl::Status Fail(std::string_view details);

  // Stops renewing the lease, and leaves the session standing for `Attach`.
  void Release();

 private:
  friend class SessionBuilder;
  Session(Client client, v1::Session info) : client_(std::move(client)), info_(std::move(info)) {}

  static absl::StatusOr<Session> Open(const Client& client, v1::OpenSessionRequest request,
                                      absl::Duration queue_timeout,
                                      const std::function<void()>& on_queued);
  absl::Status AwaitTurn(absl::Duration timeout);
  absl::Status Seal(UploadReader* reader);
  absl::Status End(bool write_failed, std::string_view details);
  void Update(v1::Session info);

  Client client_;
  v1::Session info_;
  bool already_published_ = false;
  // It runs for as long as this object answers for the session.
  std::jthread renewer_;
};

// How to open a session. OpenSessionRequest explains each choice.
class SessionBuilder {
 public:
  SessionBuilder(Client client, std::string_view table);
  SessionBuilder(Client client, v1::OpenSessionRequest request)
      : client_(std::move(client)), request_(std::move(request)) {}

  // Adds an entry to the context.
  SessionBuilder& In(std::string_view key, std::string_view value);
  SessionBuilder& Backend(std::string_view name);
  SessionBuilder& Format(v1::Format format);
  SessionBuilder& Mode(v1::WriteMode mode);
  SessionBuilder& Lease(absl::Duration lease);
  SessionBuilder& RunKey(std::string_view key);
  SessionBuilder& Metadata(std::string_view key, std::string_view value);
  // Makes `Open` wait for its turn at the target, and fail with TIMED_OUT after `timeout`.
  // `on_queued` is called if there is a wait.
  SessionBuilder& Queue(absl::Duration timeout = absl::InfiniteDuration(),
                        std::function<void()> on_queued = {});
  SessionBuilder& Input(std::string_view table, const Context& context = {});
  SessionBuilder& RefuseChangedInputs();
  SessionBuilder& Sql(std::string_view sql, std::string_view dialect = {});
  SessionBuilder& DryRun();

  absl::StatusOr<Session> Open() const;

 private:
  Client client_;
  v1::OpenSessionRequest request_;
  absl::Duration queue_timeout_ = absl::InfiniteDuration();
  std::function<void()> on_queued_;
};

}  // namespace tollkeeper::client
