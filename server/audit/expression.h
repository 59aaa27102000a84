// Typed expressions as SQL.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/audit/table.h"
#include "tollkeeper/v1/checks.pb.h"

namespace tollkeeper::audit {

using ColumnReader = absl::FunctionRef<absl::StatusOr<Operand>(std::string_view name, Want want)>;

// `condition` has passed Validate().
absl::StatusOr<std::string> ConditionSql(const v1::Expression& condition, const Dialect& dialect,
                                         ColumnReader read);

// For people: "amount > 0".
std::string Spelling(const v1::Expression& expression);

}  // namespace tollkeeper::audit
