// Turns an Upload into the messages of a Write stream.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/connection.h"

namespace tollkeeper::client {

class UploadReader {
 public:
  UploadReader() = default;
  UploadReader(const UploadReader&) = delete;
  UploadReader& operator=(const UploadReader&) = delete;
  ~UploadReader();

  // Sends the data from its start, and then the completion. An error is the data's own: if the
  // stream breaks, this returns OK and the call's status says why.
  absl::Status SendTo(Stream& stream, const std::stop_token& stop);

  // False once bytes have been taken that cannot be read again.
  bool CanRepeat() const { return !drained_; }

 private:
  friend class Upload;
  class Sender;

  // Takes the descriptor over.
  absl::Status Adopt(int descriptor);
  absl::Status ListParts();
  absl::StatusOr<std::string> FirstBytes();

  // As shown in errors.
  std::string name_;
  // The data is `held_` and then the descriptor's bytes, or else the parts.
  std::string held_;
  int descriptor_ = -1;
  std::vector<std::filesystem::path> parts_;
  // Where a regular file's data starts. Unset for a pipe.
  std::optional<off_t> start_;
  std::optional<int64_t> size_;
  bool drained_ = false;

  bool compute_sha256_ = false;
  std::string sha256_;
  std::function<void(int64_t, std::optional<int64_t>)> on_progress_;
};

}  // namespace tollkeeper::client
