// The storage of a files backend on S3. Its names are those of ../layout.h, and under staging:
//
//   sales.tollkeeper-ID.csv       the ref
//   .tollkeeper-ID/SEAL.csv       a sealed copy
//   .tollkeeper-ID/MARK.attempt   where an attempt's multipart upload is, for whoever cleans up
//   .tollkeeper-RANDOM/trial      for a moment, while the server's abilities are tried
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/backends/files/layout.h"
#include "server/objects/cache.h"
#include "server/objects/s3.h"
#include "server/objects/s3_abilities.h"
#include "server/objects/storage.h"

namespace tollkeeper::backends::files::s3 {

using objects::Address;
using objects::Edition;

// A Layout's paths stand for addresses, as /BUCKET/KEY.
Address AddressOf(const Path& path);

// Safe to share between threads.
class Bucket {
 public:
  struct Options {
    Layout layout;
    objects::S3Options s3;
    objects::CacheOptions cache;
    bool require_conditions = true;
  };

  explicit Bucket(const Options& options);

  const Layout& layout() const { return layout_; }
  objects::S3Driver& driver() { return driver_; }
  objects::Cache& cache() { return cache_; }

  // An object in the session's own folder.
  Address Staged(const Version& version, std::string_view name) const;

  // Tries what the server can do. UNSUPPORTED if that is too little to publish safely.
  absl::StatusOr<objects::Abilities> TryServer();
  // As TryServer(), unless its latest verdict was good.
  absl::StatusOr<objects::Abilities> Abilities();

  // What production has for a target, under any suffix. A folder's key ends in a slash.
  absl::StatusOr<std::vector<Edition>> Published(std::string_view table, const Context& context);

 private:
  const Layout layout_;
  const bool require_conditions_;
  objects::S3Driver driver_;
  objects::Cache cache_;
  std::mutex mutex_;
  std::optional<objects::Abilities> abilities_;
};

}  // namespace tollkeeper::backends::files::s3
