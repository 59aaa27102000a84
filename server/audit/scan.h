// The one query in which checks count their violations together.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/compile.h"
#include "server/audit/duckdb/database.h"
#include "server/audit/finding.h"
#include "server/audit/key_hashes.h"

namespace tollkeeper::audit {

inline constexpr int kSampleRows = 5;

// A check on its way to a finding.
struct Task {
  // Once it is an error, the check is done.
  absl::Status status;
  Plan plan;
  Finding finding;
  // The first violations, if the table has positions.
  std::vector<int64_t> positions;
  // Set if the scan hashed the plan's keys, and the ties were few enough.
  std::optional<Ties> ties;
};

// Splits the tasks that have no error into groups that can share a query. There is at least one.
std::vector<std::vector<Task*>> Fuse(std::span<Task> tasks);

// Runs a group, and returns the table's row count. `embedded` is as for Evaluate().
absl::StatusOr<int64_t> Scan(std::span<Task* const> group, Table& table, DuckDb* embedded,
                             const Workspace& workspace);

// DuckDB's hash of the plan's keys, and the row's position, as the arguments of a HashFunction.
std::string HashArguments(const Plan& plan, const Table& table);

}  // namespace tollkeeper::audit
