// Rows as checks see them: named columns behind a SQL connection.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/engine.h"
#include "server/audit/want.h"
#include "tollkeeper/v1/report.pb.h"

namespace tollkeeper::audit {

using Sample = v1::CheckResult::Sample;

// A column as SQL over Table::Scan().
struct Operand {
  std::string sql;
  v1::ColumnType type = v1::COLUMN_TYPE_UNSPECIFIED;
  bool floating = false;
};

// What a scan must offer for a caller's SQL: the SQL behind each name, with names in lower case.
using Aliases = std::map<std::string, std::string>;

// Columns are given by their index in fields(). Used by one thread at a time.
class Table {
 public:
  virtual ~Table() = default;

  virtual Connection& connection() = 0;
  virtual const std::vector<Field>& fields() const = 0;

  // INVALID_DATA if the column is not what is wanted.
  virtual absl::StatusOr<Operand> Read(size_t column, Want want) = 0;
  virtual absl::StatusOr<Aliases> Expose(const Usage& usage) = 0;

  // A SELECT with what Read() and Position() refer to, and the aliases.
  virtual std::string Scan(const Aliases& aliases) = 0;
  // A SELECT with the table's own columns and no others.
  virtual absl::StatusOr<std::string> Select(const Usage& usage) = 0;

  // The column's type, settled if the format has none.
  virtual absl::StatusOr<v1::ColumnType> TypeOf(size_t column) { return fields()[column].type; }
  virtual absl::StatusOr<bool> Holds(size_t column, v1::ColumnType type);

  // SQL for a BIGINT that grows from row to row, or empty if rows have no place.
  virtual std::string Position() const { return ""; }
  // The rows at some positions, in order.
  virtual absl::StatusOr<std::vector<Sample>> Fetch(std::span<const int64_t> positions,
                                                    std::span<const size_t> columns);

  // Each column of a sample costs a read of its own.
  virtual bool columnar() const { return false; }

  // Rows whose positions agree but for the low `shift` bits form a zone, which can be read alone.
  struct Zones {
    int shift = 63;
    size_t count = 1;
  };
  virtual Zones zones() const { return {}; }
  // As Scan(), after one that ran to its end. It may leave out the rows of other zones.
  virtual std::string ScanZones(const Aliases& aliases, const std::set<int64_t>& /*zones*/) {
    return Scan(aliases);
  }

  // A table without types guesses them from its first rows, until it is settled. Answers that rest
  // on guesses hold only if a scan has read all of Guesses() in every row, and it is not doubted.
  virtual bool settled() const { return true; }
  virtual std::vector<std::string> Guesses() const { return {}; }
  virtual bool doubted() const { return false; }
  // Works out from all rows the columns that have been asked for. SQL made before is then void.
  virtual absl::Status Settle() { return absl::OkStatus(); }

  // Why the table as a whole cannot be read, once a scan has found out.
  virtual absl::Status failure() const { return absl::OkStatus(); }
  virtual std::vector<std::string> Notes() const { return {}; }
};

// A field's dotted path.
std::string NameOf(const Field& field);

// By the exact name, else ignoring case and surrounding spaces if that leaves one match.
// INVALID_SQL if there is none, and INVALID_DATA if there are several.
absl::StatusOr<size_t> FindColumn(const std::vector<Field>& fields, std::string_view name);

// Whether a column of type `actual` serves where `wanted` is asked for.
bool Fits(v1::ColumnType actual, v1::ColumnType wanted);
// Whether a column of that type gives what is wanted as it is.
bool Serves(v1::ColumnType type, Want want);
Want WantOf(v1::ColumnType type);
// "integer"
std::string TypeName(v1::ColumnType type);

// A number in an engine's answer.
absl::StatusOr<int64_t> AsCount(const std::optional<std::string>& text);
absl::StatusOr<std::optional<double>> AsDouble(const std::optional<std::string>& text);

void AddCell(Sample& sample, std::string_view column, const std::optional<std::string>& value);

}  // namespace tollkeeper::audit
