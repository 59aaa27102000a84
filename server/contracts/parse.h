// Reads contract files. docs/contracts.md is the reference for all three kinds.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tollkeeper/v1/contract.pb.h"

namespace tollkeeper::contracts {

// One contract for each table of a tollkeeper.toml, a dbt schema.yml or an Open Data Contract
// Standard 3.x file, in the file's order. An imported rule that cannot run is listed in
// `unsupported`. `file_name` is only for messages, and `variables` are for `${NAME}` in ODCS.
//
// INVALID_CONTRACT or LIMIT_EXCEEDED, naming the file and line.
absl::StatusOr<std::vector<v1::Contract>> Parse(
    std::string_view content, std::string_view file_name,
    const std::map<std::string, std::string>& variables);

}  // namespace tollkeeper::contracts
