#include "server/lineage/jinja.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace tollkeeper::lineage {
namespace {

// Whether `body`, found between {{ and }}, is a row of a PostgreSQL array: 1 or a,b or "a b".
bool IsArrayRow(std::string_view body) {
  body = absl::StripAsciiWhitespace(body);
  bool quoted = false;
  bool several = false;
  bool named = false;
  for (size_t i = 0; i < body.size(); ++i) {
    const char c = body[i];
    if (c == '\\') {
      ++i;
    } else if (c == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      if (std::string_view("(['|~*").contains(c)) return false;
      several |= c == ',';
      named |= absl::ascii_isalpha(c) || c == '_';
    }
  }
  return several || !named || absl::ascii_isdigit(body[0]) || absl::EqualsIgnoreCase(body, "null");
}

// `tag` follows a brace and runs up to the next one; `rest` starts there.
bool IsExpression(std::string_view tag, std::string_view rest) {
  // In '{{' || name || '}}' the braces are data.
  if (tag.starts_with('\'')) return false;
  // A call may take a dictionary.
  if (rest.starts_with('{')) return tag.contains('(') && !tag.starts_with('"');
  return rest.starts_with("}}") && !IsArrayRow(tag);
}

bool IsStatement(std::string_view tag, std::string_view rest) {
  if (tag.starts_with('-') || tag.starts_with('+')) tag.remove_prefix(1);
  const bool padded = tag.starts_with(' ') && tag.ends_with(" %");
  tag = absl::StripLeadingAsciiWhitespace(tag);
  constexpr std::string_view kTags[] = {"if",    "elif", "else",    "end",     "for",  "set",
                                        "macro", "call", "include", "import",  "from", "raw",
                                        "block", "with", "filter",  "extends", "do"};
  return rest.starts_with('}') && tag.ends_with('%') &&
         (padded ||
          std::ranges::any_of(kTags, [&](std::string_view name) { return tag.starts_with(name); }));
}

bool IsComment(std::string_view tag, std::string_view rest) {
  return rest.starts_with('}') && tag.ends_with('#') && tag.contains(' ') && !tag.contains('\'');
}

// '{{a}}'::text[] is an array, although it would be a tag without the cast.
bool StartsWithArrayCast(std::string_view text) {
  if (!text.starts_with("::")) return false;
  const auto type_end = std::ranges::find_if_not(text.substr(2), absl::ascii_isalnum);
  return type_end != text.end() && *type_end == '[';
}

}  // namespace

std::optional<size_t> FindJinjaInQuotes(std::string_view sql, size_t begin, size_t end) {
  const std::string_view quoted = sql.substr(0, end);
  for (size_t at = quoted.find('{', begin); at < end - 1; at = quoted.find('{', at + 1)) {
    const char mark = sql[at + 1];
    if (mark != '{' && mark != '%' && mark != '#') continue;
    // Looking no further than the next brace keeps the whole search linear.
    const size_t stop = std::min(sql.find_first_of("{}", at + 2), sql.size());
    const std::string_view tag = sql.substr(at + 2, stop - at - 2);
    const std::string_view rest = sql.substr(stop);
    if (mark == '%' && IsStatement(tag, rest)) return at;
    if (mark == '#' && IsComment(tag, rest)) return at;
    if (mark == '{' && IsExpression(tag, rest)) {
      const bool array = at == begin + 1 && stop + 3 == end && !tag.contains(' ') &&
                         !tag.contains('.') && StartsWithArrayCast(sql.substr(end));
      if (!array) return at;
    }
  }
  return std::nullopt;
}

}  // namespace tollkeeper::lineage
