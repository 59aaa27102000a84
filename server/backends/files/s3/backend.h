// The `files` kind on S3: each version of a table or partition is one object.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "server/backends/registry.h"

namespace tollkeeper::backends::files::s3 {

// Whether the section puts `staging` or `publish` in a bucket.
bool IsNamedIn(const settings::Section& section);

absl::StatusOr<std::unique_ptr<Backend>> MakeBackend(const Configuration& configuration, bool flat,
                                                     int64_t max_upload);

}  // namespace tollkeeper::backends::files::s3
