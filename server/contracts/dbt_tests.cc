#include "server/contracts/dbt_tests.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "server/core/error.h"
#include "server/core/names.h"

namespace tollkeeper::contracts::dbt {
namespace {

// One test, whichever way it is spelt.
struct Test {
  Field Argument(std::string_view key) const { return body["arguments"][key].Or(body[key]); }
  Field Config(std::string_view key) const { return body["config"][key].Or(body[key]); }

  // The name of the column that it tests, which a test on a model may lack.
  Field column_name() const {
    const Field own = Argument("column_name");
    return column ? (*column)["name"] : own;
  }
  bool quoted() const { return column && (*column)["quote"].Flag(); }

  Field body;
  std::optional<Field> column;
  const v1::Contract& contract;
};

void ReadNotNull(const Test& test, v1::Check& check) {
  const ColumnName column = ColumnOf(test.column_name(), test.quoted());
  if (column.name.empty()) {
    check.mutable_condition()->set_sql(absl::StrCat("(", column.sql, ") IS NOT NULL"));
  } else {
    check.mutable_not_null()->set_column(column.name);
  }
}

void ReadUnique(const Test& test, v1::Check& check) {
  const ColumnName column = ColumnOf(test.column_name(), test.quoted());
  if (column.name.empty()) {
    const std::string rows = TakeRows(check);
    check.mutable_query()->set_sql(absl::StrCat("SELECT ", column.sql, " FROM ", rows,
                                                " AS model WHERE (", column.sql,
                                                ") IS NOT NULL GROUP BY 1 HAVING count(*) > 1"));
  } else {
    check.mutable_unique()->add_columns(column.name);
    check.mutable_unique()->set_ignore_nulls(true);
  }
}

// dbt pastes a value between quotes, or with `quote: false` as it is.
v1::Value AcceptedValue(const Field& item, bool quote) {
  static const LazyRE2 kString = {"'((?:[^']|'')*)'"};
  static const LazyRE2 kNumber = {R"(-?\d+(\.\d+)?)"};
  v1::Value value = item.Value();
  const std::string text = item.Text();
  if (value.has_boolean() || (!quote && !value.has_text())) return value;
  if (std::string inner; RE2::FullMatch(quote ? "'" + text + "'" : text, *kString, &inner)) {
    value.set_text(absl::StrReplaceAll(inner, {{"''", "'"}}));
  } else if (!quote && RE2::FullMatch(text, *kNumber)) {
    value.set_number(text);
  } else if (!quote) {
    item.Fail(absl::StrCat("holds ", Quoted(text), ", which is not a constant"));
  }
  return value;
}

void ReadAcceptedValues(const Test& test, v1::Check& check) {
  v1::Check::AcceptedValues& accepted = *check.mutable_accepted_values();
  accepted.set_column(PlainColumnOf(test.column_name(), test.quoted()).name);
  accepted.set_ignore_nulls(true);
  accepted.set_count_distinct(true);
  const bool quote = test.Argument("quote").Flag(true);
  const Field values = test.Argument("values").Required();
  if (values.kind() == Node::kText) values.Text();  // If it is Jinja, that is the better reason.
  for (const Field& item : values.Items()) {
    if (item) *accepted.add_values() = AcceptedValue(item, quote);
  }
}

void ReadRelationships(const Test& test, v1::Check& check) {
  const ColumnName from = PlainColumnOf(test.column_name(), test.quoted());
  const std::string table = TableOf(test.Argument("to"));
  SetReference(test.contract, {from}, table, {PlainColumnOf(test.Argument("field"))}, check);
}

void ReadUniqueCombination(const Test& test, v1::Check& check) {
  const bool quote = test.Argument("quote_columns").Flag();
  v1::Check::Unique& unique = *check.mutable_unique();
  for (const Field& item : test.Argument("combination_of_columns").Required().Items()) {
    unique.add_columns(PlainColumnOf(item, quote).name);
  }
  if (!test.column_name()) {
    check.set_name(RuleName(check.name(), absl::StrJoin(unique.columns(), ", ")));
  }
}

void ReadExpressionIsTrue(const Test& test, v1::Check& check) {
  std::string sql = test.Argument("expression").Required().Text();
  if (test.column_name()) {
    sql = absl::StrCat(ColumnOf(test.column_name(), test.quoted()).sql, " ", sql);
  } else {
    check.set_name(RuleName(check.name(), sql));
  }
  check.mutable_condition()->set_sql(sql);
  check.mutable_condition()->set_ignore_nulls(true);
}

// Its ends are SQL, such as another column, so it is a condition rather than a range.
void ReadAcceptedRange(const Test& test, v1::Check& check) {
  const std::string column = ColumnOf(test.column_name(), test.quoted()).sql;
  const std::string_view equal = test.Argument("inclusive").Flag(true) ? "= " : " ";
  std::vector<std::string> terms;
  for (const auto& [key, op] : {std::pair("min_value", " >"), std::pair("max_value", " <")}) {
    if (const Field end = test.Argument(key)) {
      terms.push_back(absl::StrCat(column, op, equal, end.Text()));
    }
  }
  if (terms.empty()) test.body.Complain(R"("min_value" or "max_value" is missing)");
  check.mutable_condition()->set_sql(absl::StrJoin(terms, " AND "));
  check.mutable_condition()->set_ignore_nulls(true);
}

struct Generic {
  std::string_view name;
  void (*read)(const Test& test, v1::Check& check);
};

constexpr Generic kGenerics[] = {
    {"not_null", ReadNotNull},
    {"unique", ReadUnique},
    {"accepted_values", ReadAcceptedValues},
    {"relationships", ReadRelationships},
    {"dbt_utils.unique_combination_of_columns", ReadUniqueCombination},
    {"dbt_utils.expression_is_true", ReadExpressionIsTrue},
    {"dbt_utils.accepted_range", ReadAcceptedRange},
};

// The counts for which `warn_if` or `error_if` is false.
v1::Threshold Tolerated(const Field& condition) {
  static const LazyRE2 kComparison = {R"(\s*(==?|!=|<>|<=?|>=?)\s*(\d+(?:\.\d+)?)\s*)"};
  static const LazyRE2 kBetween = {R"((?i)\s*(not\s+)?between\s+(\d+)\s+and\s+(\d+)\s*)"};
  static const std::map<std::string, std::string_view> kOpposite = {
      {"=", "!="}, {"==", "!="}, {"!=", "="}, {"<>", "="},
      {"<", ">="}, {"<=", ">"},  {">", "<="}, {">=", "<"}};
  const std::string text = condition ? condition.Text() : "!=0";
  std::string op;
  double low = 0;
  double high = 0;
  v1::Bounds bounds;
  if (RE2::FullMatch(text, *kComparison, &op, &low)) {
    bounds = Comparison(kOpposite.at(op), low);
  } else if (RE2::FullMatch(text, *kBetween, &op, &low, &high)) {
    bounds.set_min(low);
    bounds.set_max(high);
    bounds.set_outside(op.empty());
  } else {
    condition.Fail(absl::StrCat("is ", Quoted(text), ", which is not a comparison with a number"));
  }
  return Tolerating(bounds);
}

void ReadConfig(const Test& test, v1::Check& check) {
  check.set_where(test.Config("where").Text());
  const Field severity = test.Config("severity");
  const Field warn_if = test.Config("warn_if");
  const Field error_if = test.Config("error_if");
  if (severity && severity.Choice({"error", "warn"}) == 1) {
    check.set_severity(v1::Check::SEVERITY_WARN);
    if (warn_if) *check.mutable_threshold() = Tolerated(warn_if);
  } else if (warn_if || error_if) {
    *check.mutable_threshold() = Tolerated(error_if);
    *check.mutable_warn_threshold() = Tolerated(warn_if);
  }
  const Field fail_calc = test.Config("fail_calc");
  if (fail_calc && !absl::EqualsIgnoreCase(fail_calc.Text(), "count(*)")) {
    fail_calc.Fail("changes what is counted");
  }
  const Field limit = test.Config("limit");
  if (limit && (warn_if || error_if || limit.Integer() == 0)) {
    limit.Fail("caps the count that the thresholds see");
  }
  test.body.Ignore({"alias", "database", "description", "meta", "schema", "store_failures",
                    "store_failures_as", "tags"});
  test.body["config"].RefuseMisspelt();
}

}  // namespace

ColumnName ColumnOf(const Field& name, bool quote) {
  static const LazyRE2 kQuoted = {R"re("([^"]+)"|`([^`]+)`)re"};
  static const LazyRE2 kPath = {R"([\pL\pM\pN_$]+(\.[\pL\pM\pN_$]+)*)"};
  static const LazyRE2 kWords = {R"([\pL\pM\pN_ ]+)"};
  static const LazyRE2 kKeyword = {R"((?i)\b(case|and|or|is|not|in|like)\b)"};
  const std::string text = name.Name();
  if (std::string plain, ticked; RE2::FullMatch(text, *kQuoted, &plain, &ticked)) {
    return ColumnName::Of(plain + ticked);
  }
  if (!quote && RE2::FullMatch(text, *kPath)) return {text, text};
  // Bare words make no SQL, so they can only be a name with spaces.
  if (quote || (RE2::FullMatch(text, *kWords) && !RE2::PartialMatch(text, *kKeyword))) {
    return ColumnName::Of(text);
  }
  return {"", text};
}

ColumnName PlainColumnOf(const Field& name, bool quote) {
  ColumnName column = ColumnOf(name, quote);
  if (column.name.empty()) {
    name.Complain(absl::StrCat(Quoted(column.sql), " is an expression, where a column is needed"));
  }
  return column;
}

std::string TableOf(const Field& target) {
  static const LazyRE2 kCall = {
      R"re(\s*(ref|source)\(\s*(?:['"]([^'"]+)['"]\s*,\s*)?['"]([^'"]+)['"]\s*\)\s*)re"};
  const std::string text = target.Name();
  std::string function;
  std::string owner;
  std::string table;
  if (!RE2::FullMatch(text, *kCall, &function, &owner, &table)) {
    target.Fail(absl::StrCat("is ", Quoted(text), ", which is not a plain ref() or source()"));
  }
  // The first argument of ref() is a package, which is no part of the name.
  if (function == "source") table = absl::StrCat(owner, ".", table);
  if (const absl::Status valid = ValidateTable(table); !valid.ok())
    target.Complain(valid.message());
  return table;
}

void ImportTest(const Field& entry, const std::optional<Field>& column, v1::Contract& contract) {
  // It is `unique`, `{unique: BODY}`, or a BODY with `test_name: unique`.
  std::string name;
  std::optional<Field> body;
  if (entry.kind() != Node::kMap) {
    name = entry.Name();
    body = entry.Nothing();
  } else if (const Field long_form = entry["test_name"]) {
    name = long_form.Name();
    body = entry;
  } else if (const std::vector<Field> keys = entry.Entries(); keys.size() == 1) {
    name = keys[0].key();
    body = keys[0];
  } else {
    return entry.Complain("a test must have exactly one key, or a test_name",
                          "indent its arguments further than its name");
  }
  const Test test{*body, column, contract};
  Import(entry, RuleName(name, ""), contract, [&](v1::Check& check) {
    // A test's name is needed most when something else in it is at fault.
    std::string label;
    entry.reading().Attempt([&] {
      check.set_name(RuleName(name, test.column_name().Text()));
      label = test.body["name"] ? test.body["name"].Name() : "";
    });
    if (test.Config("enabled").Flag(true)) {
      const Generic* generic =
          std::ranges::find(kGenerics, absl::StripPrefix(name, "dbt."), &Generic::name);
      if (generic == std::end(kGenerics)) {
        entry.Complain("it is a macro, which only dbt can run");
      } else {
        ReadConfig(test, check);
        generic->read(test, check);
        test.body["arguments"].RefuseUnknown();
        test.body.RefuseUnknown();
      }
    }
    if (!label.empty()) check.set_name(label);
  });
}

}  // namespace tollkeeper::contracts::dbt
