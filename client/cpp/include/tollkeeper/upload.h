// Data on its way to the daemon.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper::client {

class UploadReader;

// A file, a folder of part files, a pipe or a string. It is sent in constant memory, with its size.
// A pipe cannot be read twice, so its upload is not repeated once it has begun.
class Upload {
 public:
  // Of a folder, the files whose names start with `_` or `.` are left out, as Spark's readers leave
  // them out. Anything else in it that is not a regular file is refused.
  static absl::StatusOr<Upload> FromPath(const std::filesystem::path& path);
  // Reads on from where the descriptor stands, and leaves it open.
  static absl::StatusOr<Upload> FromDescriptor(int descriptor);
  static Upload FromBytes(std::string bytes);

  Upload(Upload&&) noexcept;
  Upload& operator=(Upload&&) noexcept;
  ~Upload();

  // Has the daemon verify a SHA-256, which is computed on the way.
  Upload& WithChecksum();
  // Has it verify a SHA-256 that the caller knows, in hexadecimal.
  Upload& WithChecksum(std::string sha256);
  // `total` is unset for a pipe.
  Upload& OnProgress(std::function<void(int64_t sent, std::optional<int64_t> total)> callback);

  // Goes by the name's extension, else by the first bytes, for which it may block. Unspecified if
  // neither tells.
  absl::StatusOr<v1::Format> GuessFormat();

 private:
  friend class Session;
  explicit Upload(std::unique_ptr<UploadReader> reader);

  std::unique_ptr<UploadReader> reader_;
};

}  // namespace tollkeeper::client
