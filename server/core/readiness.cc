#include "server/core/readiness.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/core/time.h"

namespace tollkeeper {
namespace {

using v1::Signal;

bool NewEnough(int64_t revision, const google::protobuf::Timestamp& time,
               const v1::Requirement& requirement) {
  return revision > requirement.after_revision() &&
         (!requirement.has_after_time() || FromProto(time) > FromProto(requirement.after_time()));
}

// Why a standing signal does not meet the requirement, or REASON_UNSPECIFIED if it does.
std::pair<Signal::Reason, std::string> Shortfall(const Signal& signal,
                                                 const v1::Requirement& requirement) {
  if (!NewEnough(signal.revision(), signal.raise_time(), requirement)) {
    return {Signal::REASON_TOO_OLD,
            absl::StrCat("its signal is too old: raised at ", Describe(signal.raise_time()),
                         ", revision ", signal.revision())};
  }
  const bool degraded = signal.status() == Signal::STATUS_DEGRADED;
  if (signal.status() != Signal::STATUS_READY && !(degraded && requirement.accept_degraded())) {
    return {Signal::REASON_DEGRADED,
            signal.failed_checks().empty()
                ? "it is degraded"
                : absl::StrCat("it is degraded: published although these checks failed: ",
                               absl::StrJoin(signal.failed_checks(), ", "))};
  }
  if (signal.stale() && requirement.refuse_stale()) {
    return {Signal::REASON_STALE, absl::StrCat("it is stale: ", signal.stale_details())};
  }
  return {};
}

}  // namespace

Readiness Judge(SignalRecord record, const v1::Requirement& requirement) {
  const bool standing = record.has_signal();
  Readiness answer{.signal = std::move(*record.mutable_signal())};
  Signal& signal = answer.signal;
  signal.set_table(record.table());
  signal.mutable_context()->swap(*record.mutable_context());

  auto [reason, why] =
      standing ? Shortfall(signal, requirement)
               : std::pair(Signal::REASON_NEVER_STARTED, std::string("it was never started"));
  if (reason == Signal::REASON_UNSPECIFIED) {
    signal.set_ready(true);
    return answer;
  }

  const SignalRecord::Setback& setback = record.setback();
  const bool failed = (setback.reason() == Signal::REASON_AUDIT_FAILED ||
                       setback.reason() == Signal::REASON_WRITER_DIED) &&
                      NewEnough(setback.revision(), setback.time(), requirement);
  if (record.writers() > 0) {
    if (!standing) reason = Signal::REASON_BEING_WRITTEN;
    why = standing ? absl::StrCat(why, "; a new version is being written") : "it is being written";
  } else if (failed || (record.has_setback() && !standing)) {
    reason = setback.reason();
    why = absl::StrCat(setback.details(), " (", Describe(setback.time()), ")");
    *signal.mutable_failed_checks() = setback.failed_checks();
    if (failed) answer.failed_at = FromProto(setback.time());
  } else if (reason == Signal::REASON_DEGRADED) {
    answer.failed_at = FromProto(record.has_setback() ? setback.time() : signal.raise_time());
  }
  signal.set_reason(reason);
  signal.set_explanation(std::move(why));
  return answer;
}

Context Project(const TableRecord& table, const Context& context) {
  if (!table.has_context_keys()) return context;
  Context projected;
  for (const std::string& key : table.context_keys().keys()) {
    if (const auto entry = context.find(key); entry != context.end()) projected.insert(*entry);
  }
  return projected;
}

bool Links(const v1::Dependency& dependency, const Context& upstream, const Context& downstream) {
  if (dependency.has_upstream_context() &&
      !Equal(dependency.upstream_context().entries(), upstream)) {
    return false;
  }
  if (dependency.has_downstream_context()) {
    return Equal(dependency.downstream_context().entries(), downstream);
  }
  // Otherwise a nightly load of a dimension would invalidate every past partition.
  if (upstream.empty()) return downstream.empty() || dependency.all_contexts();
  return Agree(upstream, downstream);
}

}  // namespace tollkeeper
