#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"

namespace tollkeeper {

// Sleeps, and returns false at once if a stop is requested.
inline bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoNanoseconds(duration),
                                         [] { return false; });
  return !stop.stop_requested();
}

// Calls `task` after every `pause`, until the thread is destroyed.
inline std::jthread Periodically(absl::Duration pause, absl::AnyInvocable<void()> task) {
  return std::jthread([pause, task = std::move(task)](const std::stop_token& stop) mutable {
    while (SleepFor(pause, stop)) task();
  });
}

}  // namespace tollkeeper
