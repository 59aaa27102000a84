#include <algorithm>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/backends/iceberg/scan/select.h"
#include "server/backends/iceberg/scan/sql.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg {
namespace {

absl::StatusOr<std::string> TrinoType(const Field& field) {
  static const auto& types = *new std::map<std::string, std::string>{
      {"boolean", "BOOLEAN"}, {"int", "INTEGER"},
      {"long", "BIGINT"},     {"float", "REAL"},
      {"double", "DOUBLE"},   {"date", "DATE"},
      {"time", "TIME(6)"},    {"timestamp", "TIMESTAMP(6)"},
      {"string", "VARCHAR"},  {"timestamptz", "TIMESTAMP(6) WITH TIME ZONE"},
      {"uuid", "UUID"},       {"binary", "VARBINARY"},
      {"fixed", "VARBINARY"}};
  if (field.type == "decimal") return sql::TypeOf(field);
  if (const auto found = types.find(field.type); found != types.end()) return found->second;
  return Error(v1::UNSUPPORTED, absl::StrCat("a remote engine cannot be given a value for the ",
                                             field.type, " column ", Quoted(field.name)));
}

bool SameShape(const Field& a, const Field& b) {
  return a.type == b.type &&
         std::ranges::equal(a.children, b.children, [](const Field& x, const Field& y) {
           return x.id == y.id && x.name == y.name && (!x.is_nested() || SameShape(x, y));
         });
}

// Trino reads a snapshot under the schema that it was written with, but once it is published its
// readers will use the table's.
absl::StatusOr<std::string> ExpressionOf(const Field& field, const Schema& written) {
  const Field* then = FindField(written, field.id);
  if (then != nullptr && SameShape(*then, field)) return SqlName(then->name);
  if (field.is_nested() || (then == nullptr && !field.initial_default.is_null())) {
    return Error(
        v1::UNSUPPORTED,
        absl::StrCat("the column ", Quoted(field.name), " changed after the last commit,",
                     " so a remote engine would not read the snapshot as its readers will"));
  }
  ABSL_ASSIGN_OR_RETURN(const std::string type, TrinoType(field));
  return absl::StrCat("CAST(", then ? SqlName(then->name) : "NULL", " AS ", type, ")");
}

}  // namespace

absl::StatusOr<std::string> SelectRemote(std::string_view catalog, const Table& table,
                                         const Schema& schema, int64_t snapshot,
                                         std::optional<int64_t> base, const Filter& filter) {
  const Snapshot* found = table.FindSnapshot(snapshot);
  if (found == nullptr) {
    return Error(v1::NOT_FOUND, absl::StrCat("snapshot ", snapshot, " has expired"));
  }
  ABSL_ASSIGN_OR_RETURN(const Schema written,
                        table.FindSchema(found->schema_id.value_or(table.schema_id)));
  std::vector<std::string> columns;
  for (const Field& field : schema) {
    ABSL_ASSIGN_OR_RETURN(const std::string expression, ExpressionOf(field, written));
    columns.push_back(absl::StrCat(expression, " AS ", SqlName(field.name)));
  }

  const std::string from =
      absl::StrCat(" FROM ", catalog.empty() ? "" : SqlName(catalog) + ".",
                   SqlName(table.name.space), ".", SqlName(table.name.name), " FOR VERSION AS OF ");
  std::vector<std::string> conditions;
  if (base) {
    conditions.push_back(absl::StrCat(R"("$path" NOT IN (SELECT "$path")", from, *base, ")"));
  }
  for (const Condition& condition : filter) {
    ABSL_ASSIGN_OR_RETURN(const std::string column, ExpressionOf(condition.column, written));
    ABSL_ASSIGN_OR_RETURN(const std::string type, TrinoType(condition.column));
    // Trino's timestamps have a space where ISO 8601 has a T.
    const std::string value = type.starts_with("TIMESTAMP")
                                  ? absl::StrReplaceAll(condition.value, {{"T", " "}})
                                  : condition.value;
    conditions.push_back(absl::StrCat(column, " = CAST(", SqlString(value), " AS ", type, ")"));
  }
  return absl::StrCat("SELECT ", absl::StrJoin(columns, ", "), from, snapshot,
                      conditions.empty() ? "" : " WHERE ", absl::StrJoin(conditions, " AND "));
}

}  // namespace tollkeeper::backends::iceberg
