#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tollkeeper::objects {

// Where an object or a folder is.
struct Address {
  // An absolute path, or a file:, s3:, s3a: or s3n: URL. Nothing in it is percent-decoded, since
  // table formats keep names as they are. UNSUPPORTED for anything else, and for a ".." part.
  static absl::StatusOr<Address> Parse(std::string_view url);

  bool is_local() const { return bucket.empty(); }

  // Whether `other` is this folder or lies below it, going by names alone.
  bool Contains(const Address& other) const;

  // For messages.
  std::string ToString() const;

  // Empty on local disk.
  std::string bucket;
  // An absolute path, or a key in the bucket.
  std::string path;
};

}  // namespace tollkeeper::objects
