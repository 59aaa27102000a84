// Runs checks on an open table, in as few passes as they allow.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/compile.h"
#include "server/audit/duckdb/database.h"
#include "server/audit/finding.h"

namespace tollkeeper::audit {

struct Evaluation {
  int64_t rows = 0;
  // One for each check: an error that IsCheckError(), or NOT_FOUND if it needs a published version
  // and there is none.
  std::vector<absl::StatusOr<Finding>> findings;
};

// `embedded` is the tables' connection if that is the embedded database, else null. An error that
// IsCheckError() concerns the whole table. Other tables that prove unreadable become errors.
absl::StatusOr<Evaluation> Evaluate(std::span<const v1::Check* const> checks, Tables& tables,
                                    DuckDb* embedded, const Workspace& workspace);

}  // namespace tollkeeper::audit
