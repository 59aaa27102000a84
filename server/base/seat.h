#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "server/base/file_lock.h"

namespace tollkeeper {

// A daemon's private folder in a home that replicas may share. Taking one proves that the daemon
// which had it before is dead.
struct Seat {
  // Takes the first one that is free, and empties its scratch folder.
  static absl::StatusOr<Seat> Take(const std::filesystem::path& home);

  FileLock lock;
  std::filesystem::path scratch;
  // This daemon's id, which is new, and that of the one before, if any.
  std::string daemon;
  std::string predecessor;
};

}  // namespace tollkeeper
