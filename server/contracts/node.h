// A TOML or YAML document as one kind of tree, so that the readers know neither library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tollkeeper::contracts {

// No tree is deeper, so walking one by recursion is safe.
inline constexpr int kMaxDepth = 64;

struct Node {
  enum Kind { kNull, kText, kBoolean, kInteger, kNumber, kDate, kTimestamp, kList, kMap };

  Kind kind = kNull;
  // Counted from 1. For a map's entry, the line of its key.
  int line = 1;
  // Set on a map's entries, where it is unique.
  std::string key;
  // A scalar's text, in UTF-8.
  std::string text;
  // In the file's order.
  std::vector<Node> children;
};

// Both take UTF-8 with LF line ends, and fail with INVALID_CONTRACT or LIMIT_EXCEEDED.
absl::StatusOr<Node> ParseToml(std::string_view text, std::string_view file);
// Aliases and merge keys come back expanded.
absl::StatusOr<Node> ParseYaml(std::string_view text, std::string_view file);

}  // namespace tollkeeper::contracts
