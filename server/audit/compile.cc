#include "server/audit/compile.h"

#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/caller_sql.h"
#include "server/audit/expression.h"
#include "server/audit/literals.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;
using v1::Check;

std::string_view SqlOf(const Check& check) {
  if (check.has_condition()) return check.condition().sql();
  return check.has_query() ? check.query().sql() : check.metric().sql();
}

std::string Joined(const std::vector<std::string>& parts, std::string_view between) {
  return absl::StrCat("(", absl::StrJoin(parts, between), ")");
}

std::string AnyNull(std::vector<std::string> values) {
  for (std::string& value : values) value += " IS NULL";
  return Joined(values, " OR ");
}

class Compiler {
 public:
  Compiler(const Check& check, const Tables& tables)
      : check_(check),
        tables_(tables),
        table_(tables.audited),
        connection_(table_.connection()),
        dialect_(connection_.dialect()) {}

  absl::StatusOr<Plan> Run() {
    ABSL_RETURN_IF_ERROR(AddCallerSql());
    ABSL_RETURN_IF_ERROR(AddKind());
    return std::move(plan_);
  }

 private:
  void Mention(size_t column) {
    if (!std::ranges::contains(plan_.columns, column)) plan_.columns.push_back(column);
  }

  absl::StatusOr<Operand> Read(std::string_view name, Want want) {
    ABSL_ASSIGN_OR_RETURN(const size_t column, FindColumn(table_.fields(), name));
    Mention(column);
    return table_.Read(column, want);
  }

  void Require(const std::string& condition, const Operand& operand, bool ignore_nulls) {
    plan_.required =
        ignore_nulls ? absl::StrCat("(", operand.sql, " IS NULL OR ", condition, ")") : condition;
  }

  // The engine's refusal, or a better account of its cause.
  absl::Status Explained(const absl::Status& status, const Usage& usage) {
    if (ReasonOf(status) != v1::INVALID_SQL) return status;
    for (const auto& [name, want] : usage.columns) {
      const absl::StatusOr<size_t> column = FindColumn(table_.fields(), name);
      if (column.ok()) {
        if (want == Want::kAny && status.message().contains("VARCHAR")) {
          ABSL_RETURN_IF_ERROR(table_.Read(*column, Want::kOrdered).status());
        }
      } else if (status.message().contains(absl::StrCat("column \"", name, "\" not found")) ||
                 status.message().contains(absl::StrCat("column \"", name, "\" was not found"))) {
        return column.status();
      }
    }
    return status;
  }

  absl::Status RequireBoolean(const std::string& condition, const Usage& usage) {
    // Without such a column, SQL takes this likely name for a function that is never NULL.
    for (const auto& [name, want] : usage.columns) {
      if (!absl::EqualsIgnoreCase(name, "user") || !plan_.query.empty()) continue;
      ABSL_RETURN_IF_ERROR(FindColumn(table_.fields(), name).status());
    }
    // WHERE refuses aggregates and windows, which would change the rows of a SELECT list.
    const auto fields =
        connection_.Describe(absl::StrCat(plan_.with, "SELECT ", condition, " AS c FROM ",
                                          From(table_.Scan(plan_.aliases)), " WHERE ", condition));
    ABSL_RETURN_IF_ERROR(Explained(fields.status(), usage));
    if (fields->size() == 1 && Fits(fields->front().type, v1::COLUMN_TYPE_BOOLEAN)) {
      return absl::OkStatus();
    }
    return Error(v1::INVALID_SQL, "the condition does not give one value that is true or false");
  }

  absl::Status AddCallerSql() {
    CallerSql where;
    CallerSql body;
    if (!check_.where().empty()) {
      ABSL_ASSIGN_OR_RETURN(where, VetCondition(connection_, check_.where()));
    }
    if (check_.has_condition()) {
      ABSL_ASSIGN_OR_RETURN(body, VetCondition(connection_, SqlOf(check_)));
    } else if (!SqlOf(check_).empty()) {
      ABSL_ASSIGN_OR_RETURN(body, VetQuery(connection_, SqlOf(check_)));
      plan_.query = body.text;
    }
    Usage usage = body.usage;
    usage.all_columns |= where.usage.all_columns;
    for (const auto& [name, want] : where.usage.columns) usage.Add(name, want);
    for (const auto& [name, want] : body.usage.columns) {
      if (const auto column = FindColumn(table_.fields(), name); column.ok()) Mention(*column);
    }
    ABSL_ASSIGN_OR_RETURN(plan_.aliases, table_.Expose(plan_.query.empty() ? usage : where.usage));
    ABSL_RETURN_IF_ERROR(DefineTables(where, body, usage));
    plan_.filter = where.text;
    if (!plan_.filter.empty()) {
      ABSL_RETURN_IF_ERROR(RequireBoolean(plan_.filter, usage));
    }
    if (check_.has_condition()) {
      ABSL_RETURN_IF_ERROR(RequireBoolean(body.text, usage));
      plan_.required = body.text;
      if (check_.condition().ignore_nulls()) {
        plan_.forbidden = absl::StrCat("(NOT ", std::exchange(plan_.required, ""), ")");
      }
    }
    if (plan_.query.empty()) return absl::OkStatus();
    const std::string select = absl::StrCat(plan_.with, "SELECT * FROM ", plan_.query, " q");
    plan_.query = absl::StrCat("(", select, ")");
    if (!where.names_published) plan_.with.clear();
    return Explained(connection_.Describe(select).status(), usage);
  }

  absl::Status DefineTables(const CallerSql& where, const CallerSql& body, const Usage& usage) {
    std::vector<std::string> definitions;
    if (where.names_published || body.names_published) {
      ABSL_ASSIGN_OR_RETURN(Table * published, tables_.others.at(kPublished));
      ABSL_ASSIGN_OR_RETURN(const std::string select, published->Select(usage));
      definitions.push_back(absl::StrCat(kPublishedName, " AS (", select, ")"));
    }
    if (where.names_table) {
      return Error(v1::INVALID_SQL, "`where` chooses the rows of {table}, so it cannot read it");
    }
    if (body.names_table) {
      ABSL_ASSIGN_OR_RETURN(std::string select, table_.Select(usage));
      if (!where.text.empty()) {
        select = absl::StrCat("SELECT * FROM ", From(select), " WHERE ", where.text);
      }
      definitions.push_back(absl::StrCat(kTableName, " AS (", select, ")"));
    }
    if (!definitions.empty())
      plan_.with = absl::StrCat("WITH ", absl::StrJoin(definitions, ", "), " ");
    return absl::OkStatus();
  }

  absl::Status AddNotNull(std::string_view column) {
    ABSL_ASSIGN_OR_RETURN(const Operand operand, Read(column, Want::kPresence));
    plan_.forbidden = AnyNull({operand.sql});
    return absl::OkStatus();
  }

  absl::Status AddKey(const Names& columns, bool ignore_nulls, bool forbid_nulls) {
    for (const std::string& column : columns) {
      ABSL_ASSIGN_OR_RETURN(const Operand operand, Read(column, Want::kKey));
      plan_.keys.push_back(operand.sql);
      plan_.key_columns.push_back(*FindColumn(table_.fields(), column));
    }
    std::vector<std::string> filters;
    if (!plan_.filter.empty()) filters.push_back(plan_.filter);
    if (ignore_nulls) filters.push_back("NOT " + AnyNull(plan_.keys));
    if (!filters.empty()) plan_.key_filter = Joined(filters, " AND ");
    if (forbid_nulls) plan_.forbidden = AnyNull(plan_.keys);
    return absl::OkStatus();
  }

  absl::Status AddAcceptedValues(const Check::AcceptedValues& accepted) {
    std::vector<v1::Value> values;
    std::set<Want> wants;
    for (const v1::Value& value : accepted.values()) {
      if (value.kind_case() == v1::Value::KIND_NOT_SET) continue;
      values.push_back(value);
      wants.insert(WantOf(value));
    }
    const bool accepts_null = std::ssize(values) < accepted.values_size();
    const bool textual = wants.size() != 1 || wants.contains(Want::kText);
    ABSL_ASSIGN_OR_RETURN(Operand operand,
                          Read(accepted.column(), textual ? Want::kKey : *wants.begin()));
    if (textual) {
      // Text stands for a value of the column's type, as it does in SQL.
      for (v1::Value& value : values) value = ValueAs(Spelling(value), operand.type);
      if (std::ranges::any_of(values, &v1::Value::has_text)) {
        ABSL_ASSIGN_OR_RETURN(operand, Read(accepted.column(), Want::kText));
        for (v1::Value& value : values) value.set_text(Spelling(value));
      }
    }
    std::vector<std::string> literals;
    literals.reserve(values.size());
    for (const v1::Value& value : values) literals.push_back(dialect_.Literal(value));
    std::string listed = "FALSE";
    if (!values.empty()) {
      listed = values[0].has_text()
                   ? dialect_.IsOneOf(operand.sql, absl::StrJoin(literals, ", "), values.size())
                   : absl::StrCat(operand.sql, " IN ", Joined(literals, ", "));
    }
    Require(listed, operand, accepted.ignore_nulls() || accepts_null);
    if (accepted.count_distinct()) plan_.distinct = operand.sql;
    return absl::OkStatus();
  }

  absl::Status AddRange(const Check::Range& range) {
    const auto refined = [](v1::Value bound) {
      for (const v1::ColumnType type : {v1::COLUMN_TYPE_NUMBER, v1::COLUMN_TYPE_DATE}) {
        if (bound.has_text()) bound = ValueAs(bound.text(), type);
      }
      return bound;
    };
    const v1::Value min = refined(range.min());
    const v1::Value max = refined(range.max());
    ABSL_ASSIGN_OR_RETURN(const Operand operand,
                          Read(range.column(), std::max(WantOf(min), WantOf(max))));
    std::vector<std::string> conditions;
    const auto compare = [&](const v1::Value& bound, std::string_view op) {
      if (bound.kind_case() == v1::Value::KIND_NOT_SET) return;
      conditions.push_back(absl::StrCat(operand.sql, op, dialect_.Literal(bound)));
    };
    compare(min, range.exclusive_min() ? " > " : " >= ");
    compare(max, range.exclusive_max() ? " < " : " <= ");
    // Engines take NaN for the greatest number or for none, so an upper bound excludes it anyway.
    if (operand.floating && max.kind_case() == v1::Value::KIND_NOT_SET) {
      conditions.push_back("NOT " + dialect_.IsNan(operand.sql));
    }
    Require(Joined(conditions, " AND "), operand, range.ignore_nulls());
    return absl::OkStatus();
  }

  absl::Status AddPattern(const Check::Pattern& pattern) {
    ABSL_ASSIGN_OR_RETURN(const Operand text, Read(pattern.column(), Want::kText));
    Require(dialect_.Matches(text.sql, dialect_.Text(pattern.regex())), text,
            pattern.ignore_nulls());
    return absl::OkStatus();
  }

  absl::Status AddLength(const Check::Length& length) {
    ABSL_ASSIGN_OR_RETURN(const Operand text, Read(length.column(), Want::kText));
    Require(absl::StrCat("(", dialect_.Length(text.sql), " BETWEEN ", length.min(), " AND ",
                         length.has_max() ? length.max() : INT64_MAX, ")"),
            text, length.ignore_nulls());
    return absl::OkStatus();
  }

  // Gives two key columns one type: the typed one's if the other can be read so, else text.
  static absl::Status Align(Table& table, size_t column, Operand& key, Table& other_table,
                            size_t other_column, Operand& other) {
    if (key.type == v1::COLUMN_TYPE_UNSPECIFIED || other.type == v1::COLUMN_TYPE_UNSPECIFIED ||
        (key.type != v1::COLUMN_TYPE_TEXT && WantOf(key.type) == WantOf(other.type))) {
      return absl::OkStatus();
    }
    if (key.type == v1::COLUMN_TYPE_TEXT && WantOf(other.type) > Want::kText) {
      const absl::StatusOr<Operand> typed = table.Read(column, WantOf(other.type));
      if (typed.ok()) key = *typed;
      if (!IsCheckError(typed.status())) return typed.status();
    } else if (other.type == v1::COLUMN_TYPE_TEXT && WantOf(key.type) > Want::kText) {
      return Align(other_table, other_column, other, table, column, key);
    }
    ABSL_ASSIGN_OR_RETURN(key, table.Read(column, Want::kText));
    ABSL_ASSIGN_OR_RETURN(other, other_table.Read(other_column, Want::kText));
    return absl::OkStatus();
  }

  absl::Status AddReferences(const Check::References& references) {
    const auto in_other = [&](const absl::Status& status) {
      const bool missing = ReasonOf(status) == v1::NOT_FOUND;
      if (!missing && !IsCheckError(status)) return status;
      return Error(
          missing ? v1::INVALID_SQL : ReasonOf(status),
          absl::StrCat("table ", Quoted(references.table()),
                       missing ? " has not been published" : absl::StrCat(": ", status.message())));
    };
    const absl::StatusOr<Table*>& opened = tables_.others.at(references.table());
    ABSL_RETURN_IF_ERROR(in_other(opened.status()));
    Table& other = **opened;
    const Names& names =
        references.table_columns().empty() ? references.columns() : references.table_columns();
    std::vector<std::string> keys;
    std::vector<std::string> selected;
    std::vector<std::string> matches;
    for (int i = 0; i < names.size(); ++i) {
      ABSL_ASSIGN_OR_RETURN(const size_t column,
                            FindColumn(table_.fields(), references.columns(i)));
      ABSL_ASSIGN_OR_RETURN(Operand key, Read(references.columns(i), Want::kKey));
      const absl::StatusOr<size_t> other_column = FindColumn(other.fields(), names[i]);
      ABSL_RETURN_IF_ERROR(in_other(other_column.status()));
      ABSL_ASSIGN_OR_RETURN(Operand known, other.Read(*other_column, Want::kKey));
      ABSL_RETURN_IF_ERROR(Align(table_, column, key, other, *other_column, known));
      keys.push_back(key.sql);
      selected.push_back(absl::StrCat(known.sql, " AS tk__known", i));
      matches.push_back(absl::StrCat("tk__known", i, " = ", key.sql));
    }
    plan_.join =
        absl::StrCat(" LEFT JOIN (SELECT DISTINCT ", absl::StrJoin(selected, ", "), " FROM ",
                     From(other.Scan({})), ") r ON ", absl::StrJoin(matches, " AND "));
    plan_.forbidden = absl::StrCat(
        "(tk__known0 IS NULL", references.ignore_nulls() ? " AND NOT " + AnyNull(keys) : "", ")");
    return absl::OkStatus();
  }

  absl::Status AddExpression(const v1::Expression& expression) {
    ABSL_ASSIGN_OR_RETURN(plan_.required,
                          ConditionSql(expression, dialect_, [&](std::string_view name, Want want) {
                            return Read(name, want);
                          }));
    return RequireBoolean(plan_.required, {});
  }

  absl::Status AddKind() {
    switch (check_.kind_case()) {
      case Check::kNotNull:
        return AddNotNull(check_.not_null().column());
      case Check::kUnique:
        return AddKey(check_.unique().columns(), check_.unique().ignore_nulls(), false);
      case Check::kPrimaryKey:
        return AddKey(check_.primary_key().columns(), true, true);
      case Check::kExpression:
        return AddExpression(check_.expression());
      case Check::kAcceptedValues:
        return AddAcceptedValues(check_.accepted_values());
      case Check::kRange:
        return AddRange(check_.range());
      case Check::kPattern:
        return AddPattern(check_.pattern());
      case Check::kLength:
        return AddLength(check_.length());
      case Check::kReferences:
        return AddReferences(check_.references());
      case Check::kFreshness: {
        ABSL_ASSIGN_OR_RETURN(const Operand time, Read(check_.freshness().column(), Want::kTime));
        plan_.newest =
            time.type == v1::COLUMN_TYPE_UNSPECIFIED ? dialect_.AsTimestamp("NULL") : time.sql;
        break;
      }
      case Check::kDrift:
        if (check_.drift().null_rate_column().empty()) break;
        return AddNotNull(check_.drift().null_rate_column());
      case Check::kRowCount:
      case Check::kCondition:
      case Check::kQuery:
      case Check::kMetric:
      case Check::kSchema:
      case Check::KIND_NOT_SET:
        break;
    }
    return absl::OkStatus();
  }

  const Check& check_;
  const Tables& tables_;
  Table& table_;
  Connection& connection_;
  const Dialect& dialect_;
  Plan plan_;
};

}  // namespace

std::vector<std::string> OtherTables(const Check& check) {
  std::vector<std::string> names;
  if (check.has_references()) names.push_back(check.references().table());
  if (check.schema().no_breaking_change() || Substitute(SqlOf(check)).names_published ||
      Substitute(check.where()).names_published) {
    names.emplace_back(kPublished);
  }
  return names;
}

std::string Plan::IfViolation(std::string_view value) const {
  const std::string sql =
      required.empty() ? absl::StrCat("CASE WHEN ", forbidden, " THEN ", value, " END")
                       : absl::StrCat("CASE WHEN ", required, " THEN NULL ELSE ", value, " END");
  // Nested, so that the filter shields the condition from rows on which it would raise an error.
  return filter.empty() ? sql : absl::StrCat("CASE WHEN ", filter, " THEN ", sql, " END");
}

std::string From(std::string_view scan, std::string_view join) {
  // A short alias would stand for the whole row where a caller names a column that is missing.
  return absl::StrCat("(", scan, ") tk__rows", join);
}

absl::StatusOr<Plan> Compile(const Check& check, const Tables& tables) {
  return Compiler(check, tables).Run();
}

}  // namespace tollkeeper::audit
