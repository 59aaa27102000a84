// Builders for checks and row conditions. checks.proto says what each one counts.
//
//   Unique({"id"})
//   Expect(Column("amount") >= 0 || Column("kind") == "refund").ToleratePercent(0.1)
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "tollkeeper/v1/checks.pb.h"

namespace tollkeeper::client {

// A constant, made from the C++ value that it stands for.
class Value {
 public:
  // NULL.
  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Value(std::string_view text) { proto_.set_text(text); }
  Value(const char* text) { proto_.set_text(text); }
  Value(const std::string& text) { proto_.set_text(text); }
  template <std::integral Integer>
  Value(Integer value) {
    if constexpr (std::same_as<Integer, bool>) {
      proto_.set_boolean(value);
    } else if (std::in_range<int64_t>(value)) {
      proto_.set_integer(static_cast<int64_t>(value));
    } else {
      proto_.set_number(std::to_string(value));
    }
  }
  // The shortest decimal that reads back as `number`, so 0.1 is exactly a tenth.
  Value(double number);
  Value(absl::CivilDay date);
  Value(absl::Time time);
  Value(v1::Value proto) : proto_(std::move(proto)) {}
  // NOLINTEND(google-explicit-constructor)

  const v1::Value& proto() const { return proto_; }

 private:
  v1::Value proto_;
};

// A condition on a row, or a part of one. The operators build a tree; they evaluate nothing.
class Expression {
 public:
  template <std::convertible_to<Value> Constant>
  Expression(const Constant& constant) {  // NOLINT(google-explicit-constructor)
    *proto_.mutable_literal() = Value(constant).proto();
  }
  explicit Expression(v1::Expression proto) : proto_(std::move(proto)) {}

  Expression IsNull() const;
  Expression Length() const;
  Expression In(const std::vector<Expression>& candidates) const;
  // Both ends are included.
  Expression Between(const Expression& low, const Expression& high) const;
  Expression Matches(std::string_view regex) const;

  const v1::Expression& proto() const { return proto_; }

 private:
  v1::Expression proto_;
};

Expression Column(std::string_view name);

Expression operator==(const Expression& left, const Expression& right);
Expression operator!=(const Expression& left, const Expression& right);
Expression operator<(const Expression& left, const Expression& right);
Expression operator<=(const Expression& left, const Expression& right);
Expression operator>(const Expression& left, const Expression& right);
Expression operator>=(const Expression& left, const Expression& right);
Expression operator+(const Expression& left, const Expression& right);
Expression operator-(const Expression& left, const Expression& right);
Expression operator*(const Expression& left, const Expression& right);
Expression operator/(const Expression& left, const Expression& right);
Expression operator%(const Expression& left, const Expression& right);
Expression operator&&(const Expression& left, const Expression& right);
Expression operator||(const Expression& left, const Expression& right);
Expression operator!(const Expression& operand);
Expression operator-(const Expression& operand);

// One question about a table.
class Check {
 public:
  Check(v1::Check proto) : proto_(std::move(proto)) {}  // NOLINT(google-explicit-constructor)

  Check& Named(std::string_view name);
  // Violations give a warning, and block nothing.
  Check& WarnOnly();
  Check& Tolerate(int64_t count);
  Check& ToleratePercent(double percent);
  // Checks only the rows for which a SQL condition is true.
  Check& Where(std::string_view condition);
  Check& InScope(v1::Scope scope);
  // Lets rows with a NULL pass. It changes nothing unless `CanIgnoreNulls`.
  Check& IgnoreNulls();
  bool CanIgnoreNulls() const;

  const v1::Check& proto() const { return proto_; }
  v1::Check& proto() { return proto_; }

 private:
  v1::Check proto_;
};

Check NotNull(std::string_view column);
Check MinRows(int64_t rows);
Check MaxRows(int64_t rows);
Check Unique(const std::vector<std::string>& columns);
Check PrimaryKey(const std::vector<std::string>& columns);
Check Expect(const Expression& condition);
Check ExpectSql(std::string_view condition);
// Passes if the SELECT, over `{table}`, returns no row.
Check Query(std::string_view select);
Check AcceptedValues(std::string_view column, const std::vector<Value>& values);
// Both ends are included, and a NULL end is open.
Check Range(std::string_view column, const Value& min, const Value& max);
Check Pattern(std::string_view column, std::string_view regex);
Check Length(std::string_view column, std::optional<int64_t> min, std::optional<int64_t> max);
Check Schema(const std::vector<std::pair<std::string, v1::ColumnType>>& columns,
             bool no_extra_columns = false);
Check NoBreakingChange();
Check Freshness(std::string_view column, absl::Duration max_age);
// By default, the other table's columns have the same names.
Check References(const std::vector<std::string>& columns, std::string_view table,
                 const std::vector<std::string>& table_columns = {});
Check Metric(std::string_view select, std::optional<double> min, std::optional<double> max);
Check RowCountDrift(double tolerance_percent);
Check NullRateDrift(std::string_view column, double tolerance_points);

}  // namespace tollkeeper::client
