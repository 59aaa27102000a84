// The grammar of one CSV record, read a byte at a time. It defines what the vector code must equal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tollkeeper::audit::csv {

// Longer than this, a row is an error: it is most likely a quote that never closes.
inline constexpr size_t kMaxRowBytes = 32 << 20;

struct Syntax {
  char delimiter = ',';
  // Spaces before a field belong to the delimiter.
  bool skip_spaces = false;
};

enum class Fault {
  kNone,
  // The text ends before the record does.
  kIncomplete,
  kUnclosedQuote,
  kTextAfterQuote,
  kWidth,
  kEncoding,
};

struct Record {
  Fault fault = Fault::kNone;
  // Where the next record starts, or else where the fault is.
  size_t next = 0;
  // Where each field ends. The following one starts a byte later.
  std::vector<uint32_t> ends;
};

// Reads the record at `begin`. If `final`, nothing follows `text`, and it ends with a line end.
void ReadRecord(std::string_view text, size_t begin, bool final, const Syntax& syntax,
                Record& record);

// A field's value. It is a part of `field`, or of `buffer` if quotes had to be undoubled.
std::string_view Unquoted(std::string_view field, const Syntax& syntax, std::string& buffer);

inline bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// Without the spaces around it, no-break spaces included.
inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kNoBreak = "\u00A0";
  while (!text.empty() && (IsSpace(text.front()) || text.starts_with(kNoBreak))) {
    text.remove_prefix(IsSpace(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (IsSpace(text.back()) || text.ends_with(kNoBreak))) {
    text.remove_suffix(IsSpace(text.back()) ? 1 : 2);
  }
  return text;
}

// A sentence about a fault other than kWidth.
std::string Describe(Fault fault, int64_t line);

}  // namespace tollkeeper::audit::csv
