// What an administrator does to a whole table. The contracts are in admin_service.proto.
#pragma once

#include "server/sessions/parts.h"
#include "tollkeeper/v1/admin_service.pb.h"

namespace tollkeeper::sessions {

absl::StatusOr<v1::MoveTableResponse> MoveTable(const Parts& parts,
                                                const v1::MoveTableRequest& request,
                                                std::string_view actor);

absl::StatusOr<v1::RetireTableResponse> RetireTable(store::Store& store,
                                                    const v1::RetireTableRequest& request,
                                                    std::string_view actor);

}  // namespace tollkeeper::sessions
