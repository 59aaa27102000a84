// Reads DuckDB's own parse of a caller's SQL.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "server/audit/want.h"

namespace tollkeeper::audit {

// `tree` comes from json_serialize_sql(). INVALID_SQL unless it is one SELECT that calls only
// harmless table functions. Otherwise, what its comparisons and functions ask of each column.
absl::StatusOr<Usage> Inspect(std::string_view tree);

}  // namespace tollkeeper::audit
