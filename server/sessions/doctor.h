// Trying the parts that sessions rely on.
#pragma once

#include <string_view>

#include "server/sessions/parts.h"
#include "tollkeeper/v1/admin_service.pb.h"

namespace tollkeeper::sessions {

// Tries the store, the archive, the backends and the engines, all at once.
v1::DiagnoseResponse Diagnose(const Parts& parts);

// Keeps `healthy` true to the findings. `fix` is left out of one that is healthy.
void AddFinding(v1::DiagnoseResponse& response, std::string_view part, v1::Finding::Health health,
                std::string_view details, std::string_view fix = {});

}  // namespace tollkeeper::sessions
