#include "server/audit/sql_table.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/duckdb/database.h"
#include "server/audit/literals.h"
#include "server/core/error.h"

namespace tollkeeper::audit {

absl::Status SqlTable::Mismatch(size_t column, Want want) {
  return Error(v1::INVALID_DATA,
               absl::StrCat("column ", Quoted(NameOf(fields_[column])), " has the type ",
                            TypeName(fields_[column].type), ", but the check needs ",
                            want == Want::kNumber ? "numbers"
                            : want == Want::kTime ? "dates"
                                                  : "booleans"));
}

absl::StatusOr<Operand> SqlTable::Read(size_t column, Want want) {
  const Dialect& dialect = connection_.dialect();
  const Field& field = fields_[column];
  if (absl::StartsWithIgnoreCase(field.path[0], kPrivatePrefix)) {
    return Error(v1::UNSUPPORTED,
                 absl::StrCat("the column name ", Quoted(field.path[0]), " is reserved"));
  }
  const std::string sql = absl::StrJoin(field.path, ".", [&](std::string* out, const auto& name) {
    out->append(dialect.Name(name));
  });
  // Types such as UUID and enumerations count as text, and take text functions only once cast.
  if (want == Want::kText) return Operand{dialect.AsText(sql), v1::COLUMN_TYPE_TEXT};
  if (Serves(field.type, want)) return Operand{sql, field.type, field.floating};
  if (want == Want::kTime && field.type == v1::COLUMN_TYPE_TEXT) {
    return Operand{dialect.AsTimestamp(sql), v1::COLUMN_TYPE_TIMESTAMP};
  }
  return Mismatch(column, want);
}

absl::StatusOr<Aliases> SqlTable::Expose(const Usage& usage) {
  for (const auto& [name, want] : usage.columns) {
    const absl::Status found = FindColumn(fields_, name).status();
    if (ReasonOf(found) == v1::INVALID_DATA) return found;
    // DuckDB would round the text '5.4' to compare it with 5.
    if (want != Want::kNumber) continue;
    std::vector<size_t> meant;
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (absl::EqualsIgnoreCase(fields_[i].path.back(), name)) meant.push_back(i);
    }
    if (meant.size() == 1 && fields_[meant[0]].type == v1::COLUMN_TYPE_TEXT) {
      return Mismatch(meant[0], want);
    }
  }
  return Aliases{};
}

absl::StatusOr<std::string> SqlTable::Select(const Usage& usage) {
  ABSL_RETURN_IF_ERROR(Expose(usage).status());
  return select_;
}

absl::StatusOr<std::vector<Sample>> SqlTable::FetchFrom(std::string_view select,
                                                        std::span<const size_t> columns) {
  std::string sql = absl::StrCat("SELECT ", Position());
  for (const size_t column : columns) {
    ABSL_ASSIGN_OR_RETURN(const Operand text, Read(column, Want::kText));
    absl::StrAppend(&sql, ", ", text.sql);
  }
  ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> rows,
                        connection_.Query(absl::StrCat(sql, " FROM (", select, ") t ORDER BY 1")));
  std::vector<Sample> samples;
  for (const TextRow& row : rows) {
    Sample& sample = samples.emplace_back();
    if (int64_t position = 0; absl::SimpleAtoi(row[0].value_or(""), &position)) {
      sample.set_line(position);
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      AddCell(sample, NameOf(fields_[columns[i]]), row[i + 1]);
    }
  }
  return samples;
}

absl::StatusOr<std::unique_ptr<Table>> OpenSelect(Connection& connection,
                                                  const std::string& select) {
  ABSL_ASSIGN_OR_RETURN(std::vector<Field> fields, connection.Describe(select));
  return std::make_unique<SqlTable>(connection, select, std::move(fields));
}

absl::StatusOr<std::unique_ptr<Table>> OpenWarehouse(Connection& connection,
                                                     const WarehouseRows& rows) {
  std::string from = absl::StrCat("(", rows.select, ") t");
  if (rows.select.empty()) {
    ABSL_ASSIGN_OR_RETURN(from, connection.TableName(rows.table));
  }
  std::string select = absl::StrCat("SELECT * FROM ", from);
  ABSL_ASSIGN_OR_RETURN(std::vector<Field> fields, connection.Describe(select));

  SqlTable whole(connection, select, fields);
  std::vector<std::string> conditions;
  std::vector<std::string> notes;
  for (const auto& [key, text] : Sorted(rows.filter)) {
    const absl::StatusOr<size_t> column = FindColumn(fields, key);
    if (ReasonOf(column.status()) == v1::INVALID_SQL) {
      notes.push_back(absl::StrCat("the context's key ", Quoted(key),
                                   " is no column, so it does not narrow the rows checked"));
      continue;
    }
    ABSL_RETURN_IF_ERROR(column.status());
    // In the column's own type, the engine can use its indexes and partitions.
    const v1::Value value = ValueAs(text, fields[*column].type);
    ABSL_ASSIGN_OR_RETURN(const Operand operand,
                          whole.Read(*column, value.has_text() ? Want::kText : Want::kAny));
    if (value.has_text() && WantOf(fields[*column].type) > Want::kText) {
      return Error(v1::INVALID_DATA,
                   absl::StrCat("the context's ", Quoted(key), " is ", Quoted(text),
                                ", but that column has the type ", TypeName(fields[*column].type)));
    }
    conditions.push_back(absl::StrCat(operand.sql, " = ", connection.dialect().Literal(value)));
  }
  if (!conditions.empty()) absl::StrAppend(&select, " WHERE ", absl::StrJoin(conditions, " AND "));
  auto table = std::make_unique<SqlTable>(connection, select, std::move(fields));
  for (std::string& note : notes) table->AddNote(std::move(note));
  return table;
}

}  // namespace tollkeeper::audit
