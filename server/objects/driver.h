// One kind of storage. Storage decides which addresses reach it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/objects/address.h"

namespace tollkeeper::objects {

// What a listing knows of an object.
struct Entry {
  // Below the folder that was listed. Empty from Stat().
  std::string path;
  int64_t size = 0;
  // By the storage's clock.
  absl::Time modified;
  // When it came here, if that is known apart: a sync may keep `modified` as it was.
  absl::Time arrived;
};

// Safe to share between threads. A missing object is NOT_FOUND, and trouble with the storage is
// BACKEND_UNAVAILABLE or NO_SPACE.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual absl::Status Probe(const Address& folder) = 0;

  virtual absl::StatusOr<Entry> Stat(const Address& object) = 0;

  // Every whole object at any depth, in any order. A folder that does not exist is empty. An object
  // that is there throughout the call is never missed.
  virtual absl::Status List(const Address& folder, absl::FunctionRef<void(const Entry&)> visit) = 0;

  // LIMIT_EXCEEDED if it is longer than `max_bytes`.
  virtual absl::StatusOr<std::string> Read(const Address& object, int64_t max_bytes) = 0;

  // Copies it to `file`. INVALID_DATA unless it has `size` bytes.
  virtual absl::Status Download(const Address& object, int64_t size,
                                const std::filesystem::path& file) = 0;

  // Both make or replace the object durably, and nobody ever sees a part of it. Upload() takes a
  // file of any size in bounded memory, and the object shares no later change to it.
  virtual absl::Status Write(const Address& object, std::string_view bytes) = 0;
  virtual absl::Status Upload(const std::filesystem::path& file, const Address& object) = 0;

  // Removes what is left below `folder` of writes that began before `before` and never ended.
  virtual absl::Status AbortUploads(const Address& folder, absl::Time before) = 0;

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
  // How long a transfer may stall, and how often a request is then made again.
  absl::Duration stall_limit = absl::Seconds(30);
  int retries = 4;
};

std::unique_ptr<Driver> MakeDisk();

// The SDK is started by the first request.
std::unique_ptr<Driver> MakeS3(S3Options options);

// INVALID_DATA unless `object` is a regular file of `size` bytes.
absl::Status CheckFile(const Address& object, int64_t size);

// Marks a BACKEND_UNAVAILABLE as the storage saying no, which waiting will not mend.
absl::Status AsRefusal(absl::Status status);
bool IsRefusal(const absl::Status& status);

// The errors that drivers share.
absl::Status Missing(const Address& object);
absl::Status TooLong(const Address& object, int64_t max_bytes);
absl::Status WrongSize(const Address& object, int64_t size);

}  // namespace tollkeeper::objects
