// Moves main to sealed snapshots, at most once: forward, or for a revert to one that it had before.
//
// Each attempt tags its snapshot, and its commit asserts that tag. Recovery drops the tag before it
// looks, so a daemon that was only paused can no longer land. The branch could not serve as this
// fence, since a writer that still runs would bring it back.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/catalog/catalog.h"
#include "server/core/version.pb.h"

namespace tollkeeper::backends::iceberg {

// As Backend::Prepare(), Publish() and Recover().
absl::Status TagAttempt(Catalog& catalog, Version& version);
absl::Status FastForward(Catalog& catalog, std::span<Version> versions);
absl::StatusOr<bool> FenceAndLook(Catalog& catalog, std::span<Version> versions);

}  // namespace tollkeeper::backends::iceberg
