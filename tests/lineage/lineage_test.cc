// Flows, options, encodings and limits.
#include "server/lineage/lineage.h"

#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "server/lineage/diagnostics.h"
#include "server/lineage/lexer.h"

namespace tollkeeper::lineage {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

Lineage Of(std::string_view sql, const Options& options = {}) {
  auto lineage = Extract(sql, options);
  CHECK_OK(lineage);
  return *std::move(lineage);
}

std::string Refusal(std::string_view sql, const Options& options = {}) {
  const absl::Status status = Extract(sql, options).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

std::vector<std::string> Flows(std::string_view sql, const Options& options = {}) {
  std::vector<std::string> arrows;
  for (const Flow& flow : Of(sql, options).flows) arrows.push_back(flow.source + ">" + flow.sink);
  return arrows;
}

std::string Repeat(std::string_view text, size_t times) {
  std::string out;
  for (size_t i = 0; i < times; ++i) out += text;
  return out;
}

TEST(LineageFlows, GoStatementByStatement) {
  EXPECT_THAT(Flows("INSERT INTO b SELECT * FROM a; INSERT INTO c SELECT * FROM b, x; TABLE y"),
              ElementsAre("a>b", "b>c", "x>c"));
}

TEST(LineageFlows, PassThroughTemporaryTables) {
  EXPECT_THAT(Flows("CREATE TEMP TABLE t AS TABLE a; INSERT INTO t SELECT * FROM t, b;"
                    "CREATE TEMP VIEW v AS TABLE t; INSERT INTO c TABLE v;"
                    "CREATE OR REPLACE TEMP VIEW v AS TABLE d; INSERT INTO e TABLE v"),
              ElementsAre("a>c", "b>c", "d>e"));
}

TEST(LineageFlows, LeaveOutATablesReadsOfItself) {
  EXPECT_THAT(Flows("INSERT INTO a SELECT * FROM A, b"), ElementsAre("b>a"));
  EXPECT_THAT(Flows("CREATE TEMP TABLE t AS TABLE a; INSERT INTO a TABLE t"), IsEmpty());
}

TEST(LineageOptions, DefaultsCompleteNames) {
  const std::string_view sql = "WITH q AS (TABLE a) SELECT * FROM q, s.a, x.b, y.x.c";
  EXPECT_THAT(Of(sql, {.default_schema = "s"}).sources, ElementsAre("s.a", "x.b", "y.x.c"));
  EXPECT_THAT(Of(sql, {.default_catalog = "c"}).sources,
              ElementsAre("a", "c.s.a", "c.x.b", "y.x.c"));
  EXPECT_THAT(Of(sql, {.default_catalog = "c", .default_schema = "S"}).sources,
              ElementsAre("c.S.a", "c.x.b", "y.x.c"));
  EXPECT_THAT(Of("SELECT * FROM `d.t`, `p.d.u`", {"bigquery", "c", "s"}).sources,
              ElementsAre("c.d.t", "p.d.u"));
}

TEST(LineageOptions, OnlySnowflakeKeepsTemporaryTablesInTheDefaultSchema) {
  const std::string_view sql = "CREATE TEMP TABLE t (x int); SELECT * FROM t, s.t";
  EXPECT_THAT(Of(sql, {.dialect = "postgres", .default_schema = "s"}).sources, ElementsAre("s.t"));
  EXPECT_THAT(Of(sql, {.dialect = "Snowflake", .default_schema = "s"}).sources, IsEmpty());
}

TEST(LineageOptions, BadOnesAreRefused) {
  EXPECT_THAT(Refusal("SELECT 1", {.dialect = "orac\xFF"}),
              StartsWith(R"(unknown SQL dialect "orac\xff"; the dialects are generic)"));
  EXPECT_THAT(Refusal("SELECT 1", {.default_catalog = "\xC0\x80"}), HasSubstr("default catalog"));
  EXPECT_THAT(Refusal("SELECT 1", {.default_schema = Repeat("s", 256)}),
              HasSubstr("default schema"));
}

TEST(LineageText, TakesAByteOrderMarkAnyLineEndAndWideSpaces) {
  EXPECT_THAT(Of("\uFEFFSELECT *\u00A0FROM\u3000a -- x\r\nJOIN b -- y\rJOIN c").sources,
              ElementsAre("a", "b", "c"));
  EXPECT_THAT(Refusal("\uFEFF)"), StartsWith("line 1, column 1:"));
  EXPECT_THAT(Refusal("SELECT\r\n\r\n é)"), StartsWith("line 3, column 3:"));
  EXPECT_THAT(Refusal("\uFEFF \r\n"), HasSubstr("empty"));
}

TEST(LineageText, OnlyNamesMustBeUtf8) {
  EXPECT_THAT(Of("SELECT 'caf\xE9' FROM a -- caf\xE9").sources, ElementsAre("a"));
  EXPECT_THAT(Refusal("SELECT * FROM caf\xE9"), HasSubstr(R"("caf\xe9" must be printable UTF-8)"));
  EXPECT_THAT(Refusal("SELECT * FROM a\xED\xA0\x80"), HasSubstr("UTF-8"));
  EXPECT_THAT(Refusal(std::string_view("\xFF\xFES\0E\0L\0", 8)), HasSubstr("UTF-8"));
  for (const std::string_view pad : {"", "x", "xx"}) {
    EXPECT_TRUE(IsPrintable(Refusal(absl::StrCat(pad, Repeat("倉", 100)))));
  }
}

TEST(LineageLimits, NestingFitsAThreadsStackAndDeeperIsRefused) {
  const auto check = [](std::string_view open, std::string_view core, std::string_view close) {
    const auto nested = [&](size_t depth) {
      return absl::StrCat("SELECT * FROM ", Repeat(open, depth), core, Repeat(close, depth));
    };
    EXPECT_THAT(Of(nested(kMaxNesting)).sources, ElementsAre("a"));
    EXPECT_THAT(Refusal(nested(kMaxNesting + 1)), HasSubstr("nested more than 1000 deep"));
  };
  std::jthread([&] {
    check("(", "a", ")");
    check("TABLE(", "a", ")");
    check("(SELECT * FROM ", "a", ")");
    check("a WHERE EXISTS (SELECT * FROM ", "a", ")");
    check("a UNION WITH c AS (SELECT * FROM ", "a", ") TABLE c");
  }).join();
}

TEST(LineageLimits, LongChainsNeedNoStack) {
  EXPECT_THAT(Of("TABLE a" + Repeat(" UNION SELECT * FROM a JOIN b", 20'000)).sources,
              ElementsAre("a", "b"));
  EXPECT_THAT(Of(Repeat("BEGIN IF x THEN ", 20'000) + "TRUNCATE a").sinks, ElementsAre("a"));
}

TEST(LineageLimits, SizeIsBounded) {
  EXPECT_THAT(Refusal(std::string(kMaxSqlBytes + 1, ' ')), HasSubstr("limit of 32 MiB"));
  EXPECT_THAT(Refusal("TABLE " + Repeat("a.", 2000) + "a"), HasSubstr("1 to 2048 bytes"));
}

TEST(LineageLimits, FlowsAreBounded) {
  std::string sinks;
  std::string sources;
  for (int i = 0; i < 200; ++i) {
    absl::StrAppend(&sinks, " INTO ", Repeat("a", 1000), i);
    absl::StrAppend(&sources, ", ", Repeat("b", 1000), i);
  }
  EXPECT_THAT(Refusal("INSERT ALL" + sinks + " SELECT * FROM b" + sources), HasSubstr("too many"));
}

TEST(LineageLimits, WarningsAreCountedBeyondAHundred) {
  const std::vector<std::string> warnings = Of(Repeat("CALL p();\n", 105)).warnings;
  ASSERT_EQ(warnings.size(), 101);
  EXPECT_THAT(warnings[99], StartsWith("line 100, column 1:"));
  EXPECT_EQ(warnings[100], "and 5 more");
}

}  // namespace
}  // namespace tollkeeper::lineage
