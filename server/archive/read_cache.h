#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace tollkeeper::archive {

// Copies of a bucket's objects, by hash. They outlast the daemon, and replicas may share them. Safe
// to share between threads.
class ReadCache {
 public:
  ReadCache(std::filesystem::path folder, int64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  // The copy, if there is one and it still has its hash.
  std::optional<std::filesystem::path> Find(std::string_view hash) const;

  // Keeps the file that `fill` writes, which has checked its hash.
  absl::StatusOr<std::filesystem::path> Add(
      std::string_view hash,
      absl::FunctionRef<absl::Status(const std::filesystem::path&)> fill) const;

  // Removes the least recently used copies that are over the budget. It spares those of the last
  // minutes, which may be on their way to a reader.
  void Trim() const;

 private:
  std::filesystem::path folder_;
  int64_t max_bytes_;
};

}  // namespace tollkeeper::archive
