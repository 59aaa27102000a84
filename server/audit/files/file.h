// Reading and writing local files, with errors as values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace tollkeeper::audit {

// Reads and writes at an offset may come from several threads.
class File {
 public:
  static absl::StatusOr<File> Open(const std::filesystem::path& path);
  // A new file in `folder`, under a name of its own.
  static absl::StatusOr<File> Create(const std::filesystem::path& folder);

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)),
        path_(std::move(other.path_)),
        size_(other.size_),
        inode_(other.inode_) {}
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  // As it was opened, plus what was appended.
  uint64_t size() const { return size_; }
  uint64_t inode() const { return inode_; }

  // Reads exactly `bytes`.
  absl::Status Read(uint64_t offset, size_t bytes, char* out) const;
  // Reads `bytes`, or up to the end.
  absl::StatusOr<std::string> ReadSome(uint64_t offset, size_t bytes) const;

  absl::Status Write(uint64_t offset, std::string_view bytes) const;
  // NO_SPACE comes a little before the disk is full, so that a small file which expands without end
  // leaves room for the daemon's store.
  absl::Status Append(std::string_view bytes);

 private:
  File(int descriptor, std::filesystem::path path)
      : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  std::filesystem::path path_;
  uint64_t size_ = 0;
  uint64_t inode_ = 0;
};

}  // namespace tollkeeper::audit
