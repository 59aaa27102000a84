// What dbt tests and ODCS rules become. tests/e2e/test_contracts.py runs them on data.
#include "tests/contracts/support.h"

namespace tollkeeper::contracts {
namespace {

using test::FailsWith;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

using Case = std::pair<std::string_view, std::string_view>;

// `NAME: CHECK` for each check but an ODCS schema. All must see the whole target.
std::vector<std::string> Checks(const v1::Contract& contract) {
  std::vector<std::string> lines;
  for (v1::Check check : contract.checks()) {
    EXPECT_EQ(check.scope(), v1::SCOPE_TARGET);
    const std::string name = check.name();
    check.clear_name();
    check.clear_scope();
    if (name != "schema") lines.push_back(absl::StrCat(name, ": ", Line(check)));
  }
  return lines;
}

void ExpectChecks(std::string (*file)(std::string_view), std::initializer_list<Case> cases) {
  for (const auto& [rule, expected] : cases) {
    const v1::Contract contract = Read(file(rule));
    EXPECT_THAT(Unsupported(contract), IsEmpty()) << rule;
    EXPECT_THAT(Checks(contract), ElementsAre(HasSubstr(expected))) << rule;
  }
}

void ExpectUnsupported(std::string (*file)(std::string_view), std::initializer_list<Case> cases) {
  for (const auto& [rule, expected] : cases) {
    const v1::Contract contract = Read(file(rule));
    EXPECT_THAT(Checks(contract), IsEmpty()) << rule;
    EXPECT_THAT(Unsupported(contract), ElementsAre(StartsWith(expected))) << rule;
  }
}

std::string ColumnTest(std::string_view test) {
  return absl::StrCat("models: [{name: t, columns: [{name: c, data_tests: [", test, "]}]}]");
}

std::string ModelTest(std::string_view test) {
  return absl::StrCat("models: [{name: t, tests: [", test, "]}]");
}

TEST(Dbt, TestsCountWhatDbtCounts) {
  ExpectChecks(
      ColumnTest,
      {{"not_null", R"(not_null(c): not_null { column: "c" })"},
       {"unique: ", R"(unique(c): unique { columns: "c" ignore_nulls: true })"},
       {"{test_name: unique, name: one_each}", "one_each: unique {"},
       {"accepted_values: {values: [a, 1, 007, it''s]}",
        R"(values { text: "a" } values { text: "1" } values { text: "007" } )"
        R"(values { text: "it\'s" } ignore_nulls: true count_distinct: true)"},
       {"accepted_values: {arguments: {values: [1, '2'], quote: false}}",
        R"(values { integer: 1 } values { number: "2" })"},
       {R"x(relationships: {to: "ref('pkg', 'u')", field: id})x",
        R"(references { columns: "c" table: "u" table_columns: "id" ignore_nulls: true })"},
       {R"(relationships: {to: "{{ source('raw', 'u') }}", field: id})", R"(table: "raw.u")"},
       {"dbt_utils.expression_is_true: {expression: '> 0'}",
        R"(condition { sql: "c > 0" ignore_nulls: true })"},
       {"dbt_utils.accepted_range: {min_value: 0, max_value: d, inclusive: no}",
        R"(condition { sql: "c > 0 AND c < d" ignore_nulls: true })"}});
  ExpectChecks(ModelTest,
               {{R"(not_null: {column_name: '"A b"'})", R"(not_null { column: "A b" })"},
                {"dbt_utils.unique_combination_of_columns: {combination_of_columns: [a, b]}",
                 R"(columns(a, b): unique { columns: "a" columns: "b" })"},
                {"dbt_utils.expression_is_true: {expression: a < b}",
                 R"(true(a < b): condition { sql: "a <)"}});
}

TEST(Dbt, ThresholdsFollowSeverity) {
  ExpectChecks(
      ColumnTest,
      {{"not_null: {config: {severity: WARN, where: a > 1, tags: [x]}}",
        R"(: severity: SEVERITY_WARN where: "a > 1" not_null)"},
       {"not_null: {severity: warn, warn_if: '>5', error_if: '>1'}",
        ": severity: SEVERITY_WARN threshold { count: 5 } not_null"},
       {"not_null: {error_if: '>= 10'}",
        ": threshold { count: 9 } warn_threshold { count: 0 } not"},
       {"not_null: {warn_if: '>10'}", ": threshold { count: 0 } warn_threshold { count: 10 } not"},
       {"not_null: {error_if: '<3'}", ": threshold { count_within { min: 3 } }"},
       {"not_null: {error_if: '=2'}", "{ count_within { min: 2 max: 2 outside: true } }"},
       {"not_null: {error_if: between 2 and 4}",
        "{ count_within { min: 2 max: 4 outside: true } }"},
       {"not_null: {limit: 5, description: '{{ doc(1) }}'}", "not_null(c): not_null {"}});
}

TEST(Dbt, ListsWhatCannotRun) {
  ExpectUnsupported(
      ColumnTest,
      {{"is_even", "is_even(c): it is a macro"},
       {"{test_name: acme.fresh, name: daily}", "daily: it is a macro"},
       {"not_null: {where: 'd > {{ var(1) }}'}", R"(not_null(c): "where" uses Jinja)"},
       {"not_null: {enabled: '{{ target.prod }}'}", R"(not_null(c): "enabled" uses Jinja)"},
       {"accepted_values: {values: '{{ var(1) }}'}", R"(accepted_values(c): "values" uses Jinja)"},
       {"accepted_values: {values: [now()], quote: false}",
        R"(accepted_values(c): "values" holds)"},
       {"accepted_values", R"(accepted_values(c): "values" is missing)"},
       {"accepted_values: {values: []}", "accepted_values(c): no value is accepted"},
       {"not_null: {fail_calc: sum(x)}", R"(not_null(c): "fail_calc")"},
       {"not_null: {limit: 5, error_if: '>9'}", R"(not_null(c): "limit")"},
       {"not_null: {error_if: '% 2 = 0'}", R"(not_null(c): "error_if")"},
       {"not_null: {config: {wehre: a}}", R"(not_null(c): unknown key "wehre")"},
       {"dbt_utils.expression_is_true: {expression: a, condition: b}",
        R"(dbt_utils.expression_is_true(c): unknown key "condition")"},
       {R"x(relationships: {to: "ref('u', v=2)", field: id})x", R"(relationships(c): "to" is)"}});
  ExpectUnsupported(ModelTest, {{"not_null", R"(not_null: "column_name" is missing)"}});
  EXPECT_THAT(Unsupported(Read("models: [{name: t, versions: [{v: 1}, {v: 2, tests: [x]}]}]\n"
                               "data_tests: [{name: totals_agree}]")),
              ElementsAre(StartsWith("version(2): "), StartsWith("totals_agree: ")));
}

TEST(Dbt, LeavesOutOnlyWhatIsDisabled) {
  EXPECT_EQ(Line(Read(ColumnTest("is_even: {config: {enabled: false}}"))), R"(table: "t")");
  EXPECT_EQ(Read("models: [{name: a, config: {enabled: false}}, {name: b}]").table(), "b");
}

TEST(Dbt, RefusesASlipThatWouldLoseTests) {
  EXPECT_THAT(Parse("models:\n- name: t\n  columns:\n  - name: c\n    test: [unique]", "f", {}),
              FailsWith(v1::INVALID_CONTRACT, R"(f:5: unknown key "test"; did you mean "tests"?)"));
  EXPECT_THAT(Parse(ColumnTest("{accepted_values: , values: [a]}"), "f", {}),
              FailsWith(v1::INVALID_CONTRACT, "a test must have exactly one key"));
}

TEST(Dbt, ExpandsAnchorsAndMergeKeys) {
  EXPECT_THAT(Checks(Read(R"(
anchors:
  - &soft {severity: warn, where: a}
  - &key {name: id, tests: [unique]}
seeds:
  - name: t
    columns:
      - *key
      - {name: code, <<: *key}
      - name: c
        tests: [not_null: {<<: [*soft], where: b}]
)")),
              ElementsAre(StartsWith("unique(id)"), StartsWith("unique(code)"),
                          StartsWith(R"(not_null(c): severity: SEVERITY_WARN where: "b")")));
}

TEST(Dbt, ReadsModelContractsAndConstraints) {
  const v1::Contract contract = Read(R"(
models:
  - name: t
    config: {contract: {enforced: true}}
    constraints:
      - {type: primary_key, columns: [a, b]}
      - {type: check, expression: a > 0, name: positive}
      - {type: custom, expression: masked}
    columns:
      - {name: a, data_type: bigint, constraints: [type: not_null]}
      - name: b
        data_type: geography
        constraints: [{type: foreign_key, to: ref('u'), to_columns: [id]}]
)");
  EXPECT_THAT(Checks(contract),
              ElementsAre(R"(contract: schema { columns { name: "a" type: COLUMN_TYPE_INTEGER } )"
                          R"(columns { name: "b" } no_extra_columns: true })",
                          StartsWith("not_null constraint(a): not_null"),
                          StartsWith("foreign_key constraint(b): references"),
                          StartsWith("primary_key constraint(a, b): primary_key"),
                          R"(positive: condition { sql: "a > 0" ignore_nulls: true })"));
  EXPECT_THAT(Unsupported(contract),
              ElementsAre(StartsWith("data_type(b): "), StartsWith("custom constraint: ")));
}

TEST(Dbt, SourceTablesInheritFreshness) {
  constexpr std::string_view kFile = R"(
sources:
  - name: raw
    loaded_at_field: at
    freshness: {warn_after: {count: 2, period: hour}}
    tables:
      - name: a
        config: {freshness: {error_after: {count: 1, period: day}}}
      - {name: b, freshness: null}
      - {name: c, loaded_at_field: x::date}
)";
  EXPECT_THAT(Checks(Read(kFile, 0)),
              ElementsAre(R"(freshness(error_after): freshness { column: "at" )"
                          "max_age { seconds: 86400 } }",
                          StartsWith("freshness(warn_after): severity: SEVERITY_WARN")));
  EXPECT_EQ(Line(Read(kFile, 1)), R"(table: "raw.b")");
  EXPECT_THAT(Unsupported(Read(kFile, 2)), ElementsAre(HasSubstr("is an expression")));
}

std::string Table(std::string_view keys) {
  return absl::StrCat("apiVersion: v3.1.0\nkind: DataContract\nschema: [{name: t, ", keys, "}]");
}

std::string Column(std::string_view keys) {
  return Table(absl::StrCat("properties: [{name: label, physicalName: c, ", keys, "}]"));
}

std::string Quality(std::string_view keys) {
  return Column(absl::StrCat("quality: [{", keys, "}]"));
}

std::string TableQuality(std::string_view keys) {
  return Table(
      absl::StrCat("properties: [{name: label, physicalName: c}], quality: [{", keys, "}]"));
}

TEST(Odcs, ReadsPropertiesAndTheirOptions) {
  ExpectChecks(
      Column,
      {{"required: true, unique: false", R"(required(c): not_null { column: "c" })"},
       {"unique: true", R"(unique(c): unique { columns: "c" ignore_nulls: true })"},
       {"logicalTypeOptions: {minimum: 1, exclusiveMinimum: true}",
        R"(minimum(c): range { column: "c" min { integer: 1 } exclusive_min: true ignore_nulls: )"},
       {"logicalTypeOptions: {exclusiveMaximum: 0.10000000000000000001}",
        R"(max { number: "0.10000000000000000001" } exclusive_max: true)"},
       {"logicalType: date, logicalTypeOptions: {maximum: 2026-01-15, format: yyyy-MM-dd}",
        R"(max { date: "2026-01-15" })"},
       {"logicalType: timestamp, logicalTypeOptions: {minimum: '2026-01-15 08:00:00+10:00'}",
        R"(min { timestamp: "2026-01-15T08:00:00+10:00" })"},
       {"logicalTypeOptions: {format: i8}", R"(min { integer: -128 } max { number: "127" })"},
       {"logicalTypeOptions: {maxLength: 2}",
        R"(length { column: "c" max: 2 ignore_nulls: true })"},
       {"logicalTypeOptions: {pattern: '^a$'}", R"(regex: "^a$" ignore_nulls: true)"},
       {"logicalType: string, enum: [value: 1]",
        R"(enum(c): accepted_values { column: "c" values { text: "1" })"},
       {"properties: [{name: d, required: true}]",
        R"(required(c.d): where: "\"c\" IS NOT NULL" not_null { column: "c.d" })"}});
}

TEST(Odcs, ReadsKeysRelationshipsAndLatency) {
  constexpr std::string_view kFile = R"(
apiVersion: v3.1.0
kind: DataContract
schema:
  - name: lines
    physicalName: s3://bucket/lines
    relationships: [{from: [lines.a, lines.b], to: [orders.no, orders.at]}]
    properties:
      - {name: a, logicalType: integer, primaryKey: true, primaryKeyPosition: 2}
      - name: b
        primaryKey: true
        primaryKeyPosition: 1
        relationships: [to: schema/o/properties/n, to: shop.items.id, to: "x.yaml#a.b"]
  - id: o
    name: orders
    physicalName: shop.orders
    properties: [{id: n, name: no, physicalName: order_no}, name: at]
slaProperties:
  - {property: latency, value: 4, unit: d, element: orders.at}
  - {property: retention, value: 3, unit: y}
  - {property: latency, value: 1, unit: h, element: gone.at}
)";
  const v1::Contract lines = Read(kFile, 0);
  EXPECT_EQ(lines.table(), "lines");
  EXPECT_EQ(Line(lines.checks(0).schema()),
            R"(columns { name: "a" type: COLUMN_TYPE_INTEGER } columns { name: "b" })");
  EXPECT_THAT(
      Checks(lines),
      ElementsAre(
          R"(primaryKey(b, a): primary_key { columns: "b" columns: "a" })",
          HasSubstr(R"(table: "shop.orders" table_columns: "order_no")"),
          HasSubstr(R"(table: "shop.items" table_columns: "id")"),
          HasSubstr(R"(columns: "a" columns: "b" table: "shop.orders" )"
                    R"(table_columns: "order_no" table_columns: "at" ignore_nulls: true)")));
  EXPECT_THAT(Unsupported(lines), ElementsAre(StartsWith("relationship(x.yaml#a.b): "),
                                              StartsWith("latency(gone.at): ")));
  EXPECT_THAT(
      Checks(Read(kFile, 1)),
      ElementsAre(R"(latency(orders.at): freshness { column: "at" max_age { seconds: 345600 } })"));
}

TEST(Odcs, OperatorsKeepTheirEnds) {
  ExpectChecks(
      Quality,
      {{"metric: nullValues, mustBe: 0", "nullValues(c): threshold { count: 0 } not_null"},
       {"metric: nullValues, mustBeLessThan: 10, id: few", "few: threshold { count: 9 }"},
       {"metric: nullValues, mustBeLessThan: 1, unit: percent, severity: Warning",
        "severity: SEVERITY_WARN threshold { percent_within { max: 1 exclusive_max: true } }"},
       {"metric: nullValues, mustBe: 2", "count_within { min: 2 max: 2 }"},
       {"metric: nullValues, mustNotBe: 0", "count_within { min: 0 max: 0 outside: true }"},
       {"metric: nullValues, mustBeBetween: [0, 5]",
        "count_within { min: 0 max: 5 exclusive_min: true exclusive_max: true }"},
       {"rule: validValues, validValues: [kg]", R"(validValues(c): accepted_values { column: "c")"},
       {"rule: duplicateCount, mustBeLessOrEqualTo: 3", "threshold { count: 3 } unique"}});
  ExpectChecks(TableQuality,
               {{"metric: rowCount, mustBeGreaterThan: 10", "rowCount: row_count { min: 11 }"},
                {"metric: rowCount, mustBeBetween: [100, 120]", "row_count { min: 101 max: 119 }"},
                {"metric: rowCount, mustNotBeBetween: [1, 5]", "exclusive_max: true outside: true"},
                {"metric: duplicateValues, mustBe: 0, arguments: {properties: [label, d]}",
                 R"(unique { columns: "c" columns: "d" })"}});
  EXPECT_THAT(
      Checks(Read(TableQuality("metric: rowCount, mustNotBe: 3, mustBeLessThan: 9"))),
      ElementsAre(StartsWith("rowCount mustNotBe: "), StartsWith("rowCount mustBeLessThan: ")));
}

TEST(Odcs, ListsWhatCannotRun) {
  ExpectUnsupported(
      Quality,
      {{"type: text, description: Checked by eye.", "text(c): it is prose"},
       {"type: custom, engine: soda, name: dupes", R"(dupes: it is written for the engine "soda")"},
       {"metric: entropy, mustBe: 1", R"(entropy(c): "entropy" is not a metric)"},
       {"metric: nullValues, mustbeLessThan: 1", R"(nullValues(c): unknown key "mustbeLessThan")"},
       {"metric: nullValues, mustBe: 0, unit: kg", R"(nullValues(c): "unit" is "kg")"},
       {"metric: nullValues, mustBe: ", R"(nullValues(c): "mustBe" is missing)"},
       {"type: sql, query: 'SELECT 1 FROM {object}'", "sql(c): it has no operator"},
       {"type: sql, query: SELECT count(*) FROM prod.t, mustBe: 0",
        R"(sql(c): "query" reads "prod.t")"},
       {"query: 'SELECT count(*) FROM {object} JOIN u USING (c)', mustBe: 0",
        R"(quality(c): "query" reads "u")"},
       {"query: SELECT 0, mustBe: 0", R"(quality(c): "query" does not read)"}});
  ExpectUnsupported(TableQuality,
                    {{"metric: nullValues, mustBe: 0", "nullValues: this metric"},
                     {"metric: invalidValues, validValues: [a]", "invalidValues: this"}});
  ExpectUnsupported(
      Column,
      {{"logicalTypeOptions: {pattern: '^(?!x)'}", R"(pattern(c): "pattern" is not a regular)"},
       {"logicalTypeOptions: {format: email}", "format(c): "},
       {"logicalTypeOptions: {maxProperties: 5}", "maxProperties(c): "},
       {"logicalTypeOptions: {defaultTimezone: Asia/Tokyo}", "defaultTimezone(c): "},
       {"logicalType: date, logicalTypeOptions: {minimum: 01/02/2026}", "minimum(c): "},
       {"logicalType: time", "logicalType(c): "},
       {"logicalType: array, items: {required: true}", "items(c): "}});
  EXPECT_THAT(Parse(Column("requried: true"), "f", {}),
              FailsWith(v1::INVALID_CONTRACT, R"(did you mean "required"?)"));
}

TEST(Odcs, VariablesComeOnlyFromTheCaller) {
  const std::string file =
      Quality("query: 'SELECT ${PATH} + ${B:-2} FROM ${object} WHERE ${property};', mustBe: 0") +
      "\nservers: [{password: '${UNUSED}'}]";
  EXPECT_EQ(Read(file, 0, {{"PATH", "1"}, {"object", "x"}}).checks(1).metric().sql(),
            R"(SELECT 1 + 2 FROM {table} WHERE "c")");
  EXPECT_THAT(Parse(file, "f", {}),
              FailsWith(v1::INVALID_CONTRACT, R"(f:3: the variable "PATH" is not set)"));
}

}  // namespace
}  // namespace tollkeeper::contracts
