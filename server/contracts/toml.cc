#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "server/contracts/node.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::contracts {
namespace {

absl::Status TooDeep(std::string_view file, size_t line) {
  return Error(v1::LIMIT_EXCEEDED, absl::StrCat(file, ":", line, ": this is nested too deeply"));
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
  // The library bounds the nesting of values, but overflows its stack on a key of endless dots.
  static const LazyRE2 kLongKey = {R"(((?:\. *(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*') *){32}))"};
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  if (std::string_view key; RE2::PartialMatch(spaced, *kLongKey, &key)) {
    return TooDeep(file, 1 + std::count(std::as_const(spaced).data(), key.data(), '\n'));
  }
  try {
    return Convert(toml::parse(text), file, 0);
  } catch (const toml::parse_error& error) {
    return Error(v1::INVALID_CONTRACT, absl::StrCat(file, ":", error.source().begin.line,
                                                    ": not TOML: ", AsUtf8(error.description())));
  }
}

}  // namespace tollkeeper::contracts
