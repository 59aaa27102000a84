// Answers the checks that see the same rows: from statistics if they can, else from the rows.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/auditor.h"
#include "server/audit/engine.h"
#include "server/audit/finding.h"

namespace tollkeeper::audit {

struct ScopeReport {
  // Unset if the rows could not be read.
  std::optional<int64_t> rows;
  std::vector<v1::Column> columns;
  std::vector<std::string> notes;
  // As in Evaluation.
  std::vector<absl::StatusOr<Finding>> findings;
};

// Errors are those of Auditor::Run().
absl::StatusOr<ScopeReport> AuditScope(const Job& job, v1::Scope scope,
                                       std::span<const v1::Check* const> checks,
                                       const EngineMap& engines, const Workspace& workspace);

// NOT_FOUND, with the names that there are.
absl::StatusOr<Engine*> FindEngine(const EngineMap& engines, std::string_view name);

}  // namespace tollkeeper::audit
