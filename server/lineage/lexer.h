// Splits a script into tokens by its dialect's rules for comments and quotes.
#pragma once

#include <cstddef>
#include <string_view>

#include "server/lineage/diagnostics.h"
#include "server/lineage/dialect.h"
#include "server/lineage/tokens.h"

namespace tollkeeper::lineage {

// The parsers recurse only into brackets, so this bounds their stack.
inline constexpr size_t kMaxNesting = 1000;

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Refuses Jinja, unclosed quotes and comments, and unbalanced or too deeply nested brackets; the
// tokens are then of no use. `sql` has at most kMaxSqlBytes and must outlive the result.
Tokens Lex(std::string_view sql, const Dialect& dialect, Diagnostics& diagnostics);

}  // namespace tollkeeper::lineage
