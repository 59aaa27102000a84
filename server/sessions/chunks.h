#pragma once

#include <fstream>
#include <string>

#include "absl/status/statusor.h"
#include "server/core/file_set.h"

namespace tollkeeper::sessions {

// Files in order, cut to the size of a message. Not thread-safe.
class Chunks {
 public:
  Chunks() = default;
  explicit Chunks(FileSet content) : content_(std::move(content)) {}

  // Fills `chunk`, and returns the file that it is from, or null at the end. Every file gives at
  // least one chunk, which may be empty.
  absl::StatusOr<const FileSet::File*> Next(std::string& chunk);

 private:
  FileSet content_;
  size_t next_ = 0;
  std::ifstream in_;
};

}  // namespace tollkeeper::sessions
