// Where an audit finds its rows. Backends describe them, and the audit reads them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "server/core/names.h"
#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper {

// Local files that together hold one table: one file, or a folder's parts in order.
struct FileRows {
  std::vector<std::filesystem::path> files;
  v1::Format format = v1::FORMAT_CSV;
  // Held while the files are in use, such as a cache's pins.
  std::shared_ptr<void> hold;
};

// A SELECT for the embedded DuckDB, which may read `files` and nothing else.
struct EmbeddedRows {
  std::string select;
  std::vector<std::filesystem::path> files;
  // Held while the files are in use, such as a cache's pins.
  std::shared_ptr<void> hold;
};

// Rows behind one of the SQL connections in the settings.
struct WarehouseRows {
  std::string connection;
  // The table's name, part by part and unquoted, if `select` is empty. As in SQL, letter case does
  // not matter.
  std::vector<std::string> table;
  // Only the rows whose columns match these entries. Keys that are no columns are ignored, with a
  // note in the report.
  Context filter;
  // Otherwise, a SELECT in the connection's dialect.
  std::string select;
};

using Rows = std::variant<FileRows, EmbeddedRows, WarehouseRows>;

// What metadata proves without reading a row. Leave out whatever is not certain.
struct Statistics {
  std::optional<int64_t> row_count;
  // Exact counts, by column name.
  std::map<std::string, int64_t> null_counts;
  // All of the columns, or none.
  std::vector<v1::Column> columns;
};

// One version of a table. Used by one thread at a time.
class Source {
 public:
  virtual ~Source() = default;

  // The scope that serves for `scope`. Scopes that are the same rows must give the same answer, so
  // that the audit reads them once. Neither is ever SCOPE_UNSPECIFIED.
  virtual v1::Scope Resolve(v1::Scope scope) const = 0;

  // Asked first. If it answers every check of the scope, Open() is not called.
  virtual absl::StatusOr<Statistics> Measure(v1::Scope /*scope*/) { return Statistics{}; }

  // `engine` is the connection that the caller asked for, or empty.
  // UNSUPPORTED: the rows cannot be read exactly, which makes the checks OUTCOME_ERROR.
  // Any other error is not the data's fault, and fails the call.
  virtual absl::StatusOr<Rows> Open(v1::Scope scope, std::string_view engine) = 0;

  // For the report. Asked last.
  virtual std::vector<std::string> Notes() const { return {}; }
};

// A source whose scopes are all the same rows, as a file's are.
class WholeSource : public Source {
 public:
  explicit WholeSource(Rows rows) : rows_(std::move(rows)) {}

  v1::Scope Resolve(v1::Scope /*scope*/) const override { return v1::SCOPE_TARGET; }
  absl::StatusOr<Rows> Open(v1::Scope /*scope*/, std::string_view /*engine*/) override {
    return rows_;
  }

 private:
  Rows rows_;
};

}  // namespace tollkeeper
