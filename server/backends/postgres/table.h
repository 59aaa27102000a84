// A table as PostgreSQL's catalog describes it, and the SQL that follows from that.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/postgres/database.h"
#include "server/core/names.h"

namespace tollkeeper::backends::postgres {

struct Column {
  std::string name;
  // With its length or precision, and its collation.
  std::string type;
  // Without them, so that a cast cuts and rounds nothing.
  std::string plain_type;
  bool generated = false;
  // The sequence of an identity column.
  std::string sequence;
};

// The rows of a context.
struct Match {
  // "true" if no key is a column.
  std::string condition = "true";
  // The keys that are no columns.
  std::vector<std::string> other_keys;

  bool is_everything() const { return condition == "true"; }
};

struct Table {
  // Letter case is ignored, as in all of the daemon's names. NOT_FOUND if there is no such table,
  // and UNSUPPORTED if it is a view or the like.
  static absl::StatusOr<Table> Find(Transaction& sql, std::string_view schema,
                                    std::string_view name);

  // Its columns, as a list for SQL.
  std::string AllColumns() const;
  std::string WritableColumns() const;

  // Equal for tables between which rows move unchanged.
  std::string Shape() const;

  // INVALID_NAME if a value does not fit its column's type.
  absl::StatusOr<Match> MatchOf(Transaction& sql, const Context& context) const;

  // Changes whenever a row that meets `condition` is added, changed or removed, by anyone. It reads
  // those rows.
  absl::StatusOr<std::string> Fingerprint(Transaction& sql, std::string_view condition) const;

  // Refuses a table that the role could not publish to, before a writer spends time on it.
  absl::Status CheckPrivileges(Transaction& sql) const;

  // Refuses a table whose rows cannot be deleted without changing another table.
  absl::Status CheckDeletesStayInside(Transaction& sql) const;

  std::string oid;
  std::string schema;
  std::string name;
  // Both, quoted only where they must be.
  std::string sql_name;
  std::vector<Column> columns;
};

}  // namespace tollkeeper::backends::postgres
