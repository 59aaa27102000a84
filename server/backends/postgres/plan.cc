#include "server/backends/postgres/plan.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "server/core/error.h"

namespace tollkeeper::backends::postgres {
namespace {

class TableSource : public Source {
 public:
  absl::StatusOr<Rows> Open(v1::Scope scope, std::string_view engine) override {
    const WarehouseRows& found = rows.at(Resolve(scope));
    if (!engine.empty() && engine != found.connection) {
      return Error(v1::INVALID_ARGUMENT,
                   absl::StrCat("this table is audited on the connection ",
                                Quoted(found.connection), ", not on ", Quoted(engine)));
    }
    return found;
  }

  v1::Scope Resolve(v1::Scope scope) const override {
    return rows.contains(scope) ? scope : aliases.at(scope);
  }

  std::vector<std::string> Notes() const override {
    if (other_keys.empty()) return {};
    return {absl::StrCat("the context's scope ignores the keys that are no columns: ",
                         absl::StrJoin(other_keys, ", "))};
  }

  std::map<v1::Scope, WarehouseRows> rows;
  // For each scope that `rows` lacks, the one with the same rows.
  std::map<v1::Scope, v1::Scope> aliases;
  std::vector<std::string> other_keys;
};

}  // namespace

absl::Status Plan::CheckRowsMatch(Transaction& sql, const Table& sealed) const {
  if (mode != v1::WRITE_MODE_REPLACE_CONTEXT) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string strays,
                        sql.Value(absl::Substitute("SELECT count(*) FROM $0 WHERE ($1) IS NOT TRUE",
                                                   sealed.sql_name, match.condition)));
  if (strays == "0") return absl::OkStatus();
  return Error(v1::INVALID_DATA,
               absl::StrCat(strays, " of the written rows do not have ", match.condition),
               "in the mode replace-context, every row must belong to the context");
}

std::unique_ptr<Source> Plan::SourceOf(const Table& sealed, const std::string& connection) const {
  const WarehouseRows written{connection, {sealed.schema, sealed.name}};
  const std::string columns = sealed.AllColumns();
  // The table as the publish would leave it.
  std::string whole = absl::StrCat("SELECT ", columns, " FROM ", sealed.sql_name);
  auto source = std::make_unique<TableSource>();
  source->other_keys = match.other_keys;

  if (mode == v1::WRITE_MODE_REPLACE) {
    source->rows[v1::SCOPE_TARGET] = written;
    source->aliases[v1::SCOPE_WRITTEN] = v1::SCOPE_TARGET;
  } else {
    absl::StrAppend(&whole, " UNION ALL SELECT ", columns, " FROM ", target.sql_name);
    if (mode == v1::WRITE_MODE_REPLACE_CONTEXT) {
      absl::StrAppend(&whole, " WHERE (", match.condition, ") IS NOT TRUE");
    }
    source->rows[v1::SCOPE_TARGET] = {.connection = connection, .select = whole};
    source->rows[v1::SCOPE_WRITTEN] = written;
  }

  if (mode == v1::WRITE_MODE_REPLACE_CONTEXT) {
    source->aliases[v1::SCOPE_CONTEXT] = v1::SCOPE_WRITTEN;
  } else if (match.is_everything()) {
    source->aliases[v1::SCOPE_CONTEXT] = v1::SCOPE_TARGET;
  } else {
    source->rows[v1::SCOPE_CONTEXT] = {
        .connection = connection,
        .select = absl::StrCat("SELECT * FROM (", whole, ") AS whole WHERE ", match.condition)};
  }
  return source;
}

// The insert asks for the count of the deleted rows, so that the delete runs first.
std::string Plan::Step(const Table& sealed, size_t number) const {
  const std::string insert =
      absl::Substitute("added_$0 AS (INSERT INTO $1 ($2) OVERRIDING SYSTEM VALUE SELECT $2 FROM $3",
                       number, target.sql_name, target.WritableColumns(), sealed.sql_name);
  if (mode == v1::WRITE_MODE_APPEND) return insert + ")";
  return absl::Substitute(
      "deleted_$0 AS (DELETE FROM $1 WHERE $2 RETURNING 1),"
      " $3 WHERE (SELECT count(*) FROM deleted_$0) >= 0)",
      number, target.sql_name, Replaced(), insert);
}

}  // namespace tollkeeper::backends::postgres
