// ODCS `quality` rules: library metrics and SQL, each compared by an operator.
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "server/contracts/odcs.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/names.h"
#include "server/core/text.h"
#include "server/lineage/lineage.h"

namespace tollkeeper::contracts::odcs {
namespace {

constexpr std::pair<std::string_view, std::string_view> kOperators[] = {
    {"mustBe", "="},
    {"mustNotBe", "!="},
    {"mustBeGreaterThan", ">"},
    {"mustBeGreaterOrEqualTo", ">="},
    {"mustBeLessThan", "<"},
    {"mustBeLessOrEqualTo", "<="},
    {"mustBeBetween", ""},
    {"mustNotBeBetween", ""},
};

struct Rule {
  // 3.0 has arguments beside the metric, and 3.1 under `arguments`.
  Field Argument(std::string_view key) const { return field["arguments"][key].Or(field[key]); }

  // A fault, and a nameless column, for a rule on a table.
  Property Subject() const {
    if (property != nullptr) return *property;
    field.Complain("this metric must stand on a property");
    return {field.Nothing()};
  }

  Field field;
  const Object& object;
  const Property* property;
};

v1::Bounds BoundsOf(const Field& operand, std::string_view op) {
  if (!op.empty()) {
    return Comparison(op, operand.kind() == Node::kBoolean ? operand.Flag() : operand.Number());
  }
  v1::Bounds bounds;
  const std::vector<Field> ends = operand.Items();
  if (ends.size() != 2) {
    operand.Fail("must be a list of two numbers");
    return bounds;
  }
  bounds.set_min(ends[0].Required().Number());
  bounds.set_max(ends[1].Required().Number());
  // The standard defines between as greater than and less than.
  bounds.set_exclusive_min(true);
  bounds.set_exclusive_max(true);
  bounds.set_outside(operand.key() == "mustNotBeBetween");
  return bounds;
}

// SQL that is true for a listed value. Strings are compared as text, so that "N/A" fits any column.
std::string Membership(const ColumnName& column, const std::vector<Field>& items) {
  std::vector<std::string> strings;
  std::vector<std::string> numbers;
  for (const Field& item : items) {
    if (item.kind() == Node::kInteger || item.kind() == Node::kNumber) {
      numbers.push_back(item.Text());
    } else if (item) {
      strings.push_back(SqlString(item.Text()));
    }
  }
  std::vector<std::string> terms;
  const std::string text = absl::StrCat("CAST(", column.sql, " AS VARCHAR)");
  if (!strings.empty()) terms.push_back(text + " IN (" + absl::StrJoin(strings, ", ") + ")");
  if (!numbers.empty()) {
    terms.push_back(absl::StrCat("coalesce(TRY_CAST(", column.sql, " AS DOUBLE) IN (",
                                 absl::StrJoin(numbers, ", "), "), false)"));
  }
  return terms.empty() ? "false" : "(" + absl::StrJoin(terms, " OR ") + ")";
}

void ReadMissingValues(const Rule& rule, v1::Check& check) {
  const ColumnName column = rule.Subject().column;
  const Field words = rule.Argument("missingValues");
  const std::string missing = words ? Membership(column, words.Items())
                                    : absl::StrCat("CAST(", column.sql, " AS VARCHAR) = ''");
  check.mutable_condition()->set_sql(absl::StrCat(column.sql, " IS NOT NULL AND NOT ", missing));
}

void ReadInvalidValues(const Rule& rule, v1::Check& check) {
  const Property property = rule.Subject();
  const Field values = rule.Argument("validValues");
  const Field pattern = rule.Argument("pattern");
  if (values && pattern) {
    const std::string& sql = property.column.sql;
    check.mutable_condition()->set_sql(absl::StrCat(
        sql, " IS NULL OR (", Membership(property.column, values.Items()),
        " AND regexp_matches(CAST(", sql, " AS VARCHAR), ", SqlString(pattern.Regex()), "))"));
  } else if (pattern) {
    check.mutable_pattern()->set_column(property.column.name);
    check.mutable_pattern()->set_regex(pattern.Regex());
    check.mutable_pattern()->set_ignore_nulls(true);
  } else {
    v1::Check::AcceptedValues& accepted = *check.mutable_accepted_values();
    accepted.set_column(property.column.name);
    accepted.set_ignore_nulls(true);
    for (const Field& item : values.Required().Items()) {
      if (item) *accepted.add_values() = TypedValue(property, item);
    }
  }
}

void ReadDuplicateValues(const Rule& rule, v1::Check& check) {
  v1::Check::Unique& unique = *check.mutable_unique();
  if (rule.property != nullptr) {
    unique.add_columns(rule.property->column.name);
    unique.set_ignore_nulls(true);
    return;
  }
  for (const std::string& name : rule.Argument("properties").Names()) {
    const Property* property = rule.object.Find(name);
    unique.add_columns(property != nullptr ? property->column.name : name);
  }
}

void SetRowCount(const v1::Bounds& bounds, v1::Check& check) {
  const double min =
      bounds.exclusive_min() ? std::floor(bounds.min()) + 1 : std::ceil(bounds.min());
  const double max =
      bounds.exclusive_max() ? std::ceil(bounds.max()) - 1 : std::floor(bounds.max());
  if (bounds.outside() || std::min(min, max) < 0 || std::max(min, max) > 0x1p53) {
    check.mutable_metric()->set_sql("SELECT count(*) FROM {table}");
    *check.mutable_metric()->mutable_bounds() = bounds;
    return;
  }
  if (bounds.has_min()) check.mutable_row_count()->set_min(static_cast<int64_t>(min));
  if (bounds.has_max()) check.mutable_row_count()->set_max(static_cast<int64_t>(max));
}

void ReadLibrary(const Rule& rule, const std::optional<v1::Bounds>& bounds, v1::Check& check) {
  const Field metric = rule.field["metric"].Or(rule.field["rule"]);
  const std::string name = metric.Or(rule.field["metric"]).Name();
  const Field unit = rule.field["unit"];
  const bool percent = unit && unit.Choice({"rows", "percent"}) == 1;
  if (name == "rowCount") {
    if (!bounds) rule.field.Complain("it has no operator, such as mustBeGreaterThan");
    if (percent) unit.Fail("cannot be percent for a row count");
    SetRowCount(bounds.value_or(v1::Bounds()), check);
  } else if (name == "nullValues") {
    check.mutable_not_null()->set_column(rule.Subject().column.name);
  } else if (name == "missingValues") {
    ReadMissingValues(rule, check);
  } else if (name == "invalidValues" || name == "validValues") {
    ReadInvalidValues(rule, check);
  } else if (name == "duplicateValues" || name == "duplicateCount") {
    ReadDuplicateValues(rule, check);
  } else {
    metric.Complain(absl::StrCat(Quoted(name), " is not a metric of the standard's library"));
  }
  if (bounds && name != "rowCount") *check.mutable_threshold() = Tolerating(*bounds, percent);
  rule.field["arguments"].RefuseUnknown();
}

// Makes the table's own name mean the audited rows. On a warehouse it would read production.
std::string BindTableNames(const Rule& rule, const Field& query, std::string sql) {
  constexpr std::string_view kRows = "tollkeeper_rows";
  const std::set<std::string> names = {TableKey(rule.object.contract->table()),
                                       TableKey(rule.object.name)};
  // No common table expression can stand in for a dotted name.
  for (const std::string& name : names) {
    if (!name.contains('.')) continue;
    RE2::GlobalReplace(
        &sql, absl::StrCat(R"((?i)\b(from|join)\s+)", RE2::QuoteMeta(name), R"(($|[^\w.]))"),
        R"(\1 {table}\2)");
  }
  const auto found = lineage::Extract(absl::StrReplaceAll(sql, {{"{table}", kRows}}), {});
  if (!found.ok()) {
    query.Fail(absl::StrCat("is not SQL: ", found.status().message()));
    return sql;
  }
  std::set<std::string> aliases;
  for (const std::string& source : found->sources) {
    if (names.contains(TableKey(source)) && !source.contains('.')) {
      aliases.insert(ColumnName::Of(TableKey(source)).sql + " AS (SELECT * FROM {table})");
    } else if (source != kRows) {
      query.Fail(absl::StrCat("reads ", Quoted(source), ", and can read only {object}"));
    }
  }
  if (found->sources.empty()) query.Fail("does not read {object}");
  if (aliases.empty()) return sql;
  return absl::StrCat("WITH ", absl::StrJoin(aliases, ", "), " SELECT * FROM (", sql,
                      "\n) AS rule");
}

// The rule's query, with the standard's placeholders turned into the audit's.
std::string BoundQuery(const Rule& rule) {
  static const LazyRE2 kTable = {R"("\$?\{(object|table|model)\}"|\$?\{(object|table|model)\})"};
  static const LazyRE2 kColumn = {
      R"("\$?\{(property|column|field)\}"|\$?\{(property|column|field)\})"};
  static const LazyRE2 kEnd = {R"([\s;]+$)"};
  const Field query = rule.field["query"].Required();
  std::string sql = query.Text();
  if (sql.size() > limits::kCheckSqlBytes) {
    query.Fail("is too long");
    return "";
  }
  RE2::Replace(&sql, *kEnd, "");
  RE2::GlobalReplace(&sql, *kTable, "{table}");
  if (rule.property != nullptr) {
    RE2::GlobalReplace(&sql, *kColumn,
                       absl::StrReplaceAll(rule.property->column.sql, {{"\\", "\\\\"}}));
  } else if (RE2::PartialMatch(sql, *kColumn)) {
    query.Fail("names a property, but stands on a table");
  }
  return BindTableNames(rule, query, std::move(sql));
}

void ReadRule(const Rule& rule, const std::optional<v1::Bounds>& bounds, v1::Check& check) {
  enum Type { kLibrary, kSql, kText, kCustom };
  const Field& field = rule.field;
  const std::string severity = absl::AsciiStrToLower(field["severity"].Text());
  if (severity == "warn" || severity == "warning" || severity == "info") {
    check.set_severity(v1::Check::SEVERITY_WARN);
  }
  const size_t type = field["type"] ? field["type"].Choice({"library", "sql", "text", "custom"})
                                    : size_t{field["query"] ? kSql : kLibrary};
  if (type == kText) {
    field.Complain("it is prose");
  } else if (type == kCustom) {
    field.Complain(absl::StrCat("it is written for the engine ", Quoted(field["engine"].Text())));
  } else if (type == kSql) {
    if (!bounds) field.Complain("it has no operator, such as mustBe");
    std::string sql = BoundQuery(rule);
    if (field["mustBe"].Or(field["mustNotBe"]).kind() == Node::kBoolean) {
      sql = absl::StrCat("SELECT CAST(CAST((", sql, "\n) AS BOOLEAN) AS INTEGER)");
    }
    check.mutable_metric()->set_sql(sql);
    *check.mutable_metric()->mutable_bounds() = bounds.value_or(v1::Bounds());
  } else {
    ReadLibrary(rule, bounds, check);
  }
  // With a misspelt operator, the rule would mean something else.
  field.Ignore({"authoritativeDefinitions", "businessImpact", "customProperties", "description",
                "dimension", "id", "method", "name", "schedule", "scheduler", "tags", "unit"});
  field.RefuseUnknown();
}

}  // namespace

void ImportQuality(const Object& object, const Property* property) {
  for (const Field& field : (property ? property->field : object.field)["quality"].Items()) {
    const Rule rule{field, object, property};
    const Field label = field["name"].Or(field["id"]);
    const Field kind = field["metric"].Or(field["rule"]).Or(field["type"]);
    const std::string name =
        label ? label.Name()
              : RuleName(kind ? kind.Text() : "quality", property ? property->column.name : "");
    // Each operator makes a check. With none, a count must be zero.
    std::vector<std::pair<Field, std::string_view>> operators;
    for (const auto& [key, op] : kOperators) {
      if (field[key].written()) operators.emplace_back(field[key], op);
    }
    if (operators.empty()) {
      Import(field, name, *object.contract,
             [&](v1::Check& check) { ReadRule(rule, std::nullopt, check); });
    }
    for (const auto& [operand, op] : operators) {
      Import(field, operators.size() > 1 ? absl::StrCat(name, " ", operand.key()) : name,
             *object.contract,
             [&](v1::Check& check) { ReadRule(rule, BoundsOf(operand.Required(), op), check); });
    }
  }
}

}  // namespace tollkeeper::contracts::odcs
