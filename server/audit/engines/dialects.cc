#include "server/audit/engines/dialects.h"

#include <algorithm>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"

namespace tollkeeper::audit {
namespace {

const std::vector<RemoteDialect>& All() {
  static const auto& all = *new std::vector<RemoteDialect>{
      RemoteDialect({
          .name = "bigquery",
          .lexing = Lexing::kOther,
          .folding = Grammar::Folding::kNone,
          .names = Grammar::Names::kEscapedBacktick,
          .as_text = "CAST($0 AS STRING)",
          .as_timestamp = "CAST($0 AS TIMESTAMP)",
          .epoch_seconds = "(UNIX_MICROS(CAST($0 AS TIMESTAMP)) / 1000000)",
          .matches = "REGEXP_CONTAINS($0, $1)",
          .is_nan = "IS_NAN($0)",
          .divide = "(CAST($0 AS FLOAT64) / $1)",
          .modulo = "MOD(CAST($0 AS BIGNUMERIC), CAST($1 AS BIGNUMERIC))",
      }),
      RemoteDialect({
          .name = "databricks",
          .lexing = Lexing::kOther,
          .names = Grammar::Names::kBacktick,
          .expands_variables = true,
          .as_text = "CAST($0 AS STRING)",
          .as_timestamp = "CAST($0 AS TIMESTAMP)",
          .epoch_seconds = "(unix_micros(CAST($0 AS TIMESTAMP)) / 1000000)",
          .matches = "regexp_like($0, $1)",
          .is_nan = "isnan($0)",
          .divide = "(CAST($0 AS DOUBLE) / $1)",
          .set_up = {"SET TIME ZONE 'UTC'"},
      }),
      RemoteDialect({
          .name = "duckdb",
          .lexing = Lexing::kPostgres,
          .matches = "regexp_matches($0, $1)",
          .is_nan = "isnan($0)",
          .set_up = {"SET TimeZone = 'UTC'"},
      }),
      RemoteDialect({
          .name = "postgresql",
          .lexing = Lexing::kPostgres,
          .as_text = "CAST($0 AS text)",
          .matches = "($0 ~ $1)",
          .is_nan = "($0 = 'NaN')",
          // Floating-point numbers have no % of their own.
          .modulo = "(CAST($0 AS numeric) % CAST($1 AS numeric))",
          // With row security off, a policy that would hide rows is an error instead.
          .set_up = {"SET default_transaction_read_only = on", "SET TimeZone = 'UTC'",
                     "SET DateStyle = 'ISO, YMD'", "SET standard_conforming_strings = on",
                     "SET extra_float_digits = 1", "SET row_security = off"},
      }),
      RemoteDialect({
          .name = "snowflake",
          .lexing = Lexing::kOther,
          .folding = Grammar::Folding::kUpper,
          .epoch_seconds = "(DATE_PART(epoch_microsecond, CAST($0 AS TIMESTAMP_TZ)) / 1000000)",
          // REGEXP_LIKE would anchor the pattern.
          .matches = "(REGEXP_INSTR($0, $1) > 0)",
          .is_nan = "($0 = 'NaN')",
          .set_up = {"ALTER SESSION SET TIMEZONE = 'UTC'"},
      }),
      RemoteDialect({
          .name = "trino",
          // Trino's timestamps have a space where ISO 8601 has a T.
          .as_timestamp =
              R"(CAST(regexp_replace($0, '(?<=\d)T', ' ') AS TIMESTAMP(6) WITH TIME ZONE))",
          .epoch_seconds = "to_unixtime(CAST($0 AS TIMESTAMP(6) WITH TIME ZONE))",
          .matches = "regexp_like($0, $1)",
          .is_nan = "is_nan($0)",
          .set_up = {"SET TIME ZONE 'UTC'"},
      })};
  return all;
}

}  // namespace

const RemoteDialect& RemoteDialect::Named(std::string_view name) {
  const auto found = std::ranges::find_if(
      All(), [&](const RemoteDialect& dialect) { return dialect.grammar().name == name; });
  CHECK(found != All().end()) << name;
  return *found;
}

std::vector<std::string> RemoteDialect::Known() {
  std::vector<std::string> names;
  for (const RemoteDialect& dialect : All()) names.emplace_back(dialect.grammar().name);
  return names;
}

std::string RemoteDialect::Name(std::string_view name) const {
  if (grammar_.names == Grammar::Names::kDoubled) return Dialect::Name(name);
  return absl::StrCat("`",
                      grammar_.names == Grammar::Names::kBacktick
                          ? absl::StrReplaceAll(name, {{"`", "``"}})
                          : absl::StrReplaceAll(name, {{"`", "\\`"}, {"\\", "\\\\"}}),
                      "`");
}

std::string RemoteDialect::Text(std::string_view text) const {
  if (grammar_.lexing != Lexing::kOther) return Dialect::Text(text);
  std::string escaped =
      absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}, {"\n", "\\n"}, {"\r", "\\r"}});
  if (grammar_.expands_variables) absl::StrReplaceAll({{"${", "$\\{"}}, &escaped);
  return absl::StrCat("'", escaped, "'");
}

std::string RemoteDialect::AsText(std::string_view value) const {
  return absl::Substitute(grammar_.as_text, value);
}

std::string RemoteDialect::AsTimestamp(std::string_view text) const {
  return absl::Substitute(grammar_.as_timestamp, text);
}

std::string RemoteDialect::EpochSeconds(std::string_view time) const {
  return absl::Substitute(grammar_.epoch_seconds, time);
}

std::string RemoteDialect::Matches(std::string_view text, std::string_view regex) const {
  return absl::Substitute(grammar_.matches, text, regex);
}

std::string RemoteDialect::IsNan(std::string_view number) const {
  return absl::Substitute(grammar_.is_nan, number);
}

std::string RemoteDialect::Divide(std::string_view dividend, std::string_view divisor) const {
  return absl::Substitute(grammar_.divide, dividend, divisor);
}

std::string RemoteDialect::Modulo(std::string_view dividend, std::string_view divisor) const {
  return absl::Substitute(grammar_.modulo, dividend, divisor);
}

}  // namespace tollkeeper::audit
