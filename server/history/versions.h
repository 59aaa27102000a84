// Looking through a table's publishes.
//
// The functions of this folder serve the History service, under the contracts in its proto file.
#pragma once

#include "server/archive/copies.h"
#include "server/sessions/parts.h"
#include "tollkeeper/v1/history_service.pb.h"

namespace tollkeeper::history {

absl::StatusOr<v1::ListVersionsResponse> ListVersions(store::Store& store,
                                                      const v1::ListVersionsRequest& request);

// The newest publish with this label or session, among those whose context includes `context`.
// NOT_FOUND if there is none on record.
absl::StatusOr<PublishRecord> FindPublish(store::Snapshot& snapshot, std::string_view table,
                                          const Context& context, std::string_view version);

// NOT_FOUND, for a version whose data is gone.
absl::Status NotKept(const Version& version);

// NotKept() if retention has let the version's copy go, and nothing else has kept it.
absl::Status CheckStillThere(archive::Archive& archive, const Version& version);

archive::Copy CopyOf(const Version& version);

}  // namespace tollkeeper::history
