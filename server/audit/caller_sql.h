// SQL that callers write, made safe to put inside the audit's own.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/audit/engine.h"

namespace tollkeeper::audit {

// What {table} and {published} become. The audit defines them with WITH.
inline constexpr std::string_view kTableName = "tollkeeper_table";
inline constexpr std::string_view kPublishedName = "tollkeeper_published";

struct CallerSql {
  // Without placeholders, and without semicolons or comments at its end.
  std::string text;
  bool names_table = false;
  bool names_published = false;
  Usage usage;
};

// Placeholders in strings, quoted names and comments are left alone. The usage stays empty.
CallerSql Substitute(std::string_view sql);

// These give the text in parentheses, which it is proven not to close.
absl::StatusOr<CallerSql> VetCondition(Connection& connection, std::string_view sql);
absl::StatusOr<CallerSql> VetQuery(Connection& connection, std::string_view sql);

}  // namespace tollkeeper::audit
