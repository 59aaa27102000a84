#pragma once

#include "absl/time/clock.h"
#include "server/core/error.h"

namespace tollkeeper::sessions {

// Repeats `attempt` for a few seconds while it fails with BUSY. What is in the way is nearly always
// another publish, which is over in milliseconds, so the caller need not hear of it.
template <typename Attempt>
auto WhileBusy(Attempt attempt) {
  for (absl::Duration pause = absl::Milliseconds(2);; pause *= 2) {
    auto result = attempt();
    if (ReasonOf(result.status()) != v1::BUSY || pause > absl::Seconds(2)) return result;
    absl::SleepFor(pause);
  }
}

}  // namespace tollkeeper::sessions
