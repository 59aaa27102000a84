#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"
#include "server/core/error.h"

namespace tollkeeper {

// An exclusive lock that ends with this object, or with the process however it dies.
class FileLock {
 public:
  // Creates the file if need be. BUSY if somebody holds it.
  static absl::StatusOr<FileLock> Take(const std::filesystem::path& file) {
    FileLock lock(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (lock.descriptor_ >= 0 && flock(lock.descriptor_, LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno == EWOULDBLOCK) return Error(v1::BUSY, file.string() + " is locked");
    return ErrnoError(errno, "cannot lock " + file.string());
  }

  FileLock(FileLock&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~FileLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

 private:
  explicit FileLock(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace tollkeeper
