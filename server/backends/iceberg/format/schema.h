// A table's columns.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/format/json.h"

namespace tollkeeper::backends::iceberg {

struct Field {
  bool is_nested() const { return type == "struct" || type == "list" || type == "map"; }

  int64_t id = 0;
  std::string name;
  // Without parameters: "long", "decimal", "fixed", "struct". It may be one that we do not know.
  std::string type;
  // Of a decimal.
  int precision = 0;
  int scale = 0;
  // A struct's fields, a list's element, or a map's key and value.
  std::vector<Field> children;
  // Its value in rows that were written before it was added.
  Json initial_default;
};

using Schema = std::vector<Field>;

// INVALID_DATA if `json` is not a struct type.
absl::StatusOr<Schema> ParseSchema(const Json& json);

// Null if there is none.
const Field* FindField(std::span<const Field> fields, int64_t id);

}  // namespace tollkeeper::backends::iceberg
