#include "server/audit/duckdb/export.h"

#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

// Its columns are named by position.
constexpr std::string_view kRestingTable = "temp.main.tk__rows";
constexpr size_t kFlushBytes = 4 << 20;
constexpr int kDecimalDigits = 38;

std::string RestingName(size_t column) { return absl::StrCat("c", column); }

// Whether DuckDB writes every value of the type exactly. It would round intervals and 128-bit
// integers, and drop a time's zone.
bool HasParquetTwin(duckdb_logical_type type) {
  switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_DECIMAL:
    case DUCKDB_TYPE_DATE:
    case DUCKDB_TYPE_TIME:
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
    case DUCKDB_TYPE_UUID:
    case DUCKDB_TYPE_ENUM:
      return true;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
      return HasParquetTwin(OwnedType(duckdb_list_type_child_type(type)).handle);
    case DUCKDB_TYPE_ARRAY:
      return HasParquetTwin(OwnedType(duckdb_array_type_child_type(type)).handle);
    case DUCKDB_TYPE_STRUCT:
      for (idx_t i = 0; i < duckdb_struct_type_child_count(type); ++i) {
        if (Taken(duckdb_struct_type_child_name(type, i)).empty() ||
            !HasParquetTwin(OwnedType(duckdb_struct_type_child_type(type, i)).handle)) {
          return false;
        }
      }
      return true;
    default:
      return false;
  }
}

absl::StatusOr<int> LargestResting(DuckDb& database, std::string_view number) {
  ABSL_ASSIGN_OR_RETURN(
      const std::vector<TextRow> rows,
      database.Query(absl::StrCat("SELECT max(", number, ") FROM ", kRestingTable, " t")));
  int largest = 0;
  return absl::SimpleAtoi(rows.at(0).at(0).value_or(""), &largest) ? largest : 0;
}

// SQL for a resting column of text as `type`, or as it is if that would change a value.
absl::StatusOr<std::string> Converted(DuckDb& database, const std::string& text, std::string type) {
  if (type.empty()) return text;
  if (type == "BLOB") return absl::StrCat("unhex(substr(", text, ", 3))");
  if (type == ExportedColumn::kAnyDecimal) {
    ABSL_ASSIGN_OR_RETURN(
        const int places,
        LargestResting(database, absl::StrCat("length(split_part(", text, ", '.', 2))")));
    if (places > kDecimalDigits) return text;
    absl::StrAppend(&type, "(", kDecimalDigits, ", ", places, ")");
  }
  // DuckDB would take "BC" for a time zone, and Parquet's day ends before 24:00.
  constexpr std::string_view kMisfit =
      "CASE WHEN $0 IS NULL THEN 0 WHEN suffix($0, ' BC') OR $0 = '24:00:00' THEN 1"
      " WHEN TRY_CAST($0 AS $1) IS NULL THEN 1 ELSE 0 END";
  ABSL_ASSIGN_OR_RETURN(const int misfit,
                        LargestResting(database, absl::Substitute(kMisfit, text, type)));
  return misfit > 0 ? text : absl::StrCat("CAST(", text, " AS ", type, ")");
}

absl::Status WriteResting(DuckDb& database, const std::vector<ExportedColumn>& columns,
                          const std::filesystem::path& file) {
  std::vector<std::string> values;
  for (size_t i = 0; i < columns.size(); ++i) {
    ABSL_ASSIGN_OR_RETURN(const std::string value,
                          Converted(database, "t." + RestingName(i), columns[i].type));
    values.push_back(absl::StrCat(value, " AS ", database.dialect().Name(columns[i].name)));
  }
  return database.Execute(absl::StrCat(
      "COPY (SELECT ", absl::StrJoin(values, ", "), " FROM ", kRestingTable, " t) TO ",
      database.dialect().Text(file.native()), " (FORMAT parquet, ROW_GROUP_SIZE_BYTES '16MB')"));
}

}  // namespace

absl::Status ExportSelect(DuckDb& database, const std::string& select,
                          const std::filesystem::path& file) {
  DuckDb::Statement statement;
  ABSL_RETURN_IF_ERROR(database.Prepare(select, statement));
  std::vector<ExportedColumn> columns;
  std::vector<std::string> values;
  for (idx_t i = 0; i < duckdb_prepared_statement_column_count(statement.handle); ++i) {
    const OwnedType type(duckdb_prepared_statement_column_logical_type(statement.handle, i));
    if (type.handle == nullptr) return Error(v1::INVALID_SQL, "the SQL has a parameter");
    const duckdb_type id = duckdb_get_type_id(type.handle);
    // Every sum of integers is one of these, and nearly all of them fit a decimal.
    const bool huge = id == DUCKDB_TYPE_HUGEINT || id == DUCKDB_TYPE_UHUGEINT;
    columns.push_back({Taken(duckdb_prepared_statement_column_name(statement.handle, i)),
                       std::string(huge ? ExportedColumn::kAnyDecimal : "")});
    const std::string value = absl::StrCat("#", i + 1);
    values.push_back(
        absl::StrCat(HasParquetTwin(type.handle) ? value : database.dialect().AsText(value), " AS ",
                     RestingName(i)));
  }
  ABSL_RETURN_IF_ERROR(
      database.Execute(absl::StrCat("CREATE TEMP TABLE ", kRestingTable, " AS SELECT ",
                                    absl::StrJoin(values, ", "), " FROM (", select, "\n)")));
  return WriteResting(database, columns, file);
}

absl::StatusOr<std::unique_ptr<TextExport>> TextExport::Open(std::vector<ExportedColumn> columns,
                                                             const Workspace& workspace) {
  if (columns.empty()) return Error(v1::INVALID_SQL, "the rows have no columns");
  std::set<std::string> names;
  std::vector<std::string> definitions;
  for (const ExportedColumn& column : columns) {
    if (!names.insert(absl::AsciiStrToLower(column.name)).second) {
      return Error(v1::INVALID_SQL,
                   absl::StrCat("more than one column is named ", Quoted(column.name)),
                   "use a query that gives each a name of its own, whatever the letter case");
    }
    definitions.push_back(RestingName(definitions.size()) + " VARCHAR");
  }
  std::unique_ptr<TextExport> self(new TextExport);
  self->columns_ = std::move(columns);
  ABSL_ASSIGN_OR_RETURN(self->database_, DuckDb::Open({}, workspace));
  ABSL_RETURN_IF_ERROR(self->database_->Execute(absl::StrCat(
      "CREATE TEMP TABLE ", kRestingTable, " (", absl::StrJoin(definitions, ", "), ")")));
  if (duckdb_appender_create_ext(self->database_->handle(), "temp", "main", "tk__rows",
                                 &self->appender_.handle) != 0) {
    return self->Failure();
  }
  return self;
}

absl::Status TextExport::Add(std::span<const std::optional<std::string_view>> row) {
  for (const std::optional<std::string_view>& value : row) {
    const duckdb_state state =
        value ? duckdb_append_varchar_length(appender_.handle, value->data(), value->size())
              : duckdb_append_null(appender_.handle);
    if (state != 0) return Failure();
    unflushed_bytes_ += sizeof(duckdb_string_t) + value.value_or("").size();
  }
  if (duckdb_appender_end_row(appender_.handle) != 0) return Failure();
  return unflushed_bytes_ < kFlushBytes ? absl::OkStatus() : Flush();
}

absl::Status TextExport::Finish(const std::filesystem::path& file) {
  ABSL_RETURN_IF_ERROR(Flush());
  return WriteResting(*database_, columns_, file);
}

absl::Status TextExport::Flush() {
  unflushed_bytes_ = 0;
  return duckdb_appender_flush(appender_.handle) == 0 ? absl::OkStatus() : Failure();
}

absl::Status TextExport::Failure() const {
  return database_->Failure(duckdb_appender_error(appender_.handle));
}

}  // namespace tollkeeper::audit
