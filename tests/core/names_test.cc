#include "server/core/names.h"

#include "server/core/text.h"
#include "tests/support/status.h"

namespace tollkeeper {
namespace {

using test::FailsWith;

Context Of(const std::map<std::string, std::string>& entries) {
  return {entries.begin(), entries.end()};
}

TEST(Names, TablesMayBeInAnyScript) {
  for (const char* name : {"sales", "warehouse.fact_orders", "売上.日次", "Zoë's table", "a-b$1"}) {
    EXPECT_OK(ValidateTable(name));
  }
}

TEST(Names, TablesThatCouldLeaveAFolderOrFoolATerminalAreRefused) {
  for (const char* name :
       {"", "..", "../up", "a/b", "a\\b", "a..b", ".a", "a.", " a", "a\n", "a\xc2\x9b", "\xff"}) {
    EXPECT_THAT(ValidateTable(name), FailsWith(v1::INVALID_NAME, "table name"));
  }
  EXPECT_THAT(ValidateTable(std::string(201, 'x')), FailsWith(v1::LIMIT_EXCEEDED, "200 bytes"));
}

TEST(Names, ContextValuesHoldAnythingPrintable) {
  EXPECT_OK(ValidateContext(Of({{"at", "2026-01-15T00:00:00+01:00"}, {"in", "EU/West=.."}})));
  EXPECT_THAT(ValidateContext(Of({{"", "x"}})), FailsWith(v1::INVALID_NAME, "empty"));
  EXPECT_THAT(ValidateContext(Of({{"a=b", "x"}})), FailsWith(v1::INVALID_NAME, "'='"));
  EXPECT_THAT(ValidateContext(Of({{"a", "x\x01"}})), FailsWith(v1::INVALID_NAME, "control"));
}

TEST(Names, KeysIgnoreOnlyTheCaseOfTablesAndTheOrderOfContexts) {
  EXPECT_EQ(TableKey("Warehouse.SALES"), TableKey("warehouse.sales"));
  EXPECT_NE(TableKey("É"), TableKey("é"));
  EXPECT_NE(ContextKey(Of({{"a", "1,b=2"}})), ContextKey(Of({{"a", "1"}, {"b", "2"}})));
  EXPECT_EQ(Describe("sales", Of({{"b", "2"}, {"a", "1"}})), "sales [a=1, b=2]");
}

TEST(Text, IsCutAndMendedBetweenCharacters) {
  EXPECT_EQ(Shortened("aéb", 2), "a...");
  EXPECT_EQ(AsUtf8("a\xff\xc3é"), "a??é");
}

}  // namespace
}  // namespace tollkeeper
