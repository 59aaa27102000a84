#pragma once

#include <thread>

#include "server/sessions/parts.h"
#include "tollkeeper/v1/history_service.pb.h"

namespace tollkeeper::history {

// Removes the roots of the versions that this store has let go, and then what no root keeps. A root
// that the store does not know stays, since the archive may serve other stores too.
absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    const sessions::Parts& parts, bool dry_run, absl::Time older_than = absl::InfiniteFuture());

// Does so now and then, and settles abandoned pins, until the thread is destroyed. `parts` must
// outlive it.
std::jthread StartCollecting(const sessions::Parts& parts);

}  // namespace tollkeeper::history
