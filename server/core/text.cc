#include "server/core/text.h"

#include <utf8_validity.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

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

std::string WithCommas(int64_t count) {
  std::string text = absl::StrCat(count);
  for (int at = static_cast<int>(text.size()) - 3; at > (count < 0 ? 1 : 0); at -= 3) {
    text.insert(at, ",");
  }
  return text;
}

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(WithCommas(count), " ", noun, count == 1 ? "" : "s");
}

std::string SqlName(std::string_view name) {
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

std::string SqlString(std::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "''"}}), "'");
}

}  // namespace tollkeeper
