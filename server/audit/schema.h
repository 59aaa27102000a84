// The schema check, which reads no rows of its own.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/audit/compile.h"
#include "server/audit/finding.h"

namespace tollkeeper::audit {

// NOT_FOUND if all that it asks is a comparison with a published version, and there is none.
absl::StatusOr<Finding> CheckSchema(const v1::Check::Schema& schema, const Tables& tables);

// From the columns alone, and without `no_breaking_change`.
absl::StatusOr<Finding> CheckSchema(const v1::Check::Schema& schema,
                                    const std::vector<Field>& fields);

}  // namespace tollkeeper::audit
