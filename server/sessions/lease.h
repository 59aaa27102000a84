// Keeping a session alive, and letting it go.
#pragma once

#include "server/sessions/parts.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::sessions {

// The lease that was `asked` for, if it is allowed, or `fallback` for none.
absl::StatusOr<google::protobuf::Duration> LeaseFor(const Parts& parts,
                                                    const google::protobuf::Duration& asked,
                                                    absl::Duration fallback);

absl::StatusOr<v1::Session> Renew(const Parts& parts, const v1::RenewSessionRequest& request);

absl::StatusOr<v1::Session> Rollback(const Parts& parts, const v1::RollbackRequest& request,
                                     std::string_view actor);

}  // namespace tollkeeper::sessions
