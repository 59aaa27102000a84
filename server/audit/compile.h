// Turns a check into the pieces of SQL that answer it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/table.h"
#include "tollkeeper/v1/checks.pb.h"

namespace tollkeeper::audit {

// The tables that a scope's checks read, all on one connection.
struct Tables {
  Table& audited;
  // By the names that OtherTables() gives. NOT_FOUND for one that has not been published.
  std::map<std::string, absl::StatusOr<Table*>> others;
};

// Stands for the audited table as it is in production.
inline constexpr char kPublished[] = "";

// The tables besides the audited one that the check reads.
std::vector<std::string> OtherTables(const v1::Check& check);

// Whatever a check does not need is empty. Expressions are over From().
struct Plan {
  // "WITH ... ", to go before any SELECT.
  std::string with;
  Aliases aliases;
  // "LEFT JOIN ...", which adds columns but no rows.
  std::string join;
  // The rows that are checked.
  std::string filter;

  // A row is a violation unless `required` is true, or if `forbidden` is.
  std::string required;
  std::string forbidden;
  // Those rows count once for each value of this.
  std::string distinct;

  // Each value of these that repeats is a violation, among the rows that `key_filter` keeps.
  std::vector<std::string> keys;
  std::vector<size_t> key_columns;
  std::string key_filter;

  // Its greatest value is wanted.
  std::string newest;
  // A SELECT in parentheses, which needs no `with`.
  std::string query;

  // The columns that the check is about.
  std::vector<size_t> columns;

  bool counts_rows() const { return !required.empty() || !forbidden.empty(); }
  // `value` in the rows that are violations, else NULL.
  std::string IfViolation(std::string_view value) const;
};

// What follows FROM.
std::string From(std::string_view scan, std::string_view join = "");

// `check` has passed Validate(). NOT_FOUND if it reads {published} and there is no such version.
absl::StatusOr<Plan> Compile(const v1::Check& check, const Tables& tables);

}  // namespace tollkeeper::audit
