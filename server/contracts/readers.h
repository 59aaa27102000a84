// A reader for each kind of contract file. Each fails as Parse() does.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/contracts/node.h"
#include "server/contracts/parse.h"
#include "tollkeeper/v1/contract.pb.h"

namespace tollkeeper::contracts {

absl::StatusOr<Declarations> ReadManifest(const Node& document, std::string_view file);

absl::StatusOr<std::vector<v1::Contract>> ReadDbt(const Node& document, std::string_view file);

absl::StatusOr<std::vector<v1::Contract>> ReadOdcs(
    const Node& document, std::string_view file,
    const std::map<std::string, std::string>& variables);

// What a manifest calls each v1::ColumnType, by number.
inline const std::vector<std::string_view> kTypeNames = {"any",     "text", "integer",   "number",
                                                         "boolean", "date", "timestamp", "other"};

}  // namespace tollkeeper::contracts
