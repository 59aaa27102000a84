// Refuses checks and reader options that are wrong whatever the data.

#include <cmath>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/audit/auditor.h"
#include "server/audit/files/encoding.h"
#include "server/audit/literals.h"
#include "server/audit/values.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/names.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

using v1::Check;
using E = v1::Expression;
using Names = google::protobuf::RepeatedPtrField<std::string>;

constexpr size_t kNameBytes = 1024;
constexpr size_t kCheckBytes = 1 << 20;
constexpr int kKeyColumns = 64;
constexpr int kDriftWindow = 1000;
constexpr int kNullWords = 100;

absl::Status Require(bool holds, std::string_view otherwise) {
  return holds ? absl::OkStatus() : Error(v1::INVALID_ARGUMENT, otherwise);
}

absl::Status AtMost(size_t size, size_t limit, std::string_view what, std::string_view unit) {
  if (size <= limit) return absl::OkStatus();
  return Error(v1::LIMIT_EXCEEDED, absl::StrCat(what, " has more than ", Counted(limit, unit)));
}

absl::Status ValidateColumn(std::string_view name) {
  ABSL_RETURN_IF_ERROR(Require(!name.empty(), "a check lacks its column's name"));
  return AtMost(name.size(), kNameBytes, "a column's name", "byte");
}

absl::Status ValidateKey(const Names& columns) {
  ABSL_RETURN_IF_ERROR(Require(!columns.empty(), "a key needs at least one column"));
  for (const std::string& column : columns) ABSL_RETURN_IF_ERROR(ValidateColumn(column));
  return AtMost(columns.size(), kKeyColumns, "a key", "column");
}

absl::Status ValidateSql(std::string_view sql) {
  ABSL_RETURN_IF_ERROR(Require(!absl::StripAsciiWhitespace(sql).empty(), "a check's SQL is empty"));
  return AtMost(sql.size(), limits::kCheckSqlBytes, "a check's SQL", "byte");
}

absl::Status ValidateValue(const v1::Value& value) {
  if (IsValid(value)) return absl::OkStatus();
  return Error(v1::INVALID_ARGUMENT, absl::StrCat(Quoted(Spelling(value)), " is not ",
                                                  value.has_number() ? "a decimal number"
                                                  : value.has_date() ? "an ISO 8601 date"
                                                                     : "an ISO 8601 timestamp"));
}

absl::Status ValidateBounds(const v1::Bounds& bounds) {
  ABSL_RETURN_IF_ERROR(Require(bounds.has_min() || bounds.has_max(), "bounds need a min or a max"));
  ABSL_RETURN_IF_ERROR(
      Require(!std::isnan(bounds.min()) && !std::isnan(bounds.max()), "a bound cannot be NaN"));
  return Require(!bounds.has_min() || !bounds.has_max() || bounds.min() <= bounds.max(),
                 "a min is above its max");
}

absl::Status ValidateThreshold(const v1::Threshold& threshold) {
  if (threshold.has_count_within()) return ValidateBounds(threshold.count_within());
  if (threshold.has_percent_within()) return ValidateBounds(threshold.percent_within());
  ABSL_RETURN_IF_ERROR(Require(threshold.count() >= 0, "a threshold cannot be negative"));
  return Require(threshold.percent() >= 0 && threshold.percent() <= 100,
                 "a threshold's percentage must be from 0 to 100");
}

template <typename Counts>
absl::Status ValidateCounts(const Counts& counts, std::string_view what) {
  ABSL_RETURN_IF_ERROR(
      Require(counts.has_min() || counts.has_max(), absl::StrCat(what, " needs a min or a max")));
  ABSL_RETURN_IF_ERROR(
      Require(counts.min() >= 0 && counts.max() >= 0, absl::StrCat(what, " cannot be negative")));
  return Require(!counts.has_max() || counts.min() <= counts.max(), "a min is above its max");
}

bool TakesArguments(E::Operator op, int count) {
  if (op == E::OPERATOR_AND || op == E::OPERATOR_OR || op == E::OPERATOR_IN) return count >= 2;
  if (op == E::OPERATOR_BETWEEN) return count == 3;
  return count == (op >= E::OPERATOR_NOT && op <= E::OPERATOR_LENGTH ? 1 : 2);
}

absl::Status ValidateExpression(const E& expression, size_t depth) {
  ABSL_RETURN_IF_ERROR(AtMost(depth, limits::kExpressionDepth, "an expression", "level"));
  if (expression.has_column()) return ValidateColumn(expression.column());
  if (expression.has_literal()) return ValidateValue(expression.literal());
  const E::Call& call = expression.call();
  ABSL_RETURN_IF_ERROR(
      Require(call.op() != E::OPERATOR_UNSPECIFIED && E::Operator_IsValid(call.op()),
              "an expression is empty, or has an unknown operator"));
  ABSL_RETURN_IF_ERROR(Require(TakesArguments(call.op(), call.arguments_size()),
                               absl::StrCat(E::Operator_Name(call.op()), " cannot take ",
                                            Counted(call.arguments_size(), "argument"))));
  for (const E& argument : call.arguments()) {
    ABSL_RETURN_IF_ERROR(ValidateExpression(argument, depth + 1));
  }
  return absl::OkStatus();
}

absl::Status ValidateRange(const Check::Range& range) {
  ABSL_RETURN_IF_ERROR(ValidateColumn(range.column()));
  ABSL_RETURN_IF_ERROR(ValidateValue(range.min()));
  ABSL_RETURN_IF_ERROR(ValidateValue(range.max()));
  return Require(std::max(WantOf(range.min()), WantOf(range.max())) != Want::kAny,
                 "a range needs a min or a max");
}

absl::Status ValidateSchema(const Check::Schema& schema) {
  for (const v1::Column& column : schema.columns()) {
    ABSL_RETURN_IF_ERROR(ValidateColumn(column.name()));
    ABSL_RETURN_IF_ERROR(Require(v1::ColumnType_IsValid(column.type()), "unknown column type"));
  }
  return Require(
      !schema.columns().empty() || (schema.no_breaking_change() && !schema.no_extra_columns()),
      "a schema check needs columns");
}

absl::Status ValidateReferences(const Check::References& references) {
  ABSL_RETURN_IF_ERROR(ValidateKey(references.columns()));
  if (const absl::Status name = ValidateTable(references.table()); !name.ok()) {
    return Error(v1::INVALID_ARGUMENT, name.message(), HintOf(name));
  }
  if (references.table_columns().empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(ValidateKey(references.table_columns()));
  return Require(references.table_columns_size() == references.columns_size(),
                 "a reference needs as many columns in the other table as in this one");
}

absl::Status ValidateDrift(const Check::Drift& drift) {
  ABSL_RETURN_IF_ERROR(
      Require(drift.tolerance_percent() >= 0 && std::isfinite(drift.tolerance_percent()),
              "a tolerance must be a number of at least 0"));
  ABSL_RETURN_IF_ERROR(Require(drift.window() >= 0 && drift.min_history() >= 0 &&
                                   (drift.window() == 0 || drift.min_history() <= drift.window()),
                               "min_history must be from 0 to the window"));
  return AtMost(std::max(drift.window(), drift.min_history()), kDriftWindow, "a window", "version");
}

absl::Status ValidateKind(const Check& check) {
  switch (check.kind_case()) {
    case Check::kNotNull:
      return ValidateColumn(check.not_null().column());
    case Check::kRowCount:
      return ValidateCounts(check.row_count(), "a row count");
    case Check::kUnique:
      return ValidateKey(check.unique().columns());
    case Check::kPrimaryKey:
      return ValidateKey(check.primary_key().columns());
    case Check::kCondition:
      return ValidateSql(check.condition().sql());
    case Check::kQuery:
      return ValidateSql(check.query().sql());
    case Check::kExpression:
      return ValidateExpression(check.expression(), 1);
    case Check::kAcceptedValues:
      for (const v1::Value& value : check.accepted_values().values()) {
        ABSL_RETURN_IF_ERROR(ValidateValue(value));
      }
      ABSL_RETURN_IF_ERROR(
          Require(!check.accepted_values().values().empty(), "no value is accepted"));
      return ValidateColumn(check.accepted_values().column());
    case Check::kRange:
      return ValidateRange(check.range());
    case Check::kPattern:
      ABSL_RETURN_IF_ERROR(Require(!check.pattern().regex().empty(), "a pattern is empty"));
      ABSL_RETURN_IF_ERROR(
          AtMost(check.pattern().regex().size(), limits::kCheckSqlBytes, "a pattern", "byte"));
      return ValidateColumn(check.pattern().column());
    case Check::kLength:
      ABSL_RETURN_IF_ERROR(ValidateCounts(check.length(), "a length"));
      return ValidateColumn(check.length().column());
    case Check::kSchema:
      return ValidateSchema(check.schema());
    case Check::kFreshness: {
      const auto& age = check.freshness().max_age();
      ABSL_RETURN_IF_ERROR(Require(age.seconds() > 0 || (age.seconds() == 0 && age.nanos() > 0),
                                   "freshness needs a max_age above zero"));
      return ValidateColumn(check.freshness().column());
    }
    case Check::kReferences:
      return ValidateReferences(check.references());
    case Check::kMetric:
      ABSL_RETURN_IF_ERROR(ValidateSql(check.metric().sql()));
      return ValidateBounds(check.metric().bounds());
    case Check::kDrift:
      return ValidateDrift(check.drift());
    case Check::KIND_NOT_SET:
      break;
  }
  return Error(v1::INVALID_ARGUMENT, "a check has no kind, or one that this daemon does not know");
}

}  // namespace

absl::Status Validate(const Check& check) {
  ABSL_RETURN_IF_ERROR(AtMost(check.ByteSizeLong(), kCheckBytes, "a check", "byte"));
  ABSL_RETURN_IF_ERROR(AtMost(check.name().size(), kNameBytes, "a check's name", "byte"));
  ABSL_RETURN_IF_ERROR(Require(Check::Severity_IsValid(check.severity()), "unknown severity"));
  ABSL_RETURN_IF_ERROR(Require(v1::Scope_IsValid(check.scope()), "unknown scope"));
  ABSL_RETURN_IF_ERROR(ValidateThreshold(check.threshold()));
  ABSL_RETURN_IF_ERROR(ValidateThreshold(check.warn_threshold()));
  if (!check.where().empty()) {
    ABSL_RETURN_IF_ERROR(ValidateSql(check.where()));
  }
  return ValidateKind(check);
}

absl::Status Validate(const v1::ReadOptions& options) {
  const std::string& delimiter = options.delimiter();
  ABSL_RETURN_IF_ERROR(
      Require(delimiter.empty() || (delimiter.size() == 1 && absl::ascii_isascii(delimiter[0]) &&
                                    !std::string_view("\"\r\n\0", 4).contains(delimiter[0])),
              absl::StrCat("the delimiter is ", Quoted(delimiter),
                           ", not one ASCII character other than a quote or a line end")));
  ABSL_RETURN_IF_ERROR(
      Require(options.encoding().empty() || !EncodingNamed(options.encoding()).empty(),
              absl::StrCat("the encoding is ", Quoted(options.encoding()),
                           ", not one of: utf-8, utf-16, utf-16le, utf-16be, windows-1252")));
  ABSL_RETURN_IF_ERROR(Require(options.header_line() >= 0, "the header line counts from 1"));
  const std::string& mark = options.decimal_mark();
  ABSL_RETURN_IF_ERROR(Require(mark.empty() || mark == "." || mark == ",",
                               "the decimal mark must be a point or a comma"));
  ABSL_RETURN_IF_ERROR(Require(options.date_format().empty() || options.date_format().contains('%'),
                               "a date format is a pattern such as %d/%m/%Y"));
  ABSL_RETURN_IF_ERROR(AtMost(options.date_format().size(), kNameBytes, "the date format", "byte"));
  for (const auto& [name, type] : options.column_types()) {
    ABSL_RETURN_IF_ERROR(Require(v1::ColumnType_IsValid(type), "unknown column type"));
  }
  return AtMost(options.null_words_size(), kNullWords, "the list of words for NULL", "word");
}

}  // namespace tollkeeper::audit
