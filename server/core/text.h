// Text that is safe to put in a message. Protobuf refuses a string that is not UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace tollkeeper {

bool IsUtf8(std::string_view text);

// `text` with each byte that is not UTF-8 replaced by '?'.
std::string AsUtf8(std::string_view text);

// At most `bytes` of `text`, cut between characters, and then "..." if anything was cut.
std::string Shortened(std::string_view text, size_t bytes);

}  // namespace tollkeeper
