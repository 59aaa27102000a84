// One kind of storage. Storage decides which addresses reach it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/objects/address.h"

namespace tollkeeper::objects {

// Safe to share between threads. A missing object is NOT_FOUND, and trouble with the storage is
// BACKEND_UNAVAILABLE or NO_SPACE.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual absl::Status Probe(const Address& folder) = 0;

  // LIMIT_EXCEEDED if it is longer than `max_bytes`.
  virtual absl::StatusOr<std::string> Read(const Address& object, int64_t max_bytes) = 0;

  // Copies it to `file`. INVALID_DATA unless it has `size` bytes.
  virtual absl::Status Download(const Address& object, int64_t size,
                                const std::filesystem::path& file) = 0;

  // Durably. The name must be new, and nothing may refer to it before this returns.
  virtual absl::Status Write(const Address& object, std::string_view bytes) = 0;

  // Succeeds if it is not there.
  virtual absl::Status Remove(const Address& object) = 0;
};

struct S3Options {
  // Empty for Amazon's own.
  std::string endpoint;
  // Empty for the one in the environment or the profile.
  std::string region;
  bool path_style = false;
  std::string ca_file;
  // Both empty for the SDK's credential chain.
  std::string access_key_id;
  std::string secret_access_key;
};

std::unique_ptr<Driver> MakeDisk();

// The SDK is started by the first request.
std::unique_ptr<Driver> MakeS3(S3Options options);

// INVALID_DATA unless `object` is a regular file of `size` bytes.
absl::Status CheckFile(const Address& object, int64_t size);

// The errors that drivers share.
absl::Status Missing(const Address& object);
absl::Status TooLong(const Address& object, int64_t max_bytes);
absl::Status WrongSize(const Address& object, int64_t size);

}  // namespace tollkeeper::objects
