#include "server/backends/postgres/table.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::postgres {
namespace {

// In the "C" collation, lower() changes ASCII letters alone.
constexpr char kFindTable[] = R"(
    SELECT c.oid, n.nspname, c.relname, format('%I.%I', n.nspname, c.relname),
           c.relkind IN ('r', 'p'), c.relispartition
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE lower(n.nspname::text COLLATE "C") = lower($1::text COLLATE "C")
      AND lower(c.relname::text COLLATE "C") = lower($2::text COLLATE "C")
      AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
    ORDER BY 4)";

constexpr char kListColumns[] = R"(
    SELECT attname, format_type(atttypid, atttypmod) || ' ' || attcollation,
           format_type(atttypid, -1), attgenerated <> '',
           CASE WHEN attidentity <> '' THEN pg_get_serial_sequence($2, attname) END
    FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum)";

// Foreign keys with ON DELETE CASCADE, SET NULL or SET DEFAULT, on the table or a partition of it.
constexpr char kFindCascade[] = R"(
    WITH tree AS (SELECT $1::oid AS relid UNION SELECT relid FROM pg_partition_tree($1::oid))
    SELECT format('%I on %s', conname, conrelid::regclass) FROM pg_constraint
    WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND confrelid IN (TABLE tree))";

const Column* FindColumn(const std::vector<Column>& columns, std::string_view key) {
  auto found = std::ranges::find(columns, key, &Column::name);
  if (found == columns.end()) {
    found = std::ranges::find_if(
        columns, [&](const Column& column) { return absl::EqualsIgnoreCase(column.name, key); });
  }
  return found == columns.end() ? nullptr : &*found;
}

std::string ListOf(const std::vector<Column>& columns, bool with_generated) {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (with_generated || !column.generated) names.push_back(SqlName(column.name));
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace

absl::StatusOr<Table> Table::Find(Transaction& sql, std::string_view schema,
                                  std::string_view name) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Row> found,
                        sql.Query(kFindTable, {std::string(schema), std::string(name)}));
  if (found.empty()) {
    return Error(v1::NOT_FOUND, absl::StrCat("the database has no table ", schema, ".", name),
                 "create it first; a postgres backend fills tables, and defines none");
  }
  const Row& row = found.front();
  if (found.size() > 1) {
    return Error(v1::INVALID_NAME,
                 absl::StrCat(row[3], " and ", found[1][3], " differ only in letter case"));
  }
  if (row[4] != "t")
    return Error(v1::UNSUPPORTED, absl::StrCat(row[3], " is not an ordinary table"));
  // A second name for the same rows would have no contract, and its own signals.
  if (row[5] == "t") {
    return Error(v1::UNSUPPORTED, absl::StrCat(row[3], " is a partition of another table"),
                 "publish that table, in the mode replace-context");
  }

  Table table{row[0], row[1], row[2], row[3]};
  ABSL_ASSIGN_OR_RETURN(const std::vector<Row> columns,
                        sql.Query(kListColumns, {table.oid, table.sql_name}));
  for (const Row& column : columns) {
    table.columns.push_back({column[0], column[1], column[2], column[3] == "t", column[4]});
  }
  return table;
}

std::string Table::AllColumns() const { return ListOf(columns, /*with_generated=*/true); }

std::string Table::WritableColumns() const { return ListOf(columns, /*with_generated=*/false); }

std::string Table::Shape() const {
  std::vector<std::string> parts;
  parts.reserve(columns.size());
  for (const Column& column : columns) {
    parts.push_back(absl::StrCat(SqlName(column.name), column.type, column.generated ? "=" : ""));
  }
  std::ranges::sort(parts);
  return absl::StrJoin(parts, ",");
}

absl::StatusOr<Match> Table::MatchOf(Transaction& sql, const Context& context) const {
  Match match;
  std::vector<std::string> terms;
  for (const auto& [key, value] : Sorted(context)) {
    const Column* column = FindColumn(columns, key);
    if (column == nullptr) {
      match.other_keys.push_back(key);
      continue;
    }
    // The server's own spelling means the same in the audit's time zone and date style.
    const absl::StatusOr<std::string> spelled =
        sql.Value(absl::StrCat("SELECT $1::", column->plain_type), {value});
    // The cast would drop a time of day, and each hour would then replace the whole day.
    const bool cut = spelled.ok() && column->plain_type == "date" && value.size() > spelled->size();
    if (cut || ReasonOf(spelled.status()) == v1::INVALID_DATA) {
      return Error(v1::INVALID_NAME,
                   absl::StrCat("the context value ", Quoted(value), " does not fit the column ",
                                Quoted(column->name), ", which is ", column->plain_type));
    }
    ABSL_RETURN_IF_ERROR(spelled.status());
    terms.push_back(absl::StrCat(SqlName(column->name), " = ", Literal(*spelled)));
  }
  if (!terms.empty()) match.condition = absl::StrJoin(terms, " AND ");
  return match;
}

absl::StatusOr<std::string> Table::Fingerprint(Transaction& sql, std::string_view condition) const {
  // Every version of a row carries the id of the transaction that wrote it, which freezing keeps.
  return sql.Value(absl::StrCat(
      "SELECT count(*) || ':' || coalesce(sum(hashint8extended(xmin::text::bigint, 0)), 0) FROM ",
      sql_name, " WHERE ", condition));
}

absl::Status Table::CheckPrivileges(Transaction& sql) const {
  // An append needs DELETE too, since INSERT alone does not allow the lock.
  ABSL_ASSIGN_OR_RETURN(const std::string role, sql.Value(R"(
      SELECT quote_ident(current_user) FROM unnest('{SELECT,INSERT,DELETE}'::text[]) AS privilege
      WHERE NOT has_table_privilege($1::oid, privilege))",
                                                          {oid}));
  if (role.empty()) return absl::OkStatus();
  return Error(v1::UNSUPPORTED, absl::StrCat("the role ", role, " may not publish to ", sql_name),
               absl::StrCat("GRANT SELECT, INSERT, DELETE ON ", sql_name, " TO ", role));
}

absl::Status Table::CheckDeletesStayInside(Transaction& sql) const {
  ABSL_ASSIGN_OR_RETURN(const std::string key, sql.Value(kFindCascade, {oid}));
  if (key.empty()) return absl::OkStatus();
  return Error(v1::UNSUPPORTED,
               absl::StrCat("replacing rows of ", sql_name,
                            " would change other rows, through the foreign key ", key),
               "make it ON DELETE NO ACTION, or append");
}

}  // namespace tollkeeper::backends::postgres
