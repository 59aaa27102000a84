// Private copies in the bucket. The data passes through a local file, where it is measured and
// hashed, and which then serves the audit. Every replica checks its own copy against that hash.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "server/backends/backend.h"
#include "server/backends/files/s3/bucket.h"

namespace tollkeeper::backends::files::s3 {

absl::StatusOr<std::unique_ptr<Upload>> StartSpool(Bucket& bucket, int64_t max_bytes);

// Seals a copy of the object at the version's ref.
absl::Status SealRef(Bucket& bucket, Version& version, const Expected& expected);

// The sealed object, and a local copy of it. INVALID_DATA if anything has touched it since.
absl::StatusOr<Edition> SealedObject(Bucket& bucket, const Version& version);
absl::StatusOr<FileSet> SealedCopy(Bucket& bucket, const Version& version);

// The refusal of a version that is a folder of files.
absl::Status NoFolders(std::string_view what);

}  // namespace tollkeeper::backends::files::s3
