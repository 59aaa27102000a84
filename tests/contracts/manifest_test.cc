// The manifest, and what holds for a contract file of any kind.
#include <random>

#include "absl/strings/str_replace.h"
#include "server/core/limits.h"
#include "server/core/text.h"
#include "tests/contracts/support.h"

namespace tollkeeper::contracts {
namespace {

using test::FailsWith;
using testing::HasSubstr;

std::string WithCheck(std::string_view keys) {
  return absl::StrCat("[tables.t]\nchecks = [\n  { ", keys, " },\n]\n");
}

std::string Repeated(std::string_view text, size_t times) {
  std::string out;
  while (times-- > 0) out += text;
  return out;
}

TEST(Manifest, ReadsEveryKindAndOption) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"not_null = 'a'", R"(not_null { column: "a" })"},
      {"min_rows = 0", "row_count { min: 0 }"},
      {"max_rows = 9, min_rows = 1", "row_count { min: 1 max: 9 }"},
      {"unique = ['a', 'b'], ignore_nulls = true",
       R"(unique { columns: "a" columns: "b" ignore_nulls: true })"},
      {"primary_key = 'a'", R"(primary_key { columns: "a" })"},
      {"expect = 'a > b', ignore_nulls = true", R"(condition { sql: "a > b" ignore_nulls: true })"},
      {"query = 'SELECT 1 FROM {table}'", R"(query { sql: "SELECT 1 FROM {table}" })"},
      {"accepted_values = 'a', values = ['é', '1'], ignore_nulls = true, count_distinct = true",
       R"(accepted_values { column: "a" values { text: "é" } values { text: "1" } )"
       "ignore_nulls: true count_distinct: true }"},
      {"accepted_values = 'a', values = [true]",
       R"(accepted_values { column: "a" values { boolean: true } })"},
      {"range = 'a', above = 0.1, max = 9_007_199_254_740_993",
       R"(range { column: "a" min { number: "0.1" } max { integer: 9007199254740993 } )"
       "exclusive_min: true }"},
      {"range = 'a', min = 2026-01-15, below = 2026-02-01T10:00:00+01:00, ignore_nulls = true",
       R"(range { column: "a" min { date: "2026-01-15" } )"
       R"(max { timestamp: "2026-02-01T10:00:00+01:00" } exclusive_max: true ignore_nulls: true })"},
      {"pattern = 'a', regex = '^x', ignore_nulls = true",
       R"(pattern { column: "a" regex: "^x" ignore_nulls: true })"},
      {"length = 'a', min = 0, max = 2, ignore_nulls = true",
       R"(length { column: "a" min: 0 max: 2 ignore_nulls: true })"},
      {"schema = { z = 'integer', a = 'any' }, no_extra_columns = true",
       R"(schema { columns { name: "z" type: COLUMN_TYPE_INTEGER } columns { name: "a" } )"
       "no_extra_columns: true }"},
      {"schema = ['a', { b = 'timestamp' }]",
       R"(schema { columns { name: "a" } columns { name: "b" type: COLUMN_TYPE_TIMESTAMP } })"},
      {"no_breaking_change = true", "schema { no_breaking_change: true }"},
      {"freshness = 'a', max_age = '2d'",
       R"(freshness { column: "a" max_age { seconds: 172800 } })"},
      {"references = 'a', table = 'x.y', table_columns = 'id', ignore_nulls = true",
       R"(references { columns: "a" table: "x.y" table_columns: "id" ignore_nulls: true })"},
      {"metric = 'SELECT 1', min = 1, below = 2.5, outside = true",
       R"(metric { sql: "SELECT 1" bounds { min: 1 max: 2.5 exclusive_max: true outside: true } })"},
      {"drift = 'row_count', tolerance_percent = 20", "drift { tolerance_percent: 20 }"},
      {"drift = 'null_rate', column = 'a', tolerance_percent = 2, window = 7, min_history = 2",
       R"(drift { null_rate_column: "a" tolerance_percent: 2 window: 7 min_history: 2 })"},
      {"not_null = 'a', name = 'n', severity = 'warn', where = 'b', scope = 'context'",
       R"(name: "n" severity: SEVERITY_WARN where: "b" scope: SCOPE_CONTEXT )"
       R"(not_null { column: "a" })"},
      {"not_null = 'a', threshold = '0.5%', warn_threshold = 3",
       R"(threshold { percent: 0.5 } warn_threshold { count: 3 } not_null { column: "a" })"},
      {"not_null = 'a', threshold = { below = 5, percent = true }, warn_threshold = { min = 1 }",
       "threshold { percent_within { max: 5 exclusive_max: true } } "
       R"(warn_threshold { count_within { min: 1 } } not_null { column: "a" })"},
  };
  for (const auto& [keys, expected] : cases) {
    const v1::Contract contract = Read(WithCheck(keys));
    ASSERT_EQ(contract.checks_size(), 1) << keys;
    EXPECT_EQ(Line(contract.checks(0)), expected);
  }
}

TEST(Manifest, ReadsTablesInTheFilesOrder) {
  constexpr std::string_view kFile = R"(
[tables."shop.zébra"]
backend = "lake"
format = "jsonl"
context_keys = ["ds", "region"]
samples = false

[tables."shop.zébra".read_options]
delimiter = "\t"
encoding = "windows-1252"
header_line = 3
null_words = ["-"]
decimal_mark = ","
date_format = "%d/%m/%Y"
column_types = { zip = "text" }
skip_titles = true

[tables.ant]
context_keys = []

[[tables.ant.checks]]
not_null = ["a", "b"]
name = "filled"
)";
  EXPECT_EQ(Line(Read(kFile, 0)),
            R"(table: "shop.zébra" backend: "lake" context_keys { keys: "ds" keys: "region" } )"
            R"(read_options { delimiter: "\t" encoding: "windows-1252" header_line: 3 )"
            R"(null_words: "-" decimal_mark: "," date_format: "%d/%m/%Y" )"
            R"(column_types { key: "zip" value: COLUMN_TYPE_TEXT } skip_titles: true } )"
            "no_samples: true format: FORMAT_JSONL");
  EXPECT_EQ(
      Line(Read(kFile, 1)),
      R"x(table: "ant" context_keys { } checks { name: "filled(a)" not_null { column: "a" } } )x"
      R"x(checks { name: "filled(b)" not_null { column: "b" } })x");
}

TEST(Manifest, NamesTheLineAndKeyOfABadCheck) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"not_nul = 'a'", R"(unknown key "not_nul"; did you mean "not_null"?)"},
      {"sparkle = 'a'", R"(unknown kind of check "sparkle")"},
      {"name = 'a'", "this check has no kind"},
      {"range = 'a', mni = 1", R"(unknown key "mni"; did you mean "min"?)"},
      {"pattern = 'a', regexp = 'x'", R"(unknown key "regexp"; did you mean "regex"?)"},
      {"not_null = 'a', ignore_nulls = true", R"(unknown key "ignore_nulls")"},
      {"not_null = 'a', unique = 'a'", R"("unique" cannot share a check with "not_null")"},
      {"not_null = []", R"("not_null" is empty)"},
      {"not_null = 'a', severity = 'wran'",
       R"("severity" is "wran", not one of: error, warn; did you mean "warn"?)"},
      {"not_null = 'a', threshold = 0.5", R"("threshold" must be a count)"},
      {"not_null = 'a', threshold = 'nan%'", R"("threshold" must be a count)"},
      {"not_null = 'a', threshold = { max = 1, percnt = true }", R"(unknown key "percnt")"},
      {"min_rows = -1", R"("min_rows" must be a whole number of at least 0)"},
      {"range = 'a'", R"("min", "max", "above" or "below" is missing)"},
      {"range = 'a', min = 1, above = 1", R"("above" cannot stand beside "min")"},
      {"range = 'a', max = nan", R"("max" must be a finite number)"},
      {"accepted_values = 'a', values = 'x'", R"("values" must be a list)"},
      {"pattern = 'a', regex = '(?=x)'", R"("regex" is not a regular expression)"},
      {"freshness = 'a', max_age = '1h2d'", R"("max_age" must be a duration)"},
      {"freshness = 'a', max_age = 5", R"("max_age" must be a duration)"},
      {"schema = { a = 'int' }", R"("a" is "int", not one of: any, text, integer)"},
      {"min_rows = 2, max_rows = 1", "a min is above its max"},
      {"expect = true", R"("expect" must be SQL)"},
      {"references = 'a', table = '/etc/passwd'", ""},
  };
  for (const auto& [keys, message] : cases) {
    EXPECT_THAT(Parse(WithCheck(keys), "m.toml", {}),
                FailsWith(v1::INVALID_CONTRACT, absl::StrCat("m.toml:3: ", message)))
        << keys;
  }
}

TEST(Manifest, ExplainsOtherSlips) {
  const std::array<std::string_view, 3> cases[] = {
      {"[tables.shop.orders]\nchecks = []", R"(:1: unknown key "orders")",
       R"([tables."shop.orders"])"},
      {"[tables.t]\nurl = 'postgresql://u:p@db'", R"(:2: unknown key "url")", "daemon's settings"},
      {"[tables.t]\nbackend = 's3://bucket'", ":2: \"backend\" must be", "daemon's settings"},
      {"[backends.lake]\nkind = 'files'", R"(:1: unknown key "backends")", "daemon's settings"},
      {"[table.t]", R"(:1: unknown key "table"; did you mean "tables"?)", ""},
      {"[tables.t]\n[[tables.t.check]]", R"(:2: unknown key "check"; did you mean "checks"?)", ""},
      {"[tables.t.read_options]\ndelimeter = ';'", R"(:2: unknown key "delimeter"; did you mean)",
       ""},
      {"[tables.t]\nchecks = ['id']", ":2: a check must be a table", ""},
      {"[tables.t]\n[tables.T]", R"(:2: the table "T" is declared twice)", "letter case"},
      {"[tables.t]\ncontext_keys = ['a', 'a']", ":2: \"context_keys\" names a key twice", ""},
      {"[tables.'../x']", ":1: ", ""},
      {"[tables.t.read_options]\nencoding = 'ebcdic'", R"(:1: the encoding is "ebcdic")", ""},
      {"[tables]", "declares no table", ""},
      {"[tables.t]\nchecks = [", ":2: not TOML", ""},
      {"[tables.café]", ":1: not TOML", "quotes"},
      {"[tables.t]\nformat = “csv”", ":2: not TOML", "straight quotes"},
      {"[=]", ":1: not TOML", ""},
  };
  for (const auto& [content, message, hint] : cases) {
    const auto result = Parse(content, "m.toml", {});
    EXPECT_THAT(result, FailsWith(v1::INVALID_CONTRACT, message)) << content;
    EXPECT_THAT(HintOf(result.status()), HasSubstr(hint));
  }
}

constexpr std::string_view kSamples[] = {
    "# Café\n[tables.t]\nchecks = [{ expect = '''a\n> 'é'''' }, { range = 'a', min = 1.5 }]\n",
    "version: 2\nmodels:\n- name: t\n  tests:\n  - dbt_utils.expression_is_true:\n"
    "      expression: |\n        a\n        > 1\n  columns: [{name: a, tests: &x [unique]}]\n",
    "---\napiVersion: v3.1.0\nschema:\n- name: t\n  properties:\n  - name: a\n    required: true\n"
    "    quality: [{metric: nullValues, mustBeBetween: [1, 5]}]\n...\n",
};

TEST(AnyFile, ReadsTheSameHoweverItWasSaved) {
  for (const std::string_view plain : kSamples) {
    const std::string expected = Line(Read(plain));
    ASSERT_THAT(expected, HasSubstr("checks"));
    EXPECT_EQ(Line(Read(absl::StrCat("\xEF\xBB\xBF", plain))), expected);
    EXPECT_EQ(Line(Read(absl::StrReplaceAll(plain, {{"\n", "\r\n"}}))), expected);
    EXPECT_EQ(Line(Read(absl::StrReplaceAll(plain, {{"\n", "\r"}}))), expected);
    EXPECT_EQ(Line(Read(plain.substr(0, plain.size() - 1))), expected);
  }
}

TEST(AnyFile, RefusesWhatItCouldOnlyMisread) {
  using namespace std::string_view_literals;
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"", "the file is empty"},
      {"# Soon.\n\n", "the file is empty"},
      {"\xFF\xFE[\0t\0"sv, "UTF-16"},
      {"models:\n# caf\xE9\n", "f:2: this line is not UTF-8"},
      {"models:\n\0\n"sv, "f:2: this line holds a control character"},
      {"id,amount\n1,2\n", "this is not a tollkeeper.toml"},
      {"dataContractSpecification: 1.1.0\nmodels: {}", "this is not a tollkeeper.toml"},
      {"apiVersion: v2.2.2\nkind: DataContract", "only ODCS 3.x"},
      {"apiVersion: apps/v1\nkind: Deployment", R"(f:2: "kind" is "Deployment")"},
      {"models:\n  shop: {materialized: view}", R"(f:1: "models" must be a list)"},
      {"models:\n- name: a\n  tests: [x]\n  tests: [y]", R"(f:4: "tests" is repeated)"},
      {"models:\n- name: a\n  description: 'it\n  tests: [x]\n", "a quote is never closed"},
      {"models:\n- name: a\n---\nmodels:\n- name: b", "f:4: a second YAML document"},
      {"models:\n- name: {{ var('a') }}", "f:2: a key must be text"},
      {"models: &a [*a]", "an alias stands inside its own anchor"},
      {"models: *nowhere", "f:1: not YAML"},
      {"models:\n\t- name: a", "f:2: not YAML"},
      {",", "not YAML"},
  };
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(Parse(content, "f", {}), FailsWith(v1::INVALID_CONTRACT, message)) << content;
  }
}

TEST(AnyFile, RefusesWhatWouldExhaustTheDaemon) {
  std::string doubling = "a0: &a0 [x, x]\n";
  std::string deepening = "a0: &a0 [x]\n";
  for (int i = 1; i < 90; ++i) {
    absl::StrAppend(&doubling, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
    absl::StrAppend(&deepening, "a", i, ": &a", i, " [*a", i - 1, "]\n");
  }
  std::string copies =
      "x: &t [{not_null: {column_name: a, where: " + Repeated("a", 60000) + "}}]\n";
  copies += "models:\n";
  for (int i = 0; i < 200; ++i) absl::StrAppend(&copies, "- {name: t", i, ", tests: *t}\n");
  const std::pair<std::string, std::string_view> cases[] = {
      {doubling, "once its aliases are expanded"},
      {deepening, "nested too deeply"},
      {copies, "rules come to more than"},
      {"models: " + Repeated("[", 1'000), "nested too deeply"},
      {"models: " + Repeated("[", 4'000'000), "brackets holds more than 512 KiB"},
      {"[tables" + Repeated(".a", 100'000) + "]", "nested too deeply"},
      {"a = " + Repeated("[", 100) + Repeated("]", 100), "nested too deeply"},
      {WithCheck("not_null = [" + Repeated("'a',", 1001) + "]"), "more than 1000 checks"},
      {Repeated("#", limits::kContractFileBytes + 1), "larger than 4 MiB"},
  };
  for (const auto& [content, message] : cases) {
    EXPECT_THAT(Parse(content, "f", {}), FailsWith(v1::LIMIT_EXCEEDED, message)) << message;
  }
}

TEST(AnyFile, DamageGivesAContractOrAClearRefusal) {
  constexpr std::string_view kMarks = "[]{}:,.-=&*!|>'\"#\\ \n\t%?<0a\xC3";
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (int round = 0; round < 3000; ++round) {
    std::string content(kSamples[round % std::size(kSamples)]);
    for (int edits = 1 + round % 4; edits > 0; --edits) {
      const size_t at = random() % content.size();
      const size_t removed = random() % 3;
      content.replace(at, removed, 1, kMarks[random() % kMarks.size()]);
    }
    const absl::Status status = Parse(content, "f", {}).status();
    if (status.ok()) continue;
    EXPECT_THAT(status, FailsWith(v1::INVALID_CONTRACT, "f:")) << content;
    EXPECT_TRUE(IsUtf8(status.message())) << content;
  }
}

}  // namespace
}  // namespace tollkeeper::contracts
