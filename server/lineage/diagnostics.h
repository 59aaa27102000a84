// Refusals and warnings, each with its line and column.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace tollkeeper::lineage {

inline constexpr size_t kMaxWarnings = 100;

// Whether `text` is valid UTF-8 without ASCII control characters.
bool IsPrintable(std::string_view text);

// The start of `text` in double quotes, fit for a message whatever its bytes.
std::string Excerpt(std::string_view text);

// The first refusal sticks: parsers record it here and stop when they next look at ok().
class Diagnostics {
 public:
  // `sql` must outlive this. Offsets count its bytes.
  explicit Diagnostics(std::string_view sql) : sql_(sql) {}

  void Refuse(std::string_view message);
  void Refuse(size_t offset, std::string_view message);
  // Says `subject`, which is text from the script, and then `predicate`.
  void Warn(size_t offset, std::string_view subject, std::string_view predicate);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }

  // In the script's order. Those beyond kMaxWarnings are counted in one more.
  std::vector<std::string> Warnings();

 private:
  std::string_view sql_;
  absl::Status status_;
  std::vector<std::pair<size_t, std::string>> warnings_;
  size_t unlisted_warnings_ = 0;
};

}  // namespace tollkeeper::lineage
