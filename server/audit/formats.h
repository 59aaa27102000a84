// Opens local files as tables of an embedded database. Bad files give INVALID_DATA.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/duckdb/database.h"
#include "server/audit/table.h"

namespace tollkeeper::audit {

using Paths = std::vector<std::filesystem::path>;

// The database must be allowed to read the files, except for CSV, which it never sees.
absl::StatusOr<std::unique_ptr<Table>> OpenCsv(DuckDb& database, const Paths& files,
                                               const v1::ReadOptions& options,
                                               const Workspace& workspace);
absl::StatusOr<std::unique_ptr<Table>> OpenParquet(DuckDb& database, const Paths& files,
                                                   const Workspace& workspace);
absl::StatusOr<std::unique_ptr<Table>> OpenJsonLines(DuckDb& database, const Paths& files,
                                                     const Workspace& workspace);

// An SQL list that names exactly these files. DuckDB takes every path for a pattern, so one that
// could be mistaken is named through a link in the scratch folder.
absl::StatusOr<std::string> PathList(DuckDb& database, const Paths& files,
                                     const Workspace& workspace);

}  // namespace tollkeeper::audit
