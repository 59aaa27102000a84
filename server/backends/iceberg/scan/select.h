// A scope's rows as a SELECT, for the embedded engine or for a remote one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/scan/planner.h"
#include "server/core/source.h"

namespace tollkeeper::backends::iceberg {

// The rows of `data`, less those that `deletes` remove, that meet `filter`.
struct Plan {
  Files data;
  Files deletes;
  Filter filter;
};

// Fetches the files, and checks each against its manifest. UNSUPPORTED, naming the feature, for
// what DuckDB cannot read exactly.
absl::StatusOr<EmbeddedRows> SelectEmbedded(objects::Storage& storage, const Table& table,
                                            const Schema& schema, const Plan& plan);

// In Trino's dialect: the rows of `snapshot` that meet `filter`, in files that `base` does not
// have. `catalog` is Trino's name for the Iceberg catalog, or empty for the connection's own.
absl::StatusOr<std::string> SelectRemote(std::string_view catalog, const Table& table,
                                         const Schema& schema, int64_t snapshot,
                                         std::optional<int64_t> base, const Filter& filter);

}  // namespace tollkeeper::backends::iceberg
