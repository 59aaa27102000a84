#include "server/sessions/audit.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/core/verdict.h"
#include "server/sessions/inputs.h"
#include "server/sessions/production.h"
#include "server/sessions/records.h"
#include "server/sessions/terms.h"
#include "server/signals/ledger.h"

namespace tollkeeper::sessions {
namespace {

using v1::CheckResult;
using v1::Session;

absl::Status Validate(const v1::AuditRequest& request) {
  constexpr size_t kReportedBytes = 64 << 10;
  if (std::cmp_greater(request.checks_size() + request.reported_size(), limits::kChecksPerAudit)) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat("an audit has at most ", limits::kChecksPerAudit, " checks"));
  }
  if (!v1::AuditRequest::OnFailure_IsValid(request.on_failure())) {
    return Error(v1::INVALID_ARGUMENT, "on_failure is unknown");
  }
  if (FromProto(request.timeout()) < absl::ZeroDuration()) {
    return Error(v1::INVALID_ARGUMENT, "the audit's timeout is negative");
  }
  for (const v1::Check& check : request.checks()) ABSL_RETURN_IF_ERROR(audit::Validate(check));
  for (const CheckResult& result : request.reported()) {
    if (result.name().empty() || result.outcome() == CheckResult::OUTCOME_UNSPECIFIED ||
        !CheckResult::Outcome_IsValid(result.outcome())) {
      return Error(v1::INVALID_ARGUMENT, "a reported result needs a name and an outcome");
    }
    if (result.ByteSizeLong() > kReportedBytes) {
      return Error(v1::LIMIT_EXCEEDED, absl::StrCat("the reported result ", Quoted(result.name()),
                                                    " is larger than ", kReportedBytes, " bytes"));
    }
  }
  ABSL_RETURN_IF_ERROR(audit::Validate(request.read_options()));
  return ValidateContext(request.context());
}

// Stands in for data that the backend cannot locate, so that each check gets its error.
class Unreadable : public Source {
 public:
  explicit Unreadable(absl::Status why) : why_(std::move(why)) {}
  v1::Scope Resolve(v1::Scope /*scope*/) const override { return v1::SCOPE_TARGET; }
  absl::StatusOr<Rows> Open(v1::Scope /*scope*/, std::string_view /*engine*/) override {
    return why_;
  }

 private:
  absl::Status why_;
};

std::string Failures(const v1::Report& report) {
  return Shortened(absl::StrJoin(FailedChecks(report), ", "), 1000);
}

}  // namespace

Audit::Audit(const Parts& parts, const v1::AuditRequest& request, std::string actor)
    : parts_(parts),
      request_(request),
      actor_(std::move(actor)),
      once_(actor_, request.request_id(), request),
      hold_(parts.claims.Take(request.session_id())) {}

absl::StatusOr<std::optional<Session>> Audit::Begin() {
  ABSL_RETURN_IF_ERROR(Validate(request_));
  ABSL_ASSIGN_OR_RETURN(const std::optional<Version> retargeted, Retargeted());
  return parts_.store.Write(
      [&](store::Transaction& transaction) -> absl::StatusOr<std::optional<Session>> {
        ABSL_ASSIGN_OR_RETURN(std::optional<Session> first, once_.Replay<Session>(transaction));
        if (!first) {
          ABSL_RETURN_IF_ERROR(Claim(transaction, retargeted));
        }
        return first;
      });
}

// The version in the request's context, if the session has none yet and can still be given one.
absl::StatusOr<std::optional<Version>> Audit::Retargeted() {
  if (request_.context().empty()) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(SessionRecord record, Load(parts_.store, request_.session_id()));
  if (!record.session().context().empty() || record.session().has_report() || record.in_place() ||
      record.session().state() != Session::STATE_SEALED) {
    return std::nullopt;
  }
  Version& version = *record.mutable_version();
  *version.mutable_context() = request_.context();
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend,
                        parts_.backends.Find(record.session().backend()));
  ABSL_ASSIGN_OR_RETURN(*version.mutable_target(), backend->TargetOf(version));
  ABSL_RETURN_IF_ERROR(backend->Retarget(version));
  return version;
}

absl::Status Audit::Claim(store::Transaction& transaction,
                          const std::optional<Version>& retargeted) {
  ABSL_ASSIGN_OR_RETURN(record_, Load(transaction, request_.session_id(), Step::kAudit));
  Session& session = *record_.mutable_session();
  if (parts_.claims.Held(transaction, session.id(), record_.claim())) {
    return Error(v1::BUSY, absl::StrCat("session ", session.id(), " is being audited"));
  }
  if (retargeted && session.context().empty() && !session.has_report()) {
    if (!session.dry_run()) signals::RemoveWriter(transaction, session);
    *record_.mutable_version() = *retargeted;
    *record_.mutable_target() = retargeted->target();
    *session.mutable_context() = request_.context();
    if (!session.dry_run()) signals::AddWriter(transaction, session);
    DateInputs(transaction, record_.base_revision(), session);
  }
  if (!request_.context().empty() && !Equal(request_.context(), session.context())) {
    return Error(v1::INVALID_ARGUMENT,
                 absl::StrCat("session ", session.id(), " is of ",
                              Describe(session.table(), session.context()),
                              ", and its context can no longer change"),
                 "give the context when you open the session");
  }

  const v1::Contract contract = ContractOf(transaction, session.table());
  ABSL_RETURN_IF_ERROR(Fits(contract, session, /*context_may_follow=*/false));
  ABSL_RETURN_IF_ERROR(Plan(contract));
  if (job_.checks.size() + request_.reported_size() + session.report().results_size() >
      limits::kResultsPerSession) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat("a session holds at most ", limits::kResultsPerSession, " results"));
  }
  job_.table = session.table();
  job_.now = transaction.now();

  // An earlier audit must not vouch for the session if this one is cut short.
  session.set_state(Session::STATE_SEALED);
  *record_.mutable_claim() = *hold_;
  record_.set_contract_version(contract.version());
  if (record_.disturbed() && session.has_report()) {
    // Those passes were of rows that another writer may have changed since.
    google::protobuf::erase_if(
        *session.mutable_report()->mutable_results(),
        [](const CheckResult& result) { return result.outcome() != CheckResult::OUTCOME_FAILED; });
  }
  record_.set_disturbed(false);
  Save(transaction, record_);
  return absl::OkStatus();
}

absl::Status Audit::Plan(const v1::Contract& contract) {
  ABSL_ASSIGN_OR_RETURN(job_.read_options, ReadOptionsUnder(contract, request_.read_options()));
  job_.samples = !request_.no_samples() && !contract.no_samples();
  job_.engine = request_.engine();
  job_.checks.assign(request_.checks().begin(), request_.checks().end());
  required_.assign(job_.checks.size(), false);

  // A caller that runs the contract's own check sees it once.
  std::map<std::string, size_t> asked;
  for (size_t i = 0; i < job_.checks.size() && !contract.checks().empty(); ++i) {
    asked.emplace(store::Fingerprint(job_.checks[i]), i);
  }
  for (const v1::Check& check : contract.checks()) {
    if (const auto same = asked.find(store::Fingerprint(check)); same != asked.end()) {
      required_[same->second] = true;
    } else {
      job_.checks.push_back(check);
      required_.push_back(true);
    }
  }
  if (job_.checks.empty() && request_.reported().empty() && !request_.unchecked()) {
    return Error(v1::NO_CHECKS, "the audit has no checks",
                 "add a check, or say that it is unchecked on purpose (--unchecked)");
  }
  return absl::OkStatus();
}

absl::StatusOr<Session> Audit::Run(std::stop_token stop, std::function<void(double)> progress) {
  const absl::Time start = absl::Now();
  const absl::Duration asked = FromProto(request_.timeout());
  job_.deadline = start + std::min(parts_.options.audit_timeout,
                                   asked > absl::ZeroDuration() ? asked : absl::InfiniteDuration());
  job_.stop = std::move(stop);
  job_.progress = std::move(progress);

  absl::StatusOr<v1::Report> report = Evaluate();
  const absl::Duration took = absl::Now() - start;
  if (!report.ok()) {
    parts_.observer.OnAudit("interrupted", took);
    // A session that ended meanwhile took its data along, and that is the better explanation.
    const absl::Status state = Load(parts_.store, request_.session_id(), Step::kAudit).status();
    return ReasonOf(state) == v1::WRONG_STATE ? state : report.status();
  }
  *report->mutable_duration() = ToProto(took);
  ABSL_RETURN_IF_ERROR(Failpoint("audit.before_commit"));
  ABSL_ASSIGN_OR_RETURN(Session session,
                        once_.Once(parts_.store, [&](store::Transaction& transaction) {
                          return Record(transaction, *report);
                        }));
  const bool stopped = HasEnded(record_.session().state());
  parts_.observer.OnAudit(stopped ? "failed" : report->passed() ? "passed" : "degraded", took);
  if (stopped) CleanUp(parts_, record_);
  return session;
}

absl::StatusOr<v1::Report> Audit::Evaluate() {
  ABSL_RETURN_IF_ERROR(Failpoint("audit.before_checks"));
  if (job_.stop.stop_requested()) return Error(v1::CANCELLED, "the audit was cancelled");
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend,
                        parts_.backends.Find(record_.session().backend()));
  absl::StatusOr<std::unique_ptr<Source>> source = backend->Locate(record_.version());
  if (ReasonOf(source.status()) == v1::UNSUPPORTED) {
    source = std::make_unique<Unreadable>(source.status());
  }
  ABSL_RETURN_IF_ERROR(source.status());
  job_.source = source->get();
  OfferProduction(parts_, record_.session(), job_);

  ABSL_ASSIGN_OR_RETURN(v1::Report report, parts_.auditor.Run(job_));
  if (std::cmp_not_equal(report.results_size(), job_.checks.size())) {
    return Error(v1::INTERNAL, "the audit left a check without a result");
  }
  Label(report);
  return report;
}

// Marks each result with where it came from, and adds the caller's own.
void Audit::Label(v1::Report& report) const {
  auto& results = *report.mutable_results();
  const std::string options = store::Fingerprint(job_.read_options).substr(0, 8);
  for (int i = 0; i < results.size(); ++i) {
    results[i].set_check_id(store::Fingerprint(job_.checks[i]) + options);
    results[i].set_required(required_[i]);
  }
  for (const CheckResult& reported : request_.reported()) {
    CheckResult& result = *results.Add() = reported;
    result.set_check_id("reported:" + reported.name());
    result.set_reported(true);
    result.set_required(false);
  }
  std::rotate(results.pointer_begin() + request_.checks_size(),
              results.pointer_end() - request_.reported_size(), results.pointer_end());
  if (!job_.samples) DropSamples(report);
  report.set_unchecked(results.empty());
  report.set_passed(Passed(report));
}

absl::StatusOr<Session> Audit::Record(store::Transaction& transaction, const v1::Report& report) {
  ABSL_ASSIGN_OR_RETURN(record_, Load(transaction, request_.session_id(), Step::kAudit));
  Session& session = *record_.mutable_session();
  if (record_.claim().token() != hold_->token()) {
    return Error(v1::BUSY, "this daemon was taken for dead during the audit, so it must run again");
  }
  record_.clear_claim();
  Accumulate(report, *session.mutable_report());

  if (!session.dry_run()) {
    v1::PastAudit past;
    past.set_session_id(session.id());
    past.set_table(session.table());
    *past.mutable_context() = session.context();
    *past.mutable_time() = ToProto(transaction.now());
    *past.mutable_report() = report;
    const auto key =
        store::keys::Audits(session.table()) / store::keys::NewestFirst(transaction.revision());
    transaction.Put(key, past);
    transaction.Expire(key);
  }
  Announce(transaction, session, v1::Event::KIND_AUDITED, actor_,
           report.passed() ? "passed" : "failed: " + Failures(report));

  if (Stops(report, request_.on_failure() == v1::AuditRequest::ON_FAILURE_CONTINUE)) {
    RollBack(transaction, record_, Session::ROLLBACK_REASON_AUDIT_FAILED,
             "its audit failed: " + Failures(report), actor_);
  } else {
    session.set_state(Session::STATE_AUDITED);
    ExtendLease(record_, transaction.now());
    Save(transaction, record_);
  }
  return session;
}

}  // namespace tollkeeper::sessions
