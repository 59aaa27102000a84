// Lineage, for the commands that take a SQL file.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/cli/invocation.h"
#include "tollkeeper/v1/lineage_service.pb.h"

namespace tollkeeper::cli {

// Reads the file as the flags of SqlOptions say, and prints the warnings.
absl::StatusOr<v1::ExtractLineageResponse> LineageOf(Invocation& in, const std::string& file);

}  // namespace tollkeeper::cli
