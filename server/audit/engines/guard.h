// Proves that a caller's SQL stays inside the parentheses that the audit puts it in, without asking
// the engine. Where engines could disagree on what is quoted or commented, it refuses the text.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "server/audit/want.h"

namespace tollkeeper::audit {

enum class Lexing {
  // A backslash means nothing.
  kStandard,
  // A backslash escapes in E'...' alone.
  kPostgres,
  // There may be backslash escapes, raw strings, triple quotes, backticks, and # or // comments.
  kOther,
};

// INVALID_SQL unless the text starts as a query does, closes all that it opens and no more, and has
// no semicolon. In parentheses, no engine can then take it for a statement that writes. The usage
// has every name that may be a column.
absl::StatusOr<Usage> Guard(std::string_view sql, Lexing lexing);

}  // namespace tollkeeper::audit
