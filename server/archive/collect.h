// Removing objects while others add them, with no lock and no conditional write.
//
// A writer adds its root, and then reads the notices. A collection posts a notice of what it means
// to remove, and then reads the roots again. So at least one sees the other: either the collection
// spares the objects, or the writer waits for it, and then adds whatever is missing.
//
// A notice lapses, lest a dead collection block writers for good. A live one stops long before
// that.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "server/archive/archive.h"
#include "tollkeeper/v1/history_service.pb.h"

namespace tollkeeper::archive {

// Adds a root. Once this succeeds, no collection removes the objects that it lists, though one may
// have before. BUSY if a collection stays in the way.
absl::Status Protect(Archive& archive, std::string_view name, const Root& root);

struct Collection {
  // Whether a root is no longer wanted, and so is removed too.
  absl::FunctionRef<bool(std::string_view root)> is_released;
  // Objects that are newer than this stay.
  absl::Time older_than = absl::InfiniteFuture();
  bool dry_run = false;
};

// Removes the objects that no root lists. ARCHIVE_DAMAGED if a root cannot be read, since then
// nothing is known to be garbage.
absl::StatusOr<v1::CollectGarbageResponse> Collect(Archive& archive, const Collection& collection);

}  // namespace tollkeeper::archive
