#include "server/audit/caller_sql.h"

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tollkeeper::audit {
namespace {

// Text that parses both bare and in parentheses has balanced parentheses, leaves no string or
// comment open, and has no clause or statement after it.
absl::StatusOr<CallerSql> Vet(Connection& connection, std::string_view sql, std::string_view bare,
                              std::string_view before, std::string_view after) {
  CallerSql caller = Substitute(sql);
  ABSL_ASSIGN_OR_RETURN(caller.usage, connection.Vet(absl::StrCat(bare, caller.text)));
  caller.text = absl::StrCat("(", caller.text, "\n)");
  ABSL_RETURN_IF_ERROR(connection.Vet(absl::StrCat(before, caller.text, after)).status());
  return caller;
}

}  // namespace

CallerSql Substitute(std::string_view sql) {
  CallerSql caller;
  size_t significant = 0;
  const auto copy_through = [&](size_t opener, std::string_view closer) {
    const size_t end = sql.find(closer, opener);
    const size_t bytes = end == sql.npos ? sql.size() : end + closer.size();
    caller.text += sql.substr(0, bytes);
    sql.remove_prefix(bytes);
    return end != sql.npos;
  };
  while (!sql.empty()) {
    bool counts = true;
    if (absl::ConsumePrefix(&sql, "{table}")) {
      caller.text += kTableName;
      caller.names_table = true;
    } else if (absl::ConsumePrefix(&sql, "{published}")) {
      caller.text += kPublishedName;
      caller.names_published = true;
    } else if (sql.starts_with("--")) {
      copy_through(2, sql.substr(std::min(sql.find_first_of("\r\n"), sql.size() - 1), 1) == "\r"
                          ? "\r"
                          : "\n");
      counts = false;
    } else if (sql.starts_with("/*")) {
      counts = !copy_through(2, "*/");
    } else if (sql[0] == '\'' || sql[0] == '"' || sql[0] == '`') {
      copy_through(1, sql.substr(0, 1));
    } else {
      counts = sql[0] != ';' && !absl::ascii_isspace(sql[0]);
      copy_through(1, "");
    }
    if (counts) significant = caller.text.size();
  }
  caller.text.resize(significant);
  return caller;
}

absl::StatusOr<CallerSql> VetCondition(Connection& connection, std::string_view sql) {
  const std::string select = absl::StrCat("SELECT 1 FROM ", kTableName, " WHERE ");
  return Vet(connection, sql, select, select, "");
}

absl::StatusOr<CallerSql> VetQuery(Connection& connection, std::string_view sql) {
  return Vet(connection, sql, "", "SELECT 1 FROM ", " q");
}

}  // namespace tollkeeper::audit
