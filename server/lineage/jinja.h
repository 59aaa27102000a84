// Tells Jinja from the braces that SQL strings hold for their own reasons.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace tollkeeper::lineage {

// The offset of the first Jinja tag that opens within the quoted text sql[begin, end). The tag may
// close beyond it, since a tag can hold quotes. Array literals, JSON and LIKE patterns are no tags.
std::optional<size_t> FindJinjaInQuotes(std::string_view sql, size_t begin, size_t end);

}  // namespace tollkeeper::lineage
