#include "server/lineage/diagnostics.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace tollkeeper::lineage {
namespace {

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

// The bytes in the first character of `text`, or 0 if that is a control character or not UTF-8.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  char32_t code = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!IsContinuation(byte)) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

// Turns rising offsets into lines and columns in one pass. Columns count characters.
class Locator {
 public:
  explicit Locator(std::string_view sql) : sql_(sql) {}

  std::string Prefix(size_t offset, std::string_view message) {
    for (; at_ < offset; ++at_) {
      if (sql_[at_] == '\n' || (sql_[at_] == '\r' && !sql_.substr(at_).starts_with("\r\n"))) {
        ++line_;
        column_ = 1;
      } else if (!IsContinuation(sql_[at_])) {
        ++column_;
      }
    }
    return absl::StrCat("line ", line_, ", column ", column_, ": ", message);
  }

 private:
  std::string_view sql_;
  size_t at_ = 0;
  size_t line_ = 1;
  size_t column_ = 1;
};

}  // namespace

bool IsPrintable(std::string_view text) {
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kMaxBytes = 60;
  std::string out = "\"";
  while (!text.empty() && out.size() < kMaxBytes && text[0] != '\n' && text[0] != '\r') {
    const size_t length = PrintableLength(text);
    if (length == 0) {
      absl::StrAppend(&out, "\\x", absl::Hex(static_cast<unsigned char>(text[0]), absl::kZeroPad2));
    }
    out.append(text.substr(0, length));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return absl::StrCat(out, text.empty() ? "\"" : "...\"");
}

void Diagnostics::Refuse(std::string_view message) {
  if (ok()) status_ = absl::InvalidArgumentError(message);
}

void Diagnostics::Refuse(size_t offset, std::string_view message) {
  if (ok()) Refuse(Locator(sql_).Prefix(offset, message));
}

void Diagnostics::Warn(size_t offset, std::string_view subject, std::string_view predicate) {
  if (warnings_.size() == kMaxWarnings) {
    ++unlisted_warnings_;
    return;
  }
  warnings_.emplace_back(offset, absl::StrCat(Excerpt(subject), " ", predicate));
}

std::vector<std::string> Diagnostics::Warnings() {
  std::ranges::sort(warnings_);
  Locator locator(sql_);
  std::vector<std::string> lines;
  lines.reserve(warnings_.size());
  for (const auto& [offset, message] : warnings_) lines.push_back(locator.Prefix(offset, message));
  if (unlisted_warnings_ > 0) lines.push_back(absl::StrCat("and ", unlisted_warnings_, " more"));
  return lines;
}

}  // namespace tollkeeper::lineage
