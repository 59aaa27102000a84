// Reads a Parquet file's schema, to learn which of its columns is which of the table's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tollkeeper::backends::iceberg::parquet {

struct Column {
  std::string name;
  std::optional<int64_t> field_id;
  // As Iceberg names it, without parameters or time zone; or "null" for a column of nulls; or
  // "other". Text that is not marked as such is "binary".
  std::string_view type;
  // Of a decimal.
  int64_t scale = 0;
  // A struct's fields, a list's element, or a map's key and value.
  std::vector<Column> children;
};

struct Footer {
  std::vector<Column> columns;
  // Equal only for files with the same schema.
  std::string schema_bytes;
  int64_t rows = 0;
};

// Both are safe on any input, and say INVALID_DATA if it is damaged. `bytes` is a FileMetaData.
absl::StatusOr<Footer> ParseFooter(std::string_view bytes);
absl::StatusOr<Footer> ReadFooter(const std::filesystem::path& file);

}  // namespace tollkeeper::backends::iceberg::parquet
