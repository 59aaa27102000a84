// Looking sessions and their audits up.
#pragma once

#include "server/store/store.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::sessions {

absl::StatusOr<v1::Session> Get(store::Store& store, const v1::GetSessionRequest& request);

absl::StatusOr<v1::ListSessionsResponse> List(store::Store& store,
                                              const v1::ListSessionsRequest& request);

absl::StatusOr<v1::ListAuditsResponse> ListAudits(store::Store& store,
                                                  const v1::ListAuditsRequest& request);

}  // namespace tollkeeper::sessions
