#include "server/core/text.h"

#include <utf8_validity.h>

#include "absl/strings/str_cat.h"

namespace tollkeeper {

bool IsUtf8(std::string_view text) { return utf8_range::IsStructurallyValid(text); }

std::string AsUtf8(std::string_view text) {
  std::string out(text);
  for (size_t at = 0; at < out.size();) {
    at += utf8_range::SpanStructurallyValid(text.substr(at));
    if (at < out.size()) out[at++] = '?';
  }
  return out;
}

std::string Shortened(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80U) --bytes;
  return absl::StrCat(text.substr(0, bytes), "...");
}

}  // namespace tollkeeper
