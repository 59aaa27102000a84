// Finds the table's columns in data files that were written under other schemas.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/format/parquet.h"
#include "server/backends/iceberg/format/schema.h"
#include "server/backends/iceberg/scan/planner.h"

namespace tollkeeper::backends::iceberg {

// A DuckDB select list that gives `schema`'s columns, by position, from a scan of `files`, in that
// order, whose columns are called c0, c1 and so on. The files all have `columns`, and have identity
// partitions on the same fields. `name_mapping` is the table's, or null.
//
// A field comes from the column with its id, else from the file's partition, else from the column
// that the mapping names, else from its default. UNSUPPORTED if that would take a guess.
absl::StatusOr<std::string> Project(const Schema& schema, const Json& name_mapping,
                                    const std::vector<parquet::Column>& columns,
                                    const Files& files);

}  // namespace tollkeeper::backends::iceberg
