// Iceberg's names, types and values in SQL. Types and values are in DuckDB's dialect.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/format/manifest.h"
#include "server/backends/iceberg/format/schema.h"

namespace tollkeeper::backends::iceberg::sql {

// UNSUPPORTED for a type that DuckDB cannot hold exactly.
absl::StatusOr<std::string> TypeOf(const Field& field);

// A partition value, of the field's type.
absl::StatusOr<std::string> Literal(const Field& field, const Scalar& value);

// The field's value in a file that does not have it.
absl::StatusOr<std::string> DefaultOf(const Field& field);

}  // namespace tollkeeper::backends::iceberg::sql
