// How an engine spells what checks need beyond common SQL.
#pragma once

#include <string>
#include <string_view>

#include "tollkeeper/v1/checks.pb.h"

namespace tollkeeper::audit {

// The defaults work in DuckDB. Arguments other than names and texts are SQL that needs no
// parentheses, and so must the results be.
//
// Checks also use, in the same spelling everywhere: WITH, subqueries, LEFT JOIN, GROUP BY, HAVING,
// CASE, COALESCE, NULLIF, IN, TRUE, FALSE, count, count(DISTINCT), count(*) OVER (), min and max.
class Dialect {
 public:
  virtual ~Dialect() = default;

  // A column's or table's exact name.
  virtual std::string Name(std::string_view name) const;
  // A string literal.
  virtual std::string Text(std::string_view text) const;
  // `iso` is 2026-01-15.
  virtual std::string Date(std::string_view iso) const;
  // `iso` is 2026-01-15 09:14:02.5, in UTC.
  virtual std::string Timestamp(std::string_view iso) const;

  virtual std::string AsText(std::string_view value) const;
  // From ISO 8601 text, in UTC unless it has an offset.
  virtual std::string AsTimestamp(std::string_view text) const;
  // Seconds since 1970 began, of a date or a timestamp. One without a zone is in UTC.
  virtual std::string EpochSeconds(std::string_view time) const;

  // Whether a text is one of some string literals, given with commas between them.
  virtual std::string IsOneOf(std::string_view text, std::string_view literals, int count) const;
  // In characters.
  virtual std::string Length(std::string_view text) const;
  // Whether the regular expression matches anywhere in the text.
  virtual std::string Matches(std::string_view text, std::string_view regex) const;
  virtual std::string IsNan(std::string_view number) const;
  // True division. The divisor is never zero.
  virtual std::string Divide(std::string_view dividend, std::string_view divisor) const;
  // It has the dividend's sign. The divisor is never zero.
  virtual std::string Modulo(std::string_view dividend, std::string_view divisor) const;

  // The first `rows` of a SELECT, which may end in ORDER BY.
  virtual std::string Limit(std::string_view select, int rows) const;

  // A value that Validate() accepts.
  std::string Literal(const v1::Value& value) const;
};

}  // namespace tollkeeper::audit
