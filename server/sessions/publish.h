// Publishing, in an order that a crash cannot break:
//
//   1. The backend prepares, which changes nothing that a reader sees.
//   2. The store records the intent: one per target, and only if nothing overtook the session.
//   3. The backend promotes the data.
//   4. The store commits the state, the signal and the events together.
//
// A session found between 2 and 4 with nobody at work on it goes to Recover().
#pragma once

#include "server/sessions/parts.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::sessions {

absl::StatusOr<v1::Session> Publish(const Parts& parts, const v1::PublishRequest& request,
                                    std::string_view actor);

absl::StatusOr<v1::PublishGroupResponse> PublishGroup(const Parts& parts,
                                                      const v1::PublishGroupRequest& request,
                                                      std::string_view actor);

// Takes over an abandoned intent, with its whole group. The backend fences the attempt and says
// whether it landed; then the sessions are published, or rolled back. After an error they are
// still publishing, and it should be called again.
absl::Status Recover(const Parts& parts, std::string_view session_id);

}  // namespace tollkeeper::sessions
