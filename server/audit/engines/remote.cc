#include "server/audit/engines/remote.h"

#include <algorithm>
#include <initializer_list>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kMessageBytes = 600;

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

}  // namespace

absl::StatusOr<Answer> RemoteConnection::Ask(const std::string& select) {
  ABSL_RETURN_IF_ERROR(control_.Check());
  if (select.contains('\0')) return Error(v1::INVALID_SQL, "SQL cannot hold a NUL character");
  ABSL_ASSIGN_OR_RETURN(Answer answer, Run(select));
  const size_t columns =
      std::ranges::count_if(answer.fields, [](const Field& f) { return f.path.size() == 1; });
  if (std::ranges::any_of(answer.rows, [&](const TextRow& row) { return row.size() != columns; })) {
    return Failure(v1::ENGINE_UNAVAILABLE, "the rows of an answer do not match its columns");
  }
  return answer;
}

absl::StatusOr<std::vector<TextRow>> RemoteConnection::Query(const std::string& select) {
  ABSL_ASSIGN_OR_RETURN(Answer answer, Ask(select));
  return std::move(answer.rows);
}

absl::StatusOr<std::vector<Field>> RemoteConnection::Describe(const std::string& select) {
  absl::StatusOr<Answer> answer = Ask(absl::StrCat("SELECT * FROM (", select, "\n) d LIMIT 0"));
  if (answer.ok()) return std::move(answer->fields);
  // No row was read, so the fault is the SQL's.
  if (ReasonOf(answer.status()) != v1::INVALID_DATA) return answer.status();
  return Error(v1::INVALID_SQL, answer.status().message());
}

absl::StatusOr<Usage> RemoteConnection::Vet(const std::string& select) {
  if (grammar().expands_variables && select.contains("${")) {
    return Error(v1::INVALID_SQL, "the SQL cannot have ${, which the engine would expand");
  }
  return Guard(select, grammar().lexing);
}

absl::StatusOr<std::string> RemoteConnection::TableName(const std::vector<std::string>& parts) {
  return absl::StrJoin(parts, ".", [&](std::string* out, std::string part) {
    if (grammar().folding == Grammar::Folding::kLower) absl::AsciiStrToLower(&part);
    if (grammar().folding == Grammar::Folding::kUpper) absl::AsciiStrToUpper(&part);
    out->append(dialect_.Name(part));
  });
}

absl::Status RemoteConnection::Failure(v1::ErrorReason reason, std::string_view message,
                                       std::string_view hint) const {
  ABSL_RETURN_IF_ERROR(control_.Check());
  message = absl::StripLeadingAsciiWhitespace(message);
  const std::string line = Shortened(AsUtf8(message.substr(0, message.find('\n'))), kMessageBytes);
  if (reason != v1::ENGINE_UNAVAILABLE) return Error(reason, line, hint);
  return Error(reason, absl::StrCat("cannot use the connection ", Quoted(name_), ": ", line), hint);
}

v1::ErrorReason ReasonOfState(std::string_view state) {
  // No privilege, a write in a read-only transaction, and more rows than a subquery may give.
  if (IsAmong(state, {"42501", "25006", "21000"})) return v1::INVALID_SQL;
  const bool checks_fault = IsAmong(
      state.substr(0, 2), {"0A", "21", "22", "23", "25", "2F", "38", "39", "3F", "42", "54", "P0"});
  // Of its class, only this one is the server's doing: an idle transaction was ended.
  return checks_fault && state != "25P03" ? v1::INVALID_DATA : v1::ENGINE_UNAVAILABLE;
}

Field FieldOf(std::vector<std::string> path, std::string_view type) {
  const std::string name = absl::AsciiStrToLower(type.substr(0, type.find_first_of("(< ")));
  Field field{std::move(path), v1::COLUMN_TYPE_OTHER};
  if (IsAmong(name, {"tinyint", "smallint", "int", "integer", "bigint", "byte", "short", "long"})) {
    field.type = v1::COLUMN_TYPE_INTEGER;
  } else if (name == "decimal") {
    const bool whole = type.ends_with(",0)") || type.ends_with(", 0)");
    field.type = whole ? v1::COLUMN_TYPE_INTEGER : v1::COLUMN_TYPE_NUMBER;
  } else if (IsAmong(name, {"real", "float", "double"})) {
    field.type = v1::COLUMN_TYPE_NUMBER;
    field.floating = true;
  } else if (IsAmong(name, {"varchar", "char", "string", "uuid"})) {
    field.type = v1::COLUMN_TYPE_TEXT;
  } else if (name == "boolean") {
    field.type = v1::COLUMN_TYPE_BOOLEAN;
  } else if (name == "date") {
    field.type = v1::COLUMN_TYPE_DATE;
  } else if (name.starts_with("timestamp")) {
    field.type = v1::COLUMN_TYPE_TIMESTAMP;
  } else if (IsAmong(name, {"unknown", "void", "null"})) {
    field.type = v1::COLUMN_TYPE_UNSPECIFIED;
  }
  return field;
}

}  // namespace tollkeeper::audit
