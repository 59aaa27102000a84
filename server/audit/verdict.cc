#include "server/audit/verdict.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/audit/expression.h"
#include "server/audit/values.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/text.h"
#include "server/core/time.h"

namespace tollkeeper::audit {
namespace {

using v1::Check;
using Result = v1::CheckResult;

constexpr size_t kShownNameBytes = 200;
constexpr int kDefaultWindow = 10;
constexpr int kDefaultMinHistory = 3;

std::string Figure(double number) { return absl::StrFormat("%.12g", number); }

std::string KindAndSubject(const Check& check) {
  const auto call = [](std::string_view kind, std::string_view subject) {
    return absl::StrCat(kind, "(", subject, ")");
  };
  const auto list = [](const auto& columns) { return absl::StrJoin(columns, ", "); };
  switch (check.kind_case()) {
    case Check::kNotNull:
      return call("not_null", check.not_null().column());
    case Check::kRowCount: {
      const Check::RowCount& count = check.row_count();
      if (!count.has_max()) return call("min_rows", absl::StrCat(count.min()));
      if (!count.has_min()) return call("max_rows", absl::StrCat(count.max()));
      return call("row_count", absl::StrCat(count.min(), "..", count.max()));
    }
    case Check::kUnique:
      return call("unique", list(check.unique().columns()));
    case Check::kPrimaryKey:
      return call("primary_key", list(check.primary_key().columns()));
    case Check::kCondition:
      return call("expect", check.condition().sql());
    case Check::kQuery:
      return call("query", check.query().sql());
    case Check::kExpression:
      return call("expect", Spelling(check.expression()));
    case Check::kAcceptedValues:
      return call("accepted_values", check.accepted_values().column());
    case Check::kRange:
      return call("range", check.range().column());
    case Check::kPattern:
      return call("pattern", check.pattern().column());
    case Check::kLength:
      return call("length", check.length().column());
    case Check::kSchema:
      return "schema";
    case Check::kFreshness:
      return call("freshness", check.freshness().column());
    case Check::kReferences:
      return call("references", absl::StrCat(list(check.references().columns()), " -> ",
                                             check.references().table()));
    case Check::kMetric:
      return call("metric", check.metric().sql());
    case Check::kDrift:
      return check.drift().null_rate_column().empty()
                 ? "row_count_drift"
                 : call("null_rate_drift", check.drift().null_rate_column());
    case Check::KIND_NOT_SET:
      break;
  }
  return "check";
}

bool Within(double number, const v1::Bounds& bounds) {
  if (std::isnan(number)) return false;
  const bool above = !bounds.has_min() ||
                     (bounds.exclusive_min() ? number > bounds.min() : number >= bounds.min());
  const bool below = !bounds.has_max() ||
                     (bounds.exclusive_max() ? number < bounds.max() : number <= bounds.max());
  return (above && below) != bounds.outside();
}

std::string Describe(const v1::Bounds& bounds) {
  if (bounds.has_min() && bounds.has_max() && bounds.min() == bounds.max() &&
      !bounds.exclusive_min() && !bounds.exclusive_max()) {
    return absl::StrCat(bounds.outside() ? "other than " : "", Figure(bounds.min()));
  }
  std::vector<std::string> ends;
  if (bounds.has_min()) {
    ends.push_back((bounds.exclusive_min() ? "above " : "at least ") + Figure(bounds.min()));
  }
  if (bounds.has_max()) {
    ends.push_back((bounds.exclusive_max() ? "below " : "at most ") + Figure(bounds.max()));
  }
  return absl::StrCat(bounds.outside() ? "not " : "", absl::StrJoin(ends, " and "));
}

// An empty table can still be rows short, and no percentage may excuse that.
double Percent(int64_t part, int64_t whole) {
  if (whole == 0) return part == 0 ? 0 : 100;
  return 100.0 * part / whole;
}

bool Tolerates(const v1::Threshold& threshold, int64_t violations, int64_t rows) {
  if (threshold.has_count_within()) return Within(violations, threshold.count_within());
  if (threshold.has_percent_within()) {
    return Within(Percent(violations, rows), threshold.percent_within());
  }
  if (threshold.has_percent()) return Percent(violations, rows) <= threshold.percent();
  return violations <= threshold.count();
}

std::string Describe(const v1::Threshold& threshold) {
  if (threshold.has_count_within())
    return "the count must be " + Describe(threshold.count_within());
  if (threshold.has_percent_within()) {
    return "the percentage must be " + Describe(threshold.percent_within());
  }
  if (threshold.has_percent())
    return absl::StrCat("up to ", Figure(threshold.percent()), "% allowed");
  return absl::StrCat("up to ", WithCommas(threshold.count()), " allowed");
}

void Say(Result& result, int64_t violations, std::string_view details) {
  result.set_violations(violations);
  result.set_details(details);
}

void JudgeRowCount(const Check::RowCount& count, int64_t rows, Result& result) {
  const std::string found = Counted(rows, "row");
  if (rows < count.min()) {
    Say(result, count.min() - rows, absl::StrCat(found, ", fewer than ", WithCommas(count.min())));
  } else if (count.has_max() && rows > count.max()) {
    Say(result, rows - count.max(), absl::StrCat(found, ", more than ", WithCommas(count.max())));
  } else {
    Say(result, 0, found);
  }
}

void JudgeFreshness(const Check::Freshness& freshness, std::optional<double> newest, absl::Time now,
                    Result& result) {
  if (!newest || !std::isfinite(*newest)) return Say(result, 1, "the column has no finite time");
  const absl::Duration age = now - (absl::UnixEpoch() + absl::Seconds(*newest));
  const absl::Duration limit = FromProto(freshness.max_age());
  Say(result, age > limit ? 1 : 0,
      absl::StrCat("the newest value is ",
                   absl::FormatDuration(absl::Trunc(absl::AbsDuration(age), absl::Seconds(1))),
                   age < absl::ZeroDuration() ? " ahead" : " old", ", and may be ",
                   absl::FormatDuration(limit), " old"));
}

// What earlier publishes measured for the check, newest first.
std::vector<double> Earlier(const Check& check, std::span<const v1::Report> history) {
  const bool plain_count = check.drift().null_rate_column().empty() && check.where().empty() &&
                           check.scope() <= v1::SCOPE_WRITTEN;
  const std::string name = NameOf(check);
  std::vector<double> values;
  for (const v1::Report& report :
       history.first(std::min<size_t>(history.size(), HistoryNeeded(check)))) {
    // A caller's check of the same name must not stand in for the contract's.
    const Result* found = nullptr;
    for (const Result& result : report.results()) {
      if (result.name() != name || !result.has_observed() || result.reported()) continue;
      if (found == nullptr || !found->required()) found = &result;
    }
    if (plain_count && report.counted()) {
      values.push_back(report.row_count());
    } else if (found != nullptr) {
      values.push_back(found->observed());
    }
  }
  return values;
}

void JudgeDrift(const Check& check, const Finding& finding, std::span<const v1::Report> history,
                Result& result) {
  const Check::Drift& drift = check.drift();
  const bool rate = !drift.null_rate_column().empty();
  const double observed = rate ? Percent(finding.count, finding.rows) : finding.rows;
  result.set_observed(observed);
  std::vector<double> values = Earlier(check, history);
  const int needed = drift.min_history() > 0 ? drift.min_history()
                                             : std::min(kDefaultMinHistory, HistoryNeeded(check));
  if (std::ssize(values) < needed) {
    result.set_outcome(Result::OUTCOME_SKIPPED);
    return Say(result, 0,
               absl::StrCat("it needs ", needed, " earlier publishes, and has ", values.size()));
  }
  std::ranges::sort(values);
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  const double allowed = drift.tolerance_percent() * (rate ? 100 : median) / 100;
  Say(result, std::abs(observed - median) > allowed ? 1 : 0,
      rate ? absl::StrFormat("%.4g%% NULL, against a median of %.4g%% give or take %g points",
                             observed, median, drift.tolerance_percent())
           : absl::StrCat(Counted(finding.rows, "row"), ", against a median of ", Figure(median),
                          " give or take ", Figure(drift.tolerance_percent()), "%"));
}

void JudgeMetric(const v1::Bounds& bounds, std::optional<double> value, Result& result) {
  if (!value) return Say(result, 1, "the metric is NULL");
  if (std::isfinite(*value)) result.set_observed(*value);
  Say(result, Within(*value, bounds) ? 0 : 1,
      absl::StrCat("the metric is ", Figure(*value), ", and must be ", Describe(bounds)));
}

void JudgeCounts(const Check& check, const Finding& finding, Result& result) {
  const std::string rows = Counted(finding.rows, "row");
  const std::string keys = Counted(finding.repeated_keys, "repeated key");
  std::string details = absl::StrCat(WithCommas(finding.count), " of ", rows);
  if (check.has_unique()) {
    details = absl::StrCat(keys, " in ", rows);
  } else if (check.has_primary_key()) {
    details = absl::StrCat(keys, " and ", Counted(finding.count, "NULL key"), " in ", rows);
  } else if (check.has_query()) {
    details = absl::StrCat("the query returned ", Counted(finding.count, "row"));
  } else if (check.accepted_values().count_distinct()) {
    details = absl::StrCat(Counted(finding.count, "other value"), " in ", rows);
  } else if (check.has_schema()) {
    details = finding.remarks.empty() ? "the columns fit" : absl::StrJoin(finding.remarks, "; ");
  }
  if (!finding.samples.empty() && finding.samples[0].line() > 0) {
    const Result::Sample& first = finding.samples[0];
    absl::StrAppend(&details, ", first at line ", first.line(), first.file().empty() ? "" : " of ",
                    first.file());
  }
  Say(result, finding.count + finding.repeated_keys, details);
  result.mutable_samples()->Assign(finding.samples.begin(), finding.samples.end());
}

void ApplyThresholds(const Check& check, int64_t rows, Result& result) {
  // These violations are not rows, so a large table must not make them a small percentage.
  if (check.has_metric() || check.has_freshness() || check.has_drift() || check.has_schema())
    rows = 0;
  const v1::Threshold* deciding = &check.threshold();
  if (!Tolerates(check.threshold(), result.violations(), rows)) {
    result.set_outcome(check.severity() == Check::SEVERITY_WARN ? Result::OUTCOME_WARNED
                                                                : Result::OUTCOME_FAILED);
  } else if (check.has_warn_threshold() &&
             !Tolerates(check.warn_threshold(), result.violations(), rows)) {
    result.set_outcome(Result::OUTCOME_WARNED);
    deciding = &check.warn_threshold();
  } else {
    result.set_outcome(Result::OUTCOME_PASSED);
    if (result.violations() == 0) return;
  }
  if (deciding->limit_case() != v1::Threshold::LIMIT_NOT_SET) {
    absl::StrAppend(result.mutable_details(), " (", Describe(*deciding), ")");
  }
}

}  // namespace

std::string NameOf(const Check& check) {
  if (!check.name().empty()) return check.name();
  std::string name = KindAndSubject(check);
  if (!check.where().empty()) absl::StrAppend(&name, " where ", check.where());
  const auto lines = absl::StrSplit(name, absl::ByAnyChar("\r\n\t"), absl::SkipEmpty());
  return Shortened(absl::StrJoin(lines, " "), kShownNameBytes);
}

int HistoryNeeded(const Check& check) {
  if (!check.has_drift()) return 0;
  const Check::Drift& drift = check.drift();
  return drift.window() > 0 ? drift.window() : std::max(kDefaultWindow, drift.min_history());
}

Result Judge(const Check& check, const absl::StatusOr<Finding>& finding, absl::Time now,
             std::span<const v1::Report> history) {
  Result result;
  result.set_name(NameOf(check));
  if (ReasonOf(finding.status()) == v1::NOT_FOUND) {
    result.set_outcome(Result::OUTCOME_SKIPPED);
    result.set_details("there is no published version to compare with");
  } else if (!finding.ok()) {
    result.set_outcome(Result::OUTCOME_ERROR);
    const std::string hint = HintOf(finding.status());
    result.set_details(absl::StrCat(finding.status().message(), hint.empty() ? "" : "; ", hint));
  } else if (check.has_row_count()) {
    JudgeRowCount(check.row_count(), finding->rows, result);
  } else if (check.has_freshness()) {
    JudgeFreshness(check.freshness(), finding->value, now, result);
  } else if (check.has_metric()) {
    JudgeMetric(check.metric().bounds(), finding->value, result);
  } else if (check.has_drift()) {
    JudgeDrift(check, *finding, history, result);
  } else {
    JudgeCounts(check, *finding, result);
  }
  if (result.outcome() == Result::OUTCOME_UNSPECIFIED)
    ApplyThresholds(check, finding->rows, result);
  result.set_details(AsUtf8(Shortened(result.details(), limits::kDetailsBytes - 3)));
  return result;
}

}  // namespace tollkeeper::audit
