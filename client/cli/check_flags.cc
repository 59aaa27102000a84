#include "client/cli/check_flags.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/civil_time.h"

namespace tollkeeper::cli {
namespace {

using client::Check;
using client::Invalid;
using Text = const std::string&;
using Made = absl::StatusOr<Check>;

// Splits at commas, except at one that follows a backslash.
std::vector<std::string> Items(std::string_view text) {
  std::vector<std::string> items(1);
  while (!text.empty()) {
    if (absl::ConsumePrefix(&text, "\\,")) {
      items.back() += ',';
    } else if (absl::ConsumePrefix(&text, ",")) {
      items.emplace_back();
    } else {
      items.back() += text.front();
      text.remove_prefix(1);
    }
  }
  return items;
}

absl::StatusOr<double> Number(std::string_view text) {
  double number = 0;
  const bool decimal = text.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  if (decimal && absl::SimpleAtod(text, &number) && std::isfinite(number)) return number;
  return Invalid(absl::StrCat("\"", text, "\" is not a number"));
}

absl::StatusOr<double> Percent(std::string_view text) {
  return Number(absl::StripSuffix(text, "%"));
}

absl::StatusOr<int32_t> SmallCount(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const int64_t count, ParseCount(text));
  if (count > 0 && count <= std::numeric_limits<int32_t>::max()) return static_cast<int32_t>(count);
  return Invalid(absl::StrCat(text, " is out of range; it counts from 1"));
}

// The ends of MIN..MAX, of which one may be empty.
absl::StatusOr<std::pair<std::string, std::string>> Ends(Text text) {
  const size_t dots = text.find("..");
  if (dots == std::string::npos || text == ".." || text.contains("...")) {
    return Invalid(absl::StrCat("\"", text, "\" is not of the form MIN..MAX, MIN.. or ..MAX"));
  }
  return std::pair(text.substr(0, dots), text.substr(dots + 2));
}

// The end of a range is a number, a date or a timestamp if it looks like one.
client::Value Bound(Text text) {
  v1::Value value;
  int64_t integer = 0;
  absl::CivilDay day;
  const bool dated = absl::ParseCivilTime(text.substr(0, 10), &day);
  if (absl::SimpleAtoi(text, &integer)) {
    value.set_integer(integer);
  } else if (Number(text).ok()) {
    value.set_number(text);
  } else if (dated && text.size() <= 10) {
    value.set_date(text);
  } else if (dated) {
    value.set_timestamp(text);
  } else if (!text.empty()) {
    value.set_text(text);
  }
  return value;
}

Made AcceptedValues(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [column, list]), ParsePair(text, "COLUMN=VALUE,..."));
  const std::vector<std::string> values = Items(list);
  return client::AcceptedValues(column, {values.begin(), values.end()});
}

Made Range(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [column, range]), ParsePair(text, "COLUMN=MIN..MAX"));
  ABSL_ASSIGN_OR_RETURN((const auto [min, max]), Ends(range));
  return client::Range(column, Bound(min), Bound(max));
}

Made Pattern(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [column, regex]), ParsePair(text, "COLUMN=REGEX"));
  return client::Pattern(column, regex);
}

// Reads both ends of MIN..MAX with `parse`.
template <typename T>
absl::StatusOr<std::pair<std::optional<T>, std::optional<T>>> Interval(
    Text text, absl::StatusOr<T> (*parse)(std::string_view)) {
  ABSL_ASSIGN_OR_RETURN((const auto [min, max]), Ends(text));
  std::pair<std::optional<T>, std::optional<T>> interval;
  if (!min.empty()) {
    ABSL_ASSIGN_OR_RETURN(interval.first, parse(min));
  }
  if (!max.empty()) {
    ABSL_ASSIGN_OR_RETURN(interval.second, parse(max));
  }
  return interval;
}

Made Length(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [column, range]), ParsePair(text, "COLUMN=MIN..MAX"));
  ABSL_ASSIGN_OR_RETURN((const auto [min, max]), Interval(range, ParseCount));
  return client::Length(column, min, max);
}

Made Schema(Text text) {
  std::vector<std::pair<std::string, v1::ColumnType>> columns;
  for (Text item : Items(text)) {
    const size_t colon = item.rfind(':');
    auto& column = columns.emplace_back(item.substr(0, colon), v1::COLUMN_TYPE_UNSPECIFIED);
    if (colon == std::string::npos || colon + 1 == item.size()) continue;
    ABSL_ASSIGN_OR_RETURN(column.second, ParseWord<v1::ColumnType>(item.substr(colon + 1)));
  }
  return client::Schema(columns);
}

Made Freshness(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [column, age]), ParsePair(text, "COLUMN=DURATION"));
  ABSL_ASSIGN_OR_RETURN(const absl::Duration max_age, client::ParseDuration(age));
  return client::Freshness(column, max_age);
}

Made References(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [columns, other]), ParsePair(text, "COLUMNS=TABLE[:COLUMNS]"));
  const size_t colon = other.find(':');
  if (colon == std::string::npos) return client::References(Items(columns), other);
  return client::References(Items(columns), other.substr(0, colon), Items(other.substr(colon + 1)));
}

Made Metric(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [range, select]), ParsePair(text, "MIN..MAX=SELECT"));
  ABSL_ASSIGN_OR_RETURN((const auto [min, max]), Interval(range, Number));
  return client::Metric(select, min, max);
}

Made RowDrift(Text text) {
  ABSL_ASSIGN_OR_RETURN(const double percent, Percent(text));
  return client::RowCountDrift(percent);
}

Made NullDrift(Text text) {
  ABSL_ASSIGN_OR_RETURN((const auto [column, tolerance]), ParsePair(text, "COLUMN=POINTS"));
  ABSL_ASSIGN_OR_RETURN(const double points, Percent(tolerance));
  return client::NullRateDrift(column, points);
}

template <Check (*Make)(int64_t)>
Made Rows(Text text) {
  ABSL_ASSIGN_OR_RETURN(const int64_t rows, ParseCount(text));
  return Make(rows);
}

struct Kind {
  Option option;
  Made (*make)(Text);
};

const std::vector<Kind>& Kinds() {
  static const std::vector<Kind> kinds = {
      {{"--not-null", "COLUMN", "The column has no NULL"},
       [](Text text) -> Made { return client::NotNull(text); }},
      {{"--unique", "COLUMN,...", "No key repeats"},
       [](Text text) -> Made { return client::Unique(Items(text)); }},
      {{"--primary-key", "COLUMN,...", "No key repeats or holds a NULL"},
       [](Text text) -> Made { return client::PrimaryKey(Items(text)); }},
      {{"--min-rows", "N", "There are at least N rows"}, Rows<client::MinRows>},
      {{"--max-rows", "N", "There are at most N rows"}, Rows<client::MaxRows>},
      {{"--expect", "CONDITION", "The SQL condition is true for every row"},
       [](Text text) -> Made { return client::ExpectSql(text); }},
      {{"--query", "SELECT", "The query, over {table}, returns no row"},
       [](Text text) -> Made { return client::Query(text); }},
      {{"--accepted-values", "COLUMN=VALUE,...", "Every value is listed"}, AcceptedValues},
      {{"--range", "COLUMN=MIN..MAX", "Every value is in the range; an end may be left out"},
       Range},
      {{"--pattern", "COLUMN=REGEX", "Every value matches; anchor it with ^ and $"}, Pattern},
      {{"--length", "COLUMN=MIN..MAX", "Every value has that many characters"}, Length},
      {{"--schema", "COLUMN[:TYPE],...", "The columns are there, with those types"}, Schema},
      {{"--no-breaking-change", "", "Every published column is still there, and its type fits"},
       [](Text) -> Made { return client::NoBreakingChange(); }},
      {{"--freshness", "COLUMN=DURATION", "The newest value is at most that old"}, Freshness},
      {{"--references", "COLUMNS=TABLE[:COLUMNS]", "Every key is in another published table"},
       References},
      {{"--metric", "MIN..MAX=SELECT", "The number that the query returns is in the range"},
       Metric},
      {{"--row-drift", "PERCENT", "The row count is that near the median of earlier publishes"},
       RowDrift},
      {{"--null-drift", "COLUMN=POINTS", "The null rate is that near its earlier median"},
       NullDrift},
  };
  return kinds;
}

absl::Status OnlyAfter(std::string_view flags) {
  return Invalid(absl::StrCat("it applies only to ", flags));
}

absl::Status SetThreshold(Text text, v1::Threshold& threshold) {
  if (text.ends_with('%')) {
    ABSL_ASSIGN_OR_RETURN(const double percent, Percent(text));
    if (percent < 0 || percent > 100) return Invalid("a percentage runs from 0% to 100%");
    threshold.set_percent(percent);
  } else {
    ABSL_ASSIGN_OR_RETURN(const int64_t rows, ParseCount(text));
    threshold.set_count(rows);
  }
  return absl::OkStatus();
}

absl::Status SetExclusive(Text end, v1::Check& check) {
  if (end != "min" && end != "max" && end != "both") return Invalid("give min, max or both");
  const auto set = [&](auto& bounds) {
    if (end != "max") bounds.set_exclusive_min(true);
    if (end != "min") bounds.set_exclusive_max(true);
    return absl::OkStatus();
  };
  if (check.has_range()) return set(*check.mutable_range());
  if (check.has_metric()) return set(*check.mutable_metric()->mutable_bounds());
  return OnlyAfter("--range and --metric");
}

const Options& Qualifiers() {
  static const Options options = {
      {"--name", "TEXT", "Its name in the report"},
      {.name = "--severity",
       .value = "LEVEL",
       .help = "Whether a violation blocks",
       .choices = Words<v1::Check::Severity>()},
      {"--threshold", "N|N%", "Tolerate this many violations"},
      {"--warn-threshold", "N|N%", "Within the threshold, warn beyond this many"},
      {"--where", "CONDITION", "Check only the rows for which this is true"},
      {.name = "--scope",
       .value = "SCOPE",
       .help = "The rows that it sees",
       .choices = Words<v1::Scope>()},
      {"--ignore-nulls", "", "Let rows with a NULL pass"},
      {.name = "--exclusive",
       .value = "END",
       .help = "Leave out an end of a --range or --metric",
       .choices = {"min", "max", "both"}},
      {"--count-distinct", "", "Count an --accepted-values check's bad values, not its rows"},
      {"--no-extra-columns", "", "Make a --schema refuse columns that it does not list"},
      {"--window", "N", "How many earlier publishes a drift check considers (10)"},
      {"--min-history", "N", "Skip a drift check until there are this many (3)"},
  };
  return options;
}

absl::Status Qualify(Text flag, Text text, Check& check) {
  v1::Check& proto = check.proto();
  if (flag == "--name") {
    check.Named(text);
  } else if (flag == "--severity") {
    ABSL_ASSIGN_OR_RETURN(const auto severity, ParseWord<v1::Check::Severity>(text));
    proto.set_severity(severity);
  } else if (flag == "--threshold") {
    return SetThreshold(text, *proto.mutable_threshold());
  } else if (flag == "--warn-threshold") {
    return SetThreshold(text, *proto.mutable_warn_threshold());
  } else if (flag == "--where") {
    if (!proto.where().empty()) return Invalid("a check takes one; join conditions with AND");
    check.Where(text);
  } else if (flag == "--scope") {
    ABSL_ASSIGN_OR_RETURN(const auto scope, ParseWord<v1::Scope>(text));
    check.InScope(scope);
  } else if (flag == "--ignore-nulls") {
    if (!check.CanIgnoreNulls()) return Invalid("the check before it cannot ignore NULLs");
    check.IgnoreNulls();
  } else if (flag == "--exclusive") {
    return SetExclusive(text, proto);
  } else if (flag == "--count-distinct") {
    if (!proto.has_accepted_values()) return OnlyAfter("--accepted-values");
    proto.mutable_accepted_values()->set_count_distinct(true);
  } else if (flag == "--no-extra-columns") {
    if (proto.schema().columns().empty()) return OnlyAfter("--schema");
    proto.mutable_schema()->set_no_extra_columns(true);
  } else {
    if (!proto.has_drift()) return OnlyAfter("--row-drift and --null-drift");
    ABSL_ASSIGN_OR_RETURN(const int32_t count, SmallCount(text));
    v1::Check::Drift& drift = *proto.mutable_drift();
    flag == "--window" ? drift.set_window(count) : drift.set_min_history(count);
  }
  return absl::OkStatus();
}

absl::Status Take(const Argument& argument, std::vector<Check>& checks) {
  for (const Kind& kind : Kinds()) {
    if (kind.option.name != argument.name) continue;
    ABSL_ASSIGN_OR_RETURN(Check check, kind.make(argument.value));
    checks.push_back(std::move(check));
  }
  if (!std::ranges::contains(Qualifiers(), argument.name, &Option::name)) return absl::OkStatus();
  if (checks.empty()) return Invalid("it must follow the check that it applies to");
  return Qualify(argument.name, argument.value, checks.back());
}

absl::Status TakeReadOption(Text flag, Text text, v1::ReadOptions& options) {
  if (flag == "--delimiter") {
    options.set_delimiter(text == "tab" || text == "\\t" ? "\t" : text);
  } else if (flag == "--encoding") {
    options.set_encoding(absl::AsciiStrToLower(text));
  } else if (flag == "--header-line") {
    ABSL_ASSIGN_OR_RETURN(const int32_t line, SmallCount(text));
    options.set_header_line(line);
  } else if (flag == "--null-word") {
    options.add_null_words(text);
  } else if (flag == "--decimal-mark") {
    options.set_decimal_mark(text);
  } else if (flag == "--date-format") {
    options.set_date_format(text);
  } else if (flag == "--column-type") {
    ABSL_ASSIGN_OR_RETURN((const auto [column, word]), ParsePair(text, "COLUMN=TYPE"));
    ABSL_ASSIGN_OR_RETURN((*options.mutable_column_types())[column],
                          ParseWord<v1::ColumnType>(word));
  } else if (flag == "--skip-titles" || flag == "--no-skip-titles") {
    options.set_skip_titles(flag == "--skip-titles");
  }
  return absl::OkStatus();
}

}  // namespace

const Options& CheckOptions() {
  static const Options options = [] {
    Options all;
    for (const Kind& kind : Kinds()) all.push_back(kind.option);
    all = Group("Checks, reported in the order typed", all);
    all.append_range(Group("After a check, for that check alone", Qualifiers()));
    for (Option& option : all) option.many = true;
    return all;
  }();
  return options;
}

absl::StatusOr<std::vector<Check>> ChecksFrom(const Invocation& in) {
  std::vector<Check> checks;
  for (const Argument& argument : in.arguments()) {
    ABSL_RETURN_IF_ERROR(InFlag(argument.name, Take(argument, checks)));
  }
  return checks;
}

const Options& ReadingOptions() {
  static const Options options = Group(
      "Reading CSV; what is not given is worked out from the file",
      {{"--delimiter", "CHARACTER", "The field separator, or \"tab\""},
       {.name = "--encoding",
        .value = "NAME",
        .help = "The encoding",
        .choices = {"utf-8", "utf-16", "utf-16le", "utf-16be", "windows-1252"}},
       {"--header-line", "N", "The line that holds the column names"},
       {"--null-word", "WORD", "A word that means NULL, in place of the default ones", true},
       {"--decimal-mark", ".|,", "The decimal mark"},
       {"--date-format", "PATTERN", "How dates are written, such as %d/%m/%Y"},
       {"--column-type", "COLUMN=TYPE", "text, integer, number, boolean, date or timestamp", true},
       {"--skip-titles", "", "Allow title lines above the header"},
       {"--no-skip-titles", "", "Refuse them"}});
  return options;
}

absl::Status ApplyReadingFlags(const Invocation& in, v1::ReadOptions& options) {
  if (in.Has("--null-word")) options.clear_null_words();
  for (const auto& [flag, text] : in.arguments()) {
    ABSL_RETURN_IF_ERROR(InFlag(flag, TakeReadOption(flag, text, options)));
  }
  return absl::OkStatus();
}

}  // namespace tollkeeper::cli
