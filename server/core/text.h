// Text that is safe to put in a message or in SQL. Protobuf refuses a string that is not UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tollkeeper {

bool IsUtf8(std::string_view text);

// `text` with each byte that is not UTF-8 replaced by '?'.
std::string AsUtf8(std::string_view text);

// At most `bytes` of `text`, cut between characters, and then "..." if anything was cut.
std::string Shortened(std::string_view text, size_t bytes);

// "48,210"
std::string WithCommas(int64_t count);
// "1 row", "48,210 rows"
std::string Counted(int64_t count, std::string_view noun);

// A quoted identifier and a string literal, in standard SQL.
std::string SqlName(std::string_view name);
std::string SqlString(std::string_view text);

}  // namespace tollkeeper
