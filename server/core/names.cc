#include "server/core/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/text.h"

namespace tollkeeper {
namespace {

bool IsPrintable(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are control characters too, and terminals obey them.
    const bool c1 =
        byte == 0xC2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xA0;
    if (absl::ascii_iscntrl(byte) || c1) return false;
  }
  return IsUtf8(text);
}

absl::Status Invalid(std::string_view what, std::string_view text, std::string_view why) {
  return Error(v1::INVALID_NAME, absl::StrCat(what, " ", Quoted(text), " ", why));
}

absl::Status TooLong(std::string_view what, std::string_view text, size_t limit) {
  return Error(v1::LIMIT_EXCEEDED,
               absl::StrCat(what, " ", Quoted(text), " is longer than ", limit, " bytes"));
}

}  // namespace

std::map<std::string, std::string> Sorted(const Context& context) {
  return {context.begin(), context.end()};
}

absl::Status ValidateTable(std::string_view table) {
  constexpr std::string_view kWhat = "the table name";
  if (table.empty()) return Error(v1::INVALID_NAME, "the table name is empty");
  if (table.size() > limits::kTableNameBytes) return TooLong(kWhat, table, limits::kTableNameBytes);
  if (!IsPrintable(table)) return Invalid(kWhat, table, "has a control character");
  if (table.find_first_of("/\\") != std::string_view::npos) {
    return Invalid(kWhat, table, "has a slash; separate its parts with dots");
  }
  for (const std::string_view part : absl::StrSplit(table, '.')) {
    if (part.empty()) return Invalid(kWhat, table, "has an empty part");
    if (part.front() == ' ' || part.back() == ' ') {
      return Invalid(kWhat, table, "has a part that starts or ends with a space");
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateContext(const Context& context) {
  size_t bytes = 0;
  for (const auto& [key, value] : context) {
    if (key.empty()) return Error(v1::INVALID_NAME, "a context key is empty");
    if (key.size() > limits::kContextKeyBytes) {
      return TooLong("the context key", key, limits::kContextKeyBytes);
    }
    if (value.size() > limits::kContextValueBytes) {
      return TooLong("the context value", value, limits::kContextValueBytes);
    }
    if (absl::StrContains(key, '=')) return Invalid("the context key", key, "has a '='");
    if (!IsPrintable(key)) return Invalid("the context key", key, "has a control character");
    if (!IsPrintable(value)) return Invalid("the context value", value, "has a control character");
    bytes += key.size() + value.size();
  }
  if (context.size() > limits::kContextKeys || bytes > limits::kContextBytes) {
    return Error(v1::LIMIT_EXCEEDED, absl::StrCat("a context holds at most ", limits::kContextKeys,
                                                  " keys and ", limits::kContextBytes, " bytes"));
  }
  return absl::OkStatus();
}

std::string TableKey(std::string_view table) { return absl::AsciiStrToLower(table); }

std::string ContextKey(const Context& context) {
  // A key has no '=' and nothing has a control character, so no two contexts read the same.
  return absl::StrJoin(Sorted(context), "\x01", absl::PairFormatter("="));
}

bool Includes(const Context& context, const Context& entries) {
  return std::ranges::all_of(entries, [&](const auto& entry) {
    const auto found = context.find(entry.first);
    return found != context.end() && found->second == entry.second;
  });
}

bool Equal(const Context& a, const Context& b) { return a.size() == b.size() && Includes(a, b); }

bool Agree(const Context& a, const Context& b) {
  return std::ranges::all_of(b, [&](const auto& entry) {
    const auto found = a.find(entry.first);
    return found == a.end() || found->second == entry.second;
  });
}

std::string Describe(std::string_view table, const Context& context) {
  if (context.empty()) return std::string(table);
  return absl::StrCat(table, " [", absl::StrJoin(Sorted(context), ", ", absl::PairFormatter("=")),
                      "]");
}

}  // namespace tollkeeper
