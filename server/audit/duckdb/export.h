// Rows as a Parquet file. They rest in a temporary table first, which spills to disk. So the bytes
// do not depend on the batches that the rows came in, and a column's type is chosen knowing every
// value.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/audit/duckdb/database.h"

namespace tollkeeper::audit {

struct ExportedColumn {
  // Stands for a decimal with as many places as its values have.
  static constexpr std::string_view kAnyDecimal = "DECIMAL";

  std::string name;
  // DuckDB's name for the type to convert to, or empty for none. If any value has no twin in that
  // type, the column becomes text. A BLOB comes as "\x" and hexadecimal digits.
  std::string type;
};

// The rows of a SELECT in `database`.
absl::Status ExportSelect(DuckDb& database, const std::string& select,
                          const std::filesystem::path& file);

// Rows that another engine gives as text.
class TextExport {
 public:
  // INVALID_SQL if there is no column, or two have one name.
  static absl::StatusOr<std::unique_ptr<TextExport>> Open(std::vector<ExportedColumn> columns,
                                                          const Workspace& workspace);

  absl::Status Add(std::span<const std::optional<std::string_view>> row);
  absl::Status Finish(const std::filesystem::path& file);

 private:
  TextExport() = default;
  absl::Status Flush();
  absl::Status Failure() const;

  std::vector<ExportedColumn> columns_;
  std::unique_ptr<DuckDb> database_;
  Owned<duckdb_appender, DestroyAppender> appender_;
  size_t unflushed_bytes_ = 0;
};

}  // namespace tollkeeper::audit
