// Objects on local disk or in S3, inside the locations that the settings allow.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/objects/cache.h"
#include "server/objects/driver.h"
#include "server/settings/settings.h"

namespace tollkeeper::objects {

// An object that does not change once it is written.
struct Object {
  std::string url;
  int64_t size = 0;
  // Tells it from an earlier object that had the same URL and size.
  std::string edition;
};

// Reads the `s3_*` keys of `section`.
absl::StatusOr<S3Options> ReadS3Options(const settings::Section& section);

struct CacheOptions {
  std::filesystem::path folder;
  int64_t bytes = 0;
};

// Reads `cache_folder` and `cache_size`.
absl::StatusOr<CacheOptions> ReadCacheOptions(const settings::Section& section,
                                              const std::filesystem::path& default_folder);

// Safe to share between threads. URLs may come from anyone: one that is malformed, or leads out of
// the allowed locations, even through a symbolic link, is UNSUPPORTED. The other errors, and what
// each call promises, are Driver's.
class Storage {
 public:
  // Reads `cache_folder`, `cache_size` and the `s3_*` keys of `section`. It touches no storage.
  static absl::StatusOr<std::unique_ptr<Storage>> Open(const settings::Section& section,
                                                       std::vector<Address> allowed,
                                                       const std::filesystem::path& default_cache);

  // Whether every allowed location can be read.
  absl::Status Probe();

  absl::StatusOr<std::string> Read(std::string_view url, int64_t max_bytes);
  absl::Status Write(std::string_view url, std::string_view bytes);
  absl::Status Remove(std::string_view url);

  // Each object as a local file: itself, or a copy in the cache, several of which are fetched at
  // once. An object's own name is kept only if it cannot be taken for a glob pattern.
  absl::StatusOr<std::vector<LocalFile>> Fetch(std::span<const Object> objects);

  // The content of a file that Fetch() returned.
  absl::StatusOr<std::string> Read(const LocalFile& file, int64_t max_bytes);

 private:
  Storage(std::vector<Address> allowed, S3Options s3, std::filesystem::path cache,
          int64_t cache_bytes);

  absl::StatusOr<Address> Admit(std::string_view url) const;
  Driver& DriverOf(const Address& address) const { return address.is_local() ? *disk_ : *s3_; }

  const std::vector<Address> allowed_;
  const std::unique_ptr<Driver> disk_ = MakeDisk();
  const std::unique_ptr<Driver> s3_;
  Cache cache_;
};

}  // namespace tollkeeper::objects
