// Drafts a manifest from data.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/audit/auditor.h"

namespace tollkeeper::contracts {

// The text of a tollkeeper.toml for `table`, which the job's data passes. `job` has everything set
// but its checks. With its samples off, the draft quotes no value of the data.
//
// INVALID_DATA if the data cannot be read, INVALID_NAME, or an error of Auditor::Run().
absl::StatusOr<std::string> Draft(audit::Auditor& auditor, audit::Job job, std::string_view table);

}  // namespace tollkeeper::contracts
