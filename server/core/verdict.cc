#include "server/core/verdict.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace tollkeeper {
namespace {

using v1::CheckResult;

bool Blocks(const CheckResult& result) {
  return result.outcome() != CheckResult::OUTCOME_PASSED &&
         result.outcome() != CheckResult::OUTCOME_WARNED &&
         result.outcome() != CheckResult::OUTCOME_SKIPPED;
}

}  // namespace

bool Passed(const v1::Report& report) { return std::ranges::none_of(report.results(), Blocks); }

bool Stops(const v1::Report& report, bool soft) {
  return std::ranges::any_of(report.results(), [soft](const CheckResult& result) {
    const bool excused =
        soft && result.outcome() == CheckResult::OUTCOME_FAILED && !result.required();
    return Blocks(result) && !excused;
  });
}

void Accumulate(const v1::Report& latest, v1::Report& total) {
  absl::flat_hash_set<std::string_view> rerun;
  for (const CheckResult& result : latest.results()) rerun.insert(result.check_id());
  google::protobuf::erase_if(*total.mutable_results(), [&](const CheckResult& result) {
    return result.required() || rerun.contains(result.check_id());
  });
  total.mutable_results()->MergeFrom(latest.results());

  for (const std::string& note : latest.notes()) {
    if (!std::ranges::contains(total.notes(), note)) total.add_notes(note);
  }
  if (latest.counted()) {
    total.set_counted(true);
    total.set_row_count(latest.row_count());
  }
  if (!latest.columns().empty()) *total.mutable_columns() = latest.columns();
  *total.mutable_duration() = latest.duration();
  total.set_unchecked(total.results().empty());
  total.set_passed(Passed(total));
}

std::vector<std::string> FailedChecks(const v1::Report& report) {
  std::vector<std::string> names;
  for (const CheckResult& result : report.results()) {
    if (Blocks(result)) names.push_back(result.name());
  }
  return names;
}

v1::Signal::AuditSummary Summarize(const v1::Report& report) {
  const auto count = [&](CheckResult::Outcome outcome) {
    return std::ranges::count(report.results(), outcome, &CheckResult::outcome);
  };
  v1::Signal::AuditSummary summary;
  summary.set_row_count(report.row_count());
  summary.set_passed(count(CheckResult::OUTCOME_PASSED));
  summary.set_warned(count(CheckResult::OUTCOME_WARNED));
  summary.set_failed(count(CheckResult::OUTCOME_FAILED));
  summary.set_skipped(count(CheckResult::OUTCOME_SKIPPED));
  summary.set_reported(std::ranges::count_if(report.results(), &CheckResult::reported));
  summary.set_unchecked(report.unchecked());
  return summary;
}

void DropSamples(v1::Report& report) {
  for (CheckResult& result : *report.mutable_results()) result.clear_samples();
}

}  // namespace tollkeeper
