// The fluent setters of session.h.
#include "tollkeeper/session.h"
#include "tollkeeper/time.h"

namespace tollkeeper::client {

AuditPlan::AuditPlan(std::initializer_list<Check> checks) {
  for (const Check& check : checks) Add(check);
}

AuditPlan& AuditPlan::Add(const Check& check) {
  *request_.add_checks() = check.proto();
  return *this;
}

AuditPlan& AuditPlan::Report(v1::CheckResult result) {
  *request_.add_reported() = std::move(result);
  return *this;
}

AuditPlan& AuditPlan::Unchecked() {
  request_.set_unchecked(true);
  return *this;
}

AuditPlan& AuditPlan::ContinueOnFailure(std::function<void(const v1::Report&)> on_failure) {
  request_.set_on_failure(v1::AuditRequest::ON_FAILURE_CONTINUE);
  on_soft_failure_ = std::move(on_failure);
  return *this;
}

AuditPlan& AuditPlan::ReadAs(v1::ReadOptions options) {
  *request_.mutable_read_options() = std::move(options);
  return *this;
}

AuditPlan& AuditPlan::NoSamples() {
  request_.set_no_samples(true);
  return *this;
}

AuditPlan& AuditPlan::Engine(std::string_view name) {
  request_.set_engine(name);
  return *this;
}

AuditPlan& AuditPlan::Timeout(absl::Duration timeout) {
  *request_.mutable_timeout() = ToProto(timeout);
  return *this;
}

AuditPlan& AuditPlan::OnProgress(std::function<void(double)> callback) {
  on_progress_ = std::move(callback);
  return *this;
}

SessionBuilder::SessionBuilder(Client client, std::string_view table) : client_(std::move(client)) {
  request_.set_table(table);
}

SessionBuilder& SessionBuilder::In(std::string_view key, std::string_view value) {
  (*request_.mutable_context())[key] = value;
  return *this;
}

SessionBuilder& SessionBuilder::Backend(std::string_view name) {
  request_.set_backend(name);
  return *this;
}

SessionBuilder& SessionBuilder::Format(v1::Format format) {
  request_.set_format(format);
  return *this;
}

SessionBuilder& SessionBuilder::Mode(v1::WriteMode mode) {
  request_.set_mode(mode);
  return *this;
}

SessionBuilder& SessionBuilder::Lease(absl::Duration lease) {
  *request_.mutable_lease() = ToProto(lease);
  return *this;
}

SessionBuilder& SessionBuilder::RunKey(std::string_view key) {
  request_.set_run_key(key);
  return *this;
}

SessionBuilder& SessionBuilder::Metadata(std::string_view key, std::string_view value) {
  (*request_.mutable_metadata())[key] = value;
  return *this;
}

SessionBuilder& SessionBuilder::Queue(absl::Duration timeout, std::function<void()> on_queued) {
  request_.set_queue(true);
  queue_timeout_ = timeout;
  on_queued_ = std::move(on_queued);
  return *this;
}

SessionBuilder& SessionBuilder::Input(std::string_view table, const Context& context) {
  *request_.add_inputs() = Key(table, context);
  return *this;
}

SessionBuilder& SessionBuilder::RefuseChangedInputs() {
  request_.set_on_input_change(v1::OpenSessionRequest::ON_INPUT_CHANGE_REFUSE);
  return *this;
}

SessionBuilder& SessionBuilder::Sql(std::string_view sql, std::string_view dialect) {
  request_.set_sql(sql);
  request_.set_dialect(dialect);
  return *this;
}

SessionBuilder& SessionBuilder::DryRun() {
  request_.set_dry_run(true);
  return *this;
}

absl::StatusOr<Session> SessionBuilder::Open() const {
  return Session::Open(client_, request_, queue_timeout_, on_queued_);
}

}  // namespace tollkeeper::client
