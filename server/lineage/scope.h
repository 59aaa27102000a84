// Names that hide tables for a while: those of CTEs, and aliases.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tollkeeper::lineage {

// A stack of declarations in which a look-up takes constant time.
class Scope {
 public:
  // Declares `key` for token `from` and those after it.
  void Push(std::string key, size_t from) {
    size_t& start = starts_.try_emplace(key, kNever).first->second;
    if (from < start) shadowed_.emplace_back(std::move(key), std::exchange(start, from));
  }

  bool Hides(std::string_view key, size_t token) const {
    const auto found = starts_.find(key);
    return found != starts_.end() && found->second <= token;
  }

  size_t size() const { return shadowed_.size(); }

  // Forgets what was declared since size() was `mark`.
  void PopTo(size_t mark) {
    for (; shadowed_.size() > mark; shadowed_.pop_back()) {
      starts_[shadowed_.back().first] = shadowed_.back().second;
    }
  }

 private:
  static constexpr size_t kNever = std::numeric_limits<size_t>::max();

  absl::flat_hash_map<std::string, size_t> starts_;
  std::vector<std::pair<std::string, size_t>> shadowed_;  // Each key, and its start before.
};

}  // namespace tollkeeper::lineage
