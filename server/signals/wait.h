// Waiting for signals.
#pragma once

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "server/signals/waiters.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace tollkeeper::signals {

// A waiter to park for the request's timeout. `request` and `response` must last until `done` is
// called, which happens only if this succeeds.
absl::StatusOr<std::unique_ptr<Waiter>> MakeWaiter(const v1::WaitRequest& request,
                                                   v1::WaitResponse& response,
                                                   absl::AnyInvocable<void(absl::Status)> done);

}  // namespace tollkeeper::signals
