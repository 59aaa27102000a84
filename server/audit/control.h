// How a running audit learns that it should end, and says how far it is.
#pragma once

#include <functional>
#include <mutex>
#include <stop_token>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace tollkeeper::audit {

// Safe to share between threads.
class Control {
 public:
  Control() = default;
  Control(std::stop_token stop, absl::Time deadline, std::function<void(double)> progress)
      : stop_(std::move(stop)), deadline_(deadline), progress_(std::move(progress)) {}

  const std::stop_token& stop() const { return stop_; }
  absl::Time deadline() const { return deadline_; }

  // CANCELLED or TIMED_OUT once the audit should end.
  absl::Status Check() const;

  // Starts a step that takes `share` of the work that is left.
  void Step(double share);
  // That much of the step is done. What the caller is told never goes back.
  void Advance(double fraction);

 private:
  std::stop_token stop_;
  absl::Time deadline_ = absl::InfiniteFuture();
  std::function<void(double)> progress_;

  std::mutex mutex_;
  double step_begin_ = 0;
  double step_end_ = 0;
  double told_ = 0;
};

// Whether an error lies with the data or the check, and so becomes OUTCOME_ERROR: INVALID_SQL,
// INVALID_DATA or UNSUPPORTED. Any other error fails the whole audit.
bool IsCheckError(const absl::Status& status);

// Runs `work` on `threads` threads, this one among them, and returns an error if any did.
absl::Status InParallel(size_t threads, absl::FunctionRef<absl::Status()> work);

}  // namespace tollkeeper::audit
