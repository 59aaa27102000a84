#include "server/audit/control.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "server/core/error.h"

namespace tollkeeper::audit {

absl::Status Control::Check() const {
  if (stop_.stop_requested()) return Error(v1::CANCELLED, "the audit was cancelled");
  if (absl::Now() >= deadline_) return Error(v1::TIMED_OUT, "the audit passed its deadline");
  return absl::OkStatus();
}

void Control::Step(double share) {
  const std::lock_guard lock(mutex_);
  step_begin_ = told_;
  step_end_ = told_ + (1 - told_) * share;
}

void Control::Advance(double fraction) {
  if (!progress_) return;
  const std::lock_guard lock(mutex_);
  const double done = step_begin_ + (step_end_ - step_begin_) * std::clamp(fraction, 0.0, 1.0);
  if (done <= told_ || (done < told_ + 0.005 && fraction < 1)) return;
  told_ = done;
  progress_(done);
}

bool IsCheckError(const absl::Status& status) {
  const v1::ErrorReason reason = ReasonOf(status);
  return reason == v1::INVALID_SQL || reason == v1::INVALID_DATA || reason == v1::UNSUPPORTED;
}

absl::Status InParallel(size_t threads, absl::FunctionRef<absl::Status()> work) {
  std::vector<absl::Status> results(std::max<size_t>(threads, 1));
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < threads; ++i) others.emplace_back([&, i] { results[i] = work(); });
    results[0] = work();
  }
  for (const absl::Status& result : results) results[0].Update(result);
  return results[0];
}

}  // namespace tollkeeper::audit
