#pragma once

#include "server/archive/archive.h"
#include "tollkeeper/v1/history_service.pb.h"

namespace tollkeeper::archive {

// As the VerifyArchive call. A copy that is being written meanwhile shows as incomplete.
absl::StatusOr<v1::VerifyArchiveResponse> Verify(Archive& archive,
                                                 const v1::VerifyArchiveRequest& request);

}  // namespace tollkeeper::archive
