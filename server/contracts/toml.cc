#include <algorithm>
#include <charconv>
#include <sstream>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cmake/safe_toml.h"
#include "re2/re2.h"
#include "server/contracts/node.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::contracts {
namespace {

constexpr int kMaxKeyParts = 16;

absl::Status TooDeep(std::string_view file, size_t line) {
  return Error(v1::LIMIT_EXCEEDED, absl::StrCat(file, ":", line, ": this is nested too deeply"));
}

// Refuses two things outside strings and comments: a key of endless dots, which overflows the
// library's stack, and letters beyond ASCII, which it explains badly.
absl::Status CheckBareText(std::string_view text, std::string_view file) {
  static const LazyRE2 kLongString = {R"re((?s)"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5})re"};
  static const LazyRE2 kStringOrComment = {R"("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#.*)"};
  std::string_view rest = text;
  const auto line = [&] { return 1 + std::count(text.begin(), text.end() - rest.size(), '\n'); };
  int dots = 0;
  while (!rest.empty()) {
    const char c = rest.front();
    if (c == '"' || c == '\'' || c == '#') {
      const bool is_long = rest.starts_with(R"(""")") || rest.starts_with("'''");
      // The library stops at a string that is not closed.
      if (!RE2::Consume(&rest, is_long ? *kLongString : *kStringOrComment)) break;
      continue;
    }
    if (!absl::ascii_isascii(c)) {
      return Error(
          v1::INVALID_CONTRACT,
          absl::StrCat(file, ":", line(), ": not TOML: only ASCII may stand outside quotes"),
          "put the name in straight quotes, and use plain spaces");
    }
    if (c == '=' || c == ',' || c == '\n') dots = 0;
    if (c == '.' && ++dots > kMaxKeyParts) return TooDeep(file, line());
    rest.remove_prefix(1);
  }
  return absl::OkStatus();
}

// The shortest text that reads back as `value`: what the author wrote, up to 15 digits.
std::string Shortest(double value) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, std::end(buffer), value).ptr};
}

template <typename T>
std::string Printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

Node Scalar(const toml::node& from) {
  const auto node = [](Node::Kind kind, std::string text) {
    return Node{.kind = kind, .text = std::move(text)};
  };
  if (const auto* value = from.as_string()) return node(Node::kText, **value);
  if (const auto* value = from.as_boolean())
    return node(Node::kBoolean, **value ? "true" : "false");
  if (const auto* value = from.as_integer()) return node(Node::kInteger, absl::StrCat(**value));
  if (const auto* value = from.as_floating_point()) return node(Node::kNumber, Shortest(**value));
  if (const auto* value = from.as_date()) return node(Node::kDate, Printed(**value));
  if (const auto* value = from.as_date_time()) return node(Node::kTimestamp, Printed(**value));
  return node(Node::kText, Printed(**from.as_time()));
}

absl::StatusOr<Node> Convert(const toml::node& from, std::string_view file, int depth) {
  if (depth > kMaxDepth) return TooDeep(file, from.source().begin.line);
  Node node;
  if (const toml::array* array = from.as_array()) {
    node.kind = Node::kList;
    for (const toml::node& item : *array) {
      ABSL_ASSIGN_OR_RETURN(node.children.emplace_back(), Convert(item, file, depth + 1));
    }
  } else if (const toml::table* table = from.as_table()) {
    node.kind = Node::kMap;
    // The library sorts entries by key.
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, value] : *table) entries.emplace_back(&key, &value);
    std::ranges::stable_sort(entries, [](const auto& a, const auto& b) {
      return a.second->source().begin < b.second->source().begin;
    });
    for (const auto& [key, value] : entries) {
      ABSL_ASSIGN_OR_RETURN(node.children.emplace_back(), Convert(*value, file, depth + 1));
      node.children.back().key = key->str();
    }
  } else {
    node = Scalar(from);
  }
  node.line = std::max<int>(1, from.source().begin.line);
  return node;
}

}  // namespace

absl::StatusOr<Node> ParseToml(std::string_view text, std::string_view file) {
  ABSL_RETURN_IF_ERROR(CheckBareText(text, file));
  try {
    return Convert(toml::parse(text), file, 0);
  } catch (const toml::parse_error& error) {
    return Error(v1::INVALID_CONTRACT, absl::StrCat(file, ":", error.source().begin.line,
                                                    ": not TOML: ", AsUtf8(error.description())));
  }
}

}  // namespace tollkeeper::contracts
