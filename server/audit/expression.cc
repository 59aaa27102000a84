#include "server/audit/expression.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/literals.h"

namespace tollkeeper::audit {
namespace {

using E = v1::Expression;

std::string_view InfixOf(E::Operator op) {
  static constexpr std::pair<E::Operator, std::string_view> kInfixes[] = {
      {E::OPERATOR_EQUAL, " = "},    {E::OPERATOR_NOT_EQUAL, " <> "},
      {E::OPERATOR_LESS, " < "},     {E::OPERATOR_LESS_OR_EQUAL, " <= "},
      {E::OPERATOR_GREATER, " > "},  {E::OPERATOR_GREATER_OR_EQUAL, " >= "},
      {E::OPERATOR_ADD, " + "},      {E::OPERATOR_SUBTRACT, " - "},
      {E::OPERATOR_MULTIPLY, " * "}, {E::OPERATOR_DIVIDE, " / "},
      {E::OPERATOR_MODULO, " % "},   {E::OPERATOR_AND, " AND "},
      {E::OPERATOR_OR, " OR "},      {E::OPERATOR_MATCHES, " MATCHES "}};
  for (const auto& [known, infix] : kInfixes) {
    if (known == op) return infix;
  }
  return "";
}

// In common SQL, without parentheses around it.
std::string Written(E::Operator op, std::span<const std::string> arguments) {
  switch (op) {
    case E::OPERATOR_NOT:
      return absl::StrCat("NOT ", arguments[0]);
    case E::OPERATOR_NEGATE:
      return absl::StrCat("- ", arguments[0]);
    case E::OPERATOR_IS_NULL:
      return absl::StrCat(arguments[0], " IS NULL");
    case E::OPERATOR_LENGTH:
      return absl::StrCat("length(", arguments[0], ")");
    case E::OPERATOR_IN:
      return absl::StrCat(arguments[0], " IN (", absl::StrJoin(arguments.subspan(1), ", "), ")");
    case E::OPERATOR_BETWEEN:
      return absl::StrCat(arguments[0], " BETWEEN ", arguments[1], " AND ", arguments[2]);
    default:
      return absl::StrJoin(arguments, InfixOf(op));
  }
}

// What a column must be to be compared with the expression.
Want Gives(const E& expression, bool ordered) {
  if (expression.has_column()) return Want::kAny;
  if (expression.has_literal()) {
    const v1::Value& value = expression.literal();
    if (!value.has_text()) return WantOf(value);
    if (!ValueAs(value.text(), v1::COLUMN_TYPE_DATE).has_text()) return Want::kTime;
    const bool number = ValueAs(value.text(), v1::COLUMN_TYPE_NUMBER).has_number();
    return ordered && number ? Want::kNumber : Want::kText;
  }
  switch (expression.call().op()) {
    case E::OPERATOR_ADD:
    case E::OPERATOR_SUBTRACT:
      return Want::kOrdered;
    case E::OPERATOR_MULTIPLY:
    case E::OPERATOR_DIVIDE:
    case E::OPERATOR_MODULO:
    case E::OPERATOR_NEGATE:
    case E::OPERATOR_LENGTH:
      return Want::kNumber;
    default:
      return Want::kBoolean;
  }
}

Want WantOfArguments(const E::Call& call) {
  Want want = Want::kOrdered;
  switch (call.op()) {
    case E::OPERATOR_ADD:
    case E::OPERATOR_SUBTRACT:
      return Want::kOrdered;
    case E::OPERATOR_MULTIPLY:
    case E::OPERATOR_DIVIDE:
    case E::OPERATOR_MODULO:
    case E::OPERATOR_NEGATE:
      return Want::kNumber;
    case E::OPERATOR_AND:
    case E::OPERATOR_OR:
    case E::OPERATOR_NOT:
      return Want::kBoolean;
    case E::OPERATOR_IS_NULL:
      return Want::kPresence;
    case E::OPERATOR_LENGTH:
    case E::OPERATOR_MATCHES:
      return Want::kText;
    case E::OPERATOR_EQUAL:
    case E::OPERATOR_NOT_EQUAL:
    case E::OPERATOR_IN:
      want = Want::kAny;
      break;
    default:
      break;
  }
  const bool ordered = want == Want::kOrdered;
  for (const E& argument : call.arguments()) want = std::max(want, Gives(argument, ordered));
  return want;
}

absl::StatusOr<std::string> Sql(const E& expression, Want want, const Dialect& dialect,
                                ColumnReader read) {
  if (expression.has_column()) {
    ABSL_ASSIGN_OR_RETURN(const Operand operand, read(expression.column(), want));
    return operand.sql;
  }
  if (expression.has_literal()) {
    const v1::Value& value = expression.literal();
    if (!value.has_text() || (want != Want::kNumber && want != Want::kTime)) {
      return dialect.Literal(value);
    }
    return dialect.Literal(ValueAs(
        value.text(), want == Want::kNumber ? v1::COLUMN_TYPE_NUMBER : v1::COLUMN_TYPE_DATE));
  }
  const E::Call& call = expression.call();
  const Want inner = WantOfArguments(call);
  std::vector<std::string> arguments;
  for (const E& argument : call.arguments()) {
    ABSL_ASSIGN_OR_RETURN(arguments.emplace_back(), Sql(argument, inner, dialect, read));
  }
  switch (call.op()) {
    case E::OPERATOR_DIVIDE:
      return dialect.Divide(arguments[0], absl::StrCat("NULLIF(", arguments[1], ", 0)"));
    case E::OPERATOR_MODULO:
      return dialect.Modulo(arguments[0], absl::StrCat("NULLIF(", arguments[1], ", 0)"));
    case E::OPERATOR_LENGTH:
      return dialect.Length(arguments[0]);
    case E::OPERATOR_MATCHES:
      return dialect.Matches(arguments[0], arguments[1]);
    default:
      return absl::StrCat("(", Written(call.op(), arguments), ")");
  }
}

}  // namespace

absl::StatusOr<std::string> ConditionSql(const E& condition, const Dialect& dialect,
                                         ColumnReader read) {
  return Sql(condition, Want::kBoolean, dialect, read);
}

std::string Spelling(const E& expression) {
  if (expression.has_column()) return expression.column();
  if (expression.has_literal()) {
    const v1::Value& value = expression.literal();
    return value.has_text() ? Dialect().Text(value.text()) : Spelling(value);
  }
  std::vector<std::string> arguments;
  for (const E& argument : expression.call().arguments()) {
    const bool bare = !argument.has_call() || argument.call().op() == E::OPERATOR_LENGTH;
    arguments.push_back(bare ? Spelling(argument) : absl::StrCat("(", Spelling(argument), ")"));
  }
  return Written(expression.call().op(), arguments);
}

}  // namespace tollkeeper::audit
