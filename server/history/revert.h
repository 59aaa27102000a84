#pragma once

#include "server/sessions/parts.h"
#include "tollkeeper/v1/history_service.pb.h"

namespace tollkeeper::history {

// A revert is an ordinary session whose writer is the daemon, so it has every guarantee of one.
absl::StatusOr<v1::Session> Revert(const sessions::Parts& parts, const v1::RevertRequest& request,
                                   std::string_view actor);

}  // namespace tollkeeper::history
