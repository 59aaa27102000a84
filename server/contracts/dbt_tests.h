// dbt's generic data tests, as checks that count what dbt counts.
#pragma once

#include <optional>
#include <string>

#include "server/contracts/field.h"
#include "server/contracts/rules.h"

namespace tollkeeper::contracts::dbt {

// What dbt pastes into a test's SQL for a column. The `name` is empty if that is an expression.
ColumnName ColumnOf(const Field& name, bool quote = false);

// As ColumnOf(), with a fault for an expression.
ColumnName PlainColumnOf(const Field& name, bool quote = false);

// The table that `ref('orders')` or `source('shop', 'orders')` means.
std::string TableOf(const Field& target);

// Imports one entry of `data_tests`. `column` is the entry of `columns` that it stands on, if any.
void ImportTest(const Field& entry, const std::optional<Field>& column, v1::Contract& contract);

}  // namespace tollkeeper::contracts::dbt
