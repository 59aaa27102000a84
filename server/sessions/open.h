// Starting a session, at once or in its turn.
#pragma once

#include <memory>

#include "server/sessions/parts.h"
#include "server/signals/waiters.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::sessions {

absl::StatusOr<v1::Session> Open(const Parts& parts, const v1::OpenSessionRequest& request,
                                 std::string_view actor);

// A waiter that ends once TakeTurn() has something to do, and keeps the session's place meanwhile.
std::unique_ptr<signals::Waiter> MakeTurnWaiter(const Parts& parts, std::string session_id,
                                                absl::AnyInvocable<void(absl::Status)> done);

// Opens a queued session if its turn has come, and otherwise renews its place.
absl::StatusOr<v1::Session> TakeTurn(const Parts& parts, std::string_view session_id,
                                     std::string_view actor);

}  // namespace tollkeeper::sessions
