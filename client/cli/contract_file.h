// Contracts in local files. The daemon parses them, so that every client reads them alike.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/invocation.h"
#include "tollkeeper/v1/contracts_service.pb.h"

namespace tollkeeper::cli {

// A pipeline's manifest, in the current folder.
inline constexpr std::string_view kManifest = "tollkeeper.toml";

// --var.
const Options& VariableOptions();

// `what` names the file in errors.
absl::StatusOr<v1::ParseContractsResponse> ParseFile(Invocation& in, const std::string& file,
                                                     std::string_view what);

absl::StatusOr<std::vector<v1::Contract>> ReadContracts(Invocation& in, const std::string& file);

// The contract for `table` in the file of --contract; or, if `may_use_manifest`, in the manifest
// where that names the table. With `is_guess`, the name is only a file's, and a file that has one
// table gives that one. It warns of rules that cannot run.
absl::StatusOr<std::optional<v1::Contract>> LocalContract(Invocation& in, std::string_view table,
                                                          bool is_guess, bool may_use_manifest);

void WarnOfUnsupportedRules(const v1::Contract& contract);

}  // namespace tollkeeper::cli
