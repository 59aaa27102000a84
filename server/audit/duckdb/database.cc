#include "server/audit/duckdb/database.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/audit/duckdb/export.h"
#include "server/audit/duckdb/syntax_tree.h"
#include "server/base/periodic.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

using Result = Owned<duckdb_result, duckdb_destroy_result>;

constexpr absl::Duration kWatchPause = absl::Milliseconds(25);
constexpr size_t kMessageBytes = 600;

v1::ColumnType TypeOf(duckdb_logical_type type) {
  switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN:
      return v1::COLUMN_TYPE_BOOLEAN;
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_UHUGEINT:
      return v1::COLUMN_TYPE_INTEGER;
    case DUCKDB_TYPE_DECIMAL:
      return duckdb_decimal_scale(type) == 0 ? v1::COLUMN_TYPE_INTEGER : v1::COLUMN_TYPE_NUMBER;
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DOUBLE:
      return v1::COLUMN_TYPE_NUMBER;
    case DUCKDB_TYPE_DATE:
      return v1::COLUMN_TYPE_DATE;
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
      return v1::COLUMN_TYPE_TIMESTAMP;
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_ENUM:
    case DUCKDB_TYPE_UUID:
      return v1::COLUMN_TYPE_TEXT;
    case DUCKDB_TYPE_SQLNULL:
      return v1::COLUMN_TYPE_UNSPECIFIED;
    default:
      return v1::COLUMN_TYPE_OTHER;
  }
}

void AddFields(const std::vector<std::string>& path, duckdb_logical_type type,
               std::vector<Field>& fields) {
  const duckdb_type id = duckdb_get_type_id(type);
  fields.push_back({path, TypeOf(type), id == DUCKDB_TYPE_FLOAT || id == DUCKDB_TYPE_DOUBLE});
  if (id != DUCKDB_TYPE_STRUCT) return;
  for (idx_t i = 0; i < duckdb_struct_type_child_count(type); ++i) {
    std::vector<std::string> child = path;
    child.push_back(Taken(duckdb_struct_type_child_name(type, i)));
    AddFields(child, OwnedType(duckdb_struct_type_child_type(type, i)).handle, fields);
  }
}

void AddRows(duckdb_data_chunk chunk, std::vector<TextRow>& rows) {
  for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
    TextRow& values = rows.emplace_back(duckdb_data_chunk_get_column_count(chunk));
    for (size_t column = 0; column < values.size(); ++column) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
      if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row)) continue;
      duckdb_string_t* text = static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector)) + row;
      values[column].emplace(duckdb_string_t_data(text), duckdb_string_t_length(*text));
    }
  }
}

struct AddedFunction {
  DuckDb::HashFunction call;
  std::weak_ptr<void> lifetime;
};

void CallHashFunction(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const auto& function = *static_cast<AddedFunction*>(duckdb_scalar_function_get_extra_info(info));
  if (function.lifetime.expired()) return duckdb_scalar_function_set_error(info, "its audit ended");
  const auto data = [&](idx_t i) {
    return duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, i));
  };
  function.call({static_cast<const uint64_t*>(data(0)), duckdb_data_chunk_get_size(input)},
                static_cast<const int64_t*>(data(1)),
                static_cast<bool*>(duckdb_vector_get_data(output)));
}

}  // namespace

std::string DuckDbDialect::IsOneOf(std::string_view text, std::string_view literals,
                                   int count) const {
  // DuckDB turns a short IN into ORs, which are several times slower than this.
  constexpr int kShortList = 8;
  if (count > kShortList) return Dialect::IsOneOf(text, literals, count);
  return absl::StrCat("list_contains([", literals, "], ", text, ")");
}

absl::StatusOr<std::unique_ptr<DuckDb>> DuckDb::Open(
    const std::vector<std::filesystem::path>& files, const Workspace& workspace,
    const std::filesystem::path& database) {
  std::unique_ptr<DuckDb> self(new DuckDb(workspace));
  self->files_ = files;
  self->pool_ = database.empty() ? workspace.instances : nullptr;
  ABSL_ASSIGN_OR_RETURN(
      self->instance_,
      self->pool_ == nullptr
          ? Instance::Start(workspace.resources, workspace.scratch / "spill", database)
      : self->is_fileless() ? self->pool_->TakeFileless()
                            : self->pool_->TakeNew());
  if (duckdb_connect(self->instance_->database.handle, &self->connection_.handle) != 0) {
    self->failed_ = true;
    return Error(v1::ENGINE_UNAVAILABLE, "cannot connect to DuckDB");
  }
  if (!self->instance_->confined) {
    ABSL_RETURN_IF_ERROR(self->Confine());
    self->instance_->confined = true;
  }
  self->watchdog_ = Periodically(kWatchPause, [database = self.get()] { database->Watch(); });
  return self;
}

DuckDb::~DuckDb() {
  if (pool_ == nullptr || instance_ == nullptr) return;
  watchdog_ = {};
  duckdb_disconnect(&connection_.handle);
  lifetime_.reset();
  if (!is_fileless()) {
    pool_->StartSpare();
  } else if (instance_->confined && !failed_) {
    // Some errors leave an instance unusable.
    pool_->ReturnFileless(std::move(instance_));
  }
}

absl::Status DuckDb::Confine() {
  std::string sql = "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';";
  // With no files the rows come from the CSV reader, which tells its own progress.
  if (!is_fileless()) {
    const std::string files = absl::StrJoin(files_, ", ", [&](std::string* out, const auto& file) {
      out->append(dialect_.Text(file.native()));
    });
    absl::StrAppend(&sql, "SET enable_progress_bar_print = false; SET enable_progress_bar = true;",
                    "SET allowed_directories = [", dialect_.Text(workspace_.scratch.native()),
                    "]; SET allowed_paths = [", files, "];");
  }
  sql += "SET enable_external_access = false; SET lock_configuration = true";
  Result result;
  if (duckdb_query(handle(), sql.c_str(), &result.handle) == 0) return absl::OkStatus();
  return Error(v1::INTERNAL, absl::StrCat("cannot confine DuckDB: ",
                                          AsUtf8(duckdb_result_error(&result.handle))));
}

void DuckDb::Watch() {
  // An interrupt that comes before the query starts is lost, so it is sent again and again.
  if (!workspace_.control.Check().ok()) duckdb_interrupt(handle());
  const double percentage = duckdb_query_progress(handle()).percentage;
  if (percentage > 0 && percentage < 100) workspace_.control.Advance(percentage / 100);
}

absl::Status DuckDb::Failure(const char* message) {
  failed_ = true;
  ABSL_RETURN_IF_ERROR(workspace_.control.Check());
  std::string text = message == nullptr ? "DuckDB gave no reason" : message;
  if (text.starts_with("Out of Memory Error")) {
    return Error(v1::NO_SPACE, "the audit ran out of memory, or of disk to spill to",
                 "raise audit.memory_limit, or lower audit.threads");
  }
  if (text.starts_with("IO Error") &&
      (text.contains("No space left on device") || text.contains("Disk quota exceeded"))) {
    return Error(v1::NO_SPACE, "the audit ran out of disk to spill to");
  }
  // What follows the first line quotes the generated SQL.
  text.resize(std::min(text.size(), text.find('\n')));
  for (const std::filesystem::path& file : files_) {
    absl::StrReplaceAll({{file.native(), file.filename().native()}}, &text);
  }
  const bool sql = std::ranges::any_of(
      std::initializer_list<std::string_view>{"Parser", "Binder", "Catalog", "Permission"},
      [&](std::string_view kind) { return text.starts_with(kind); });
  return Error(sql ? v1::INVALID_SQL : v1::INVALID_DATA, AsUtf8(Shortened(text, kMessageBytes)));
}

absl::Status DuckDb::Prepare(const std::string& select, Statement& statement) {
  ABSL_RETURN_IF_ERROR(workspace_.control.Check());
  if (select.contains('\0')) return Error(v1::INVALID_SQL, "SQL cannot hold a NUL character");
  if (duckdb_prepare(handle(), select.c_str(), &statement.handle) == 0) return absl::OkStatus();
  return Failure(duckdb_prepare_error(statement.handle));
}

absl::Status DuckDb::Execute(const std::string& sql) {
  Statement statement;
  ABSL_RETURN_IF_ERROR(Prepare(sql, statement));
  Result result;
  if (duckdb_execute_prepared(statement.handle, &result.handle) == 0) return absl::OkStatus();
  return Failure(duckdb_result_error(&result.handle));
}

absl::StatusOr<std::vector<TextRow>> DuckDb::Query(const std::string& select) {
  Statement statement;
  ABSL_RETURN_IF_ERROR(
      Prepare(absl::StrCat("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (", select, "\n)"), statement));
  Result result;
  if (duckdb_execute_prepared(statement.handle, &result.handle) != 0) {
    return Failure(duckdb_result_error(&result.handle));
  }
  std::vector<TextRow> rows;
  while (true) {
    const Owned<duckdb_data_chunk, duckdb_destroy_data_chunk> chunk(
        duckdb_fetch_chunk(result.handle));
    if (chunk.handle == nullptr) return rows;
    AddRows(chunk.handle, rows);
  }
}

absl::StatusOr<std::vector<Field>> DuckDb::Describe(const std::string& select) {
  Statement statement;
  ABSL_RETURN_IF_ERROR(Prepare(select, statement));
  std::vector<Field> fields;
  for (idx_t i = 0; i < duckdb_prepared_statement_column_count(statement.handle); ++i) {
    const OwnedType type(duckdb_prepared_statement_column_logical_type(statement.handle, i));
    if (type.handle == nullptr) return Error(v1::INVALID_SQL, "the SQL has a parameter");
    AddFields({Taken(duckdb_prepared_statement_column_name(statement.handle, i))}, type.handle,
              fields);
  }
  return fields;
}

absl::StatusOr<Usage> DuckDb::Vet(const std::string& select) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> tree,
                        Query(absl::StrCat("SELECT json_serialize_sql(", dialect_.Text(select),
                                           ", skip_null := true, skip_empty := true)")));
  return Inspect(tree.at(0).at(0).value_or(""));
}

absl::Status DuckDb::Export(const std::string& select, const std::filesystem::path& file) {
  return ExportSelect(*this, select, file);
}

absl::StatusOr<std::string> DuckDb::AddFunction(HashFunction function) {
  const std::string name = NewName();
  const Owned<duckdb_scalar_function, duckdb_destroy_scalar_function> owned(
      duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(owned.handle, name.c_str());
  duckdb_scalar_function_set_volatile(owned.handle);
  for (const duckdb_type type : {DUCKDB_TYPE_UBIGINT, DUCKDB_TYPE_BIGINT}) {
    duckdb_scalar_function_add_parameter(owned.handle,
                                         OwnedType(duckdb_create_logical_type(type)).handle);
  }
  duckdb_scalar_function_set_return_type(
      owned.handle, OwnedType(duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN)).handle);
  duckdb_scalar_function_set_extra_info(
      owned.handle, new AddedFunction{std::move(function), lifetime()}, &Delete<AddedFunction>);
  duckdb_scalar_function_set_function(owned.handle, &CallHashFunction);
  if (duckdb_register_scalar_function(handle(), owned.handle) == 0) return name;
  ABSL_RETURN_IF_ERROR(workspace_.control.Check());
  return Error(v1::INTERNAL, "DuckDB refuses a function");
}

std::string DuckDb::NewName() {
  return absl::StrCat(kPrivatePrefix, "function", instance_->names++);
}

}  // namespace tollkeeper::audit
