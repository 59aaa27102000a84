// Reads contract files. docs/contracts.md is the reference for all three kinds.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tollkeeper/v1/contract.pb.h"
#include "tollkeeper/v1/history.pb.h"

namespace tollkeeper::contracts {

// What a file declares, in its order.
struct Declarations {
  // One for each table. An imported rule that cannot run is listed in `unsupported`.
  std::vector<v1::Contract> contracts;
  // Only a manifest has these, and it may then have no contract.
  std::vector<v1::Read> reads;
};

// Reads a tollkeeper.toml, a dbt schema.yml or an Open Data Contract Standard 3.x file.
// `file_name` is only for messages, and `variables` are for `${NAME}` in ODCS.
//
// INVALID_CONTRACT or LIMIT_EXCEEDED, naming the file and line.
absl::StatusOr<Declarations> Parse(std::string_view content, std::string_view file_name,
                                   const std::map<std::string, std::string>& variables);

}  // namespace tollkeeper::contracts
