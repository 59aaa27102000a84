#include "server/audit/dialect.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "server/audit/values.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

std::string Iso(std::string_view text, std::string_view format) {
  const absl::Time time = absl::FromUnixMicros(ParseMoment(text)->micros);
  return absl::FormatTime(format, time, absl::UTCTimeZone());
}

// So that it cannot join a minus before it into a comment.
std::string Signed(const std::string& number) {
  return number.starts_with('-') ? absl::StrCat("(", number, ")") : number;
}

}  // namespace

std::string Dialect::Name(std::string_view name) const { return SqlName(name); }

std::string Dialect::Text(std::string_view text) const { return SqlString(text); }

std::string Dialect::Date(std::string_view iso) const { return absl::StrCat("DATE '", iso, "'"); }

std::string Dialect::Timestamp(std::string_view iso) const {
  return absl::StrCat("TIMESTAMP '", iso, "'");
}

std::string Dialect::AsText(std::string_view value) const {
  return absl::StrCat("CAST(", value, " AS VARCHAR)");
}

std::string Dialect::AsTimestamp(std::string_view text) const {
  return absl::StrCat("CAST(", text, " AS TIMESTAMP WITH TIME ZONE)");
}

std::string Dialect::EpochSeconds(std::string_view time) const {
  return absl::StrCat("extract(epoch FROM ", time, ")");
}

std::string Dialect::IsOneOf(std::string_view text, std::string_view literals,
                             int /*count*/) const {
  return absl::StrCat("(", text, " IN (", literals, "))");
}

std::string Dialect::Length(std::string_view text) const {
  return absl::StrCat("length(", text, ")");
}

std::string Dialect::Matches(std::string_view text, std::string_view regex) const {
  return absl::StrCat("regexp_matches(", text, ", ", regex, ")");
}

std::string Dialect::IsNan(std::string_view number) const {
  return absl::StrCat("isnan(", number, ")");
}

std::string Dialect::Divide(std::string_view dividend, std::string_view divisor) const {
  return absl::StrCat("(CAST(", dividend, " AS DOUBLE PRECISION) / ", divisor, ")");
}

std::string Dialect::Modulo(std::string_view dividend, std::string_view divisor) const {
  return absl::StrCat("(", dividend, " % ", divisor, ")");
}

std::string Dialect::Limit(std::string_view select, int rows) const {
  return absl::StrCat(select, " LIMIT ", rows);
}

std::string Dialect::Literal(const v1::Value& value) const {
  switch (value.kind_case()) {
    case v1::Value::kText:
      return Text(value.text());
    case v1::Value::kInteger:
      return Signed(absl::StrCat(value.integer()));
    case v1::Value::kNumber: {
      // With an exponent, SQL would take it for floating point.
      const Number number = *ParseNumber(value.number(), '.');
      return Signed(number.exact ? PlainDecimal(number) : value.number());
    }
    case v1::Value::kBoolean:
      return value.boolean() ? "TRUE" : "FALSE";
    case v1::Value::kDate:
      return Date(Iso(value.date(), "%E4Y-%m-%d"));
    case v1::Value::kTimestamp:
      return Timestamp(Iso(value.timestamp(), "%E4Y-%m-%d %H:%M:%E*S"));
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return "NULL";
}

}  // namespace tollkeeper::audit
