#include "tollkeeper/checks.h"

#include <array>
#include <charconv>

#include "tollkeeper/time.h"

namespace tollkeeper::client {
namespace {

using Node = v1::Expression;

Expression Apply(Node::Operator op, const std::vector<Expression>& arguments) {
  Node node;
  Node::Call& call = *node.mutable_call();
  call.set_op(op);
  for (const Expression& argument : arguments) {
    // A chain of ANDs or ORs stays flat, so that its length does not count as depth.
    const Node::Call& inner = argument.proto().call();
    if (inner.op() == op && (op == Node::OPERATOR_AND || op == Node::OPERATOR_OR)) {
      call.mutable_arguments()->MergeFrom(inner.arguments());
    } else {
      *call.add_arguments() = argument.proto();
    }
  }
  return Expression(std::move(node));
}

// The `ignore_nulls` field of the check's kind, or null if that kind has none.
const google::protobuf::FieldDescriptor* IgnoreNullsField(const v1::Check& check) {
  const auto* kind = v1::Check::descriptor()->FindFieldByNumber(check.kind_case());
  return kind == nullptr ? nullptr : kind->message_type()->FindFieldByName("ignore_nulls");
}

}  // namespace

Value::Value(double number) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), number).ptr;
  proto_.set_number(std::string_view(text.data(), end));
}

Value::Value(absl::CivilDay date) { proto_.set_date(absl::FormatCivilTime(date)); }

Value::Value(absl::Time time) {
  proto_.set_timestamp(absl::FormatTime(absl::RFC3339_full, time, absl::UTCTimeZone()));
}

Expression Column(std::string_view name) {
  Node node;
  node.set_column(name);
  return Expression(std::move(node));
}

Expression Expression::IsNull() const { return Apply(Node::OPERATOR_IS_NULL, {*this}); }

Expression Expression::Length() const { return Apply(Node::OPERATOR_LENGTH, {*this}); }

Expression Expression::In(const std::vector<Expression>& candidates) const {
  std::vector<Expression> arguments = {*this};
  arguments.insert(arguments.end(), candidates.begin(), candidates.end());
  return Apply(Node::OPERATOR_IN, arguments);
}

Expression Expression::Between(const Expression& low, const Expression& high) const {
  return Apply(Node::OPERATOR_BETWEEN, {*this, low, high});
}

Expression Expression::Matches(std::string_view regex) const {
  return Apply(Node::OPERATOR_MATCHES, {*this, regex});
}

Expression operator==(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_EQUAL, {left, right});
}
Expression operator!=(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_NOT_EQUAL, {left, right});
}
Expression operator<(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_LESS, {left, right});
}
Expression operator<=(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_LESS_OR_EQUAL, {left, right});
}
Expression operator>(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_GREATER, {left, right});
}
Expression operator>=(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_GREATER_OR_EQUAL, {left, right});
}
Expression operator+(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_ADD, {left, right});
}
Expression operator-(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_SUBTRACT, {left, right});
}
Expression operator*(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_MULTIPLY, {left, right});
}
Expression operator/(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_DIVIDE, {left, right});
}
Expression operator%(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_MODULO, {left, right});
}
Expression operator&&(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_AND, {left, right});
}
Expression operator||(const Expression& left, const Expression& right) {
  return Apply(Node::OPERATOR_OR, {left, right});
}
Expression operator!(const Expression& operand) { return Apply(Node::OPERATOR_NOT, {operand}); }
Expression operator-(const Expression& operand) { return Apply(Node::OPERATOR_NEGATE, {operand}); }

Check& Check::Named(std::string_view name) {
  proto_.set_name(name);
  return *this;
}

Check& Check::WarnOnly() {
  proto_.set_severity(v1::Check::SEVERITY_WARN);
  return *this;
}

Check& Check::Tolerate(int64_t count) {
  proto_.mutable_threshold()->set_count(count);
  return *this;
}

Check& Check::ToleratePercent(double percent) {
  proto_.mutable_threshold()->set_percent(percent);
  return *this;
}

Check& Check::Where(std::string_view condition) {
  proto_.set_where(condition);
  return *this;
}

Check& Check::InScope(v1::Scope scope) {
  proto_.set_scope(scope);
  return *this;
}

Check& Check::IgnoreNulls() {
  if (const auto* field = IgnoreNullsField(proto_)) {
    google::protobuf::Message* kind = v1::Check::GetReflection()->MutableMessage(
        &proto_, v1::Check::descriptor()->FindFieldByNumber(proto_.kind_case()));
    kind->GetReflection()->SetBool(kind, field, true);
  }
  return *this;
}

bool Check::CanIgnoreNulls() const { return IgnoreNullsField(proto_) != nullptr; }

Check NotNull(std::string_view column) {
  v1::Check check;
  check.mutable_not_null()->set_column(column);
  return check;
}

Check MinRows(int64_t rows) {
  v1::Check check;
  check.mutable_row_count()->set_min(rows);
  return check;
}

Check MaxRows(int64_t rows) {
  v1::Check check;
  check.mutable_row_count()->set_max(rows);
  return check;
}

Check Unique(const std::vector<std::string>& columns) {
  v1::Check check;
  check.mutable_unique()->mutable_columns()->Assign(columns.begin(), columns.end());
  return check;
}

Check PrimaryKey(const std::vector<std::string>& columns) {
  v1::Check check;
  check.mutable_primary_key()->mutable_columns()->Assign(columns.begin(), columns.end());
  return check;
}

Check Expect(const Expression& condition) {
  v1::Check check;
  *check.mutable_expression() = condition.proto();
  return check;
}

Check ExpectSql(std::string_view condition) {
  v1::Check check;
  check.mutable_condition()->set_sql(condition);
  return check;
}

Check Query(std::string_view select) {
  v1::Check check;
  check.mutable_query()->set_sql(select);
  return check;
}

Check AcceptedValues(std::string_view column, const std::vector<Value>& values) {
  v1::Check check;
  auto& kind = *check.mutable_accepted_values();
  kind.set_column(column);
  for (const Value& value : values) *kind.add_values() = value.proto();
  return check;
}

Check Range(std::string_view column, const Value& min, const Value& max) {
  v1::Check check;
  auto& kind = *check.mutable_range();
  kind.set_column(column);
  if (min.proto().kind_case() != v1::Value::KIND_NOT_SET) *kind.mutable_min() = min.proto();
  if (max.proto().kind_case() != v1::Value::KIND_NOT_SET) *kind.mutable_max() = max.proto();
  return check;
}

Check Pattern(std::string_view column, std::string_view regex) {
  v1::Check check;
  auto& kind = *check.mutable_pattern();
  kind.set_column(column);
  kind.set_regex(regex);
  return check;
}

Check Length(std::string_view column, std::optional<int64_t> min, std::optional<int64_t> max) {
  v1::Check check;
  auto& kind = *check.mutable_length();
  kind.set_column(column);
  if (min) kind.set_min(*min);
  if (max) kind.set_max(*max);
  return check;
}

Check Schema(const std::vector<std::pair<std::string, v1::ColumnType>>& columns,
             bool no_extra_columns) {
  v1::Check check;
  auto& kind = *check.mutable_schema();
  for (const auto& [name, type] : columns) {
    v1::Column& column = *kind.add_columns();
    column.set_name(name);
    column.set_type(type);
  }
  kind.set_no_extra_columns(no_extra_columns);
  return check;
}

Check NoBreakingChange() {
  v1::Check check;
  check.mutable_schema()->set_no_breaking_change(true);
  return check;
}

Check Freshness(std::string_view column, absl::Duration max_age) {
  v1::Check check;
  auto& kind = *check.mutable_freshness();
  kind.set_column(column);
  *kind.mutable_max_age() = ToProto(max_age);
  return check;
}

Check References(const std::vector<std::string>& columns, std::string_view table,
                 const std::vector<std::string>& table_columns) {
  v1::Check check;
  auto& kind = *check.mutable_references();
  kind.mutable_columns()->Assign(columns.begin(), columns.end());
  kind.set_table(table);
  kind.mutable_table_columns()->Assign(table_columns.begin(), table_columns.end());
  return check;
}

Check Metric(std::string_view select, std::optional<double> min, std::optional<double> max) {
  v1::Check check;
  auto& kind = *check.mutable_metric();
  kind.set_sql(select);
  if (min) kind.mutable_bounds()->set_min(*min);
  if (max) kind.mutable_bounds()->set_max(*max);
  return check;
}

Check RowCountDrift(double tolerance_percent) {
  v1::Check check;
  check.mutable_drift()->set_tolerance_percent(tolerance_percent);
  return check;
}

Check NullRateDrift(std::string_view column, double tolerance_points) {
  v1::Check check;
  auto& kind = *check.mutable_drift();
  kind.set_null_rate_column(column);
  kind.set_tolerance_percent(tolerance_points);
  return check;
}

}  // namespace tollkeeper::client
