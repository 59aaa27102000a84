// Notices words that belong to no clause. The parsers pass over what they do not know, so without
// this a typo such as FORM or JION would hide a table in silence.
#pragma once

#include <cstddef>
#include <optional>

#include "server/lineage/tokens.h"

namespace tollkeeper::lineage {

// Whether the word at `i` can follow a table in a FROM clause as something other than its alias.
bool FollowsTable(const Tokens& tokens, size_t i);

// The first of two words, from `i`, after a table: only one can be its alias.
std::optional<size_t> FindStrayAfterTable(const Tokens& tokens, size_t i);

// The middle one of three operands in a row, in a select list [begin, end) that has no FROM.
std::optional<size_t> FindStrayInSelectList(const Tokens& tokens, size_t begin, size_t end);

}  // namespace tollkeeper::lineage
