// Runs the model-labelled scripts under cases/.
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gmock/gmock.h"
#include "nlohmann/json.hpp"
#include "server/lineage/lineage.h"

namespace tollkeeper::lineage {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(LineageCases, SampleOfKinds) {
  std::ifstream file("tests/lineage/cases/model_labelled.jsonl");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    const auto wanted = nlohmann::json::parse(line);
    SCOPED_TRACE(line);
    const auto found = Extract(wanted["sql"].get<std::string>(), {.dialect = wanted["dialect"]});
    if (wanted.contains("error")) {
      const std::string error = wanted["error"];
      EXPECT_EQ(found.status().code(), absl::StatusCode::kInvalidArgument);
      EXPECT_THAT(absl::AsciiStrToLower(found.status().message()),
                  ContainsRegex(error == "syntax" ? "line [0-9]+, column [0-9]+" : error));
    } else if (found.ok()) {
      EXPECT_EQ(found->sources, wanted["sources"].get<std::vector<std::string>>());
      EXPECT_EQ(found->sinks, wanted["sinks"].get<std::vector<std::string>>());
      EXPECT_THAT(found->warnings, IsEmpty());
    } else {
      ADD_FAILURE() << found.status();
    }
  }
  EXPECT_EQ(count, 138);
}

std::vector<std::string> Names(std::string_view list) {
  return absl::StrSplit(list, ", ", absl::SkipEmpty());
}

// A case is one of these lines, less any empty fields at its end, and then its script:
//   == dialect | sources | sinks | warns: words of the only warning
//   == dialect | refused: words of the message
void CheckCase(std::string_view heading, std::string_view sql) {
  std::vector<std::string_view> fields = absl::StrSplit(heading, '|');
  fields.resize(4);
  for (std::string_view& field : fields) field = absl::StripAsciiWhitespace(field);

  const auto found = Extract(sql, {.dialect = std::string(fields[0])});
  if (absl::ConsumePrefix(&fields[1], "refused: ")) {
    EXPECT_EQ(found.status().code(), absl::StatusCode::kInvalidArgument);
    EXPECT_THAT(found.status().message(), HasSubstr(fields[1]));
    return;
  }
  ASSERT_TRUE(found.ok()) << found.status();
  EXPECT_EQ(found->sources, Names(fields[1]));
  EXPECT_EQ(found->sinks, Names(fields[2]));
  if (absl::ConsumePrefix(&fields[3], "warns: ")) {
    EXPECT_THAT(found->warnings, ElementsAre(HasSubstr(fields[3])));
  } else {
    EXPECT_THAT(found->warnings, IsEmpty());
  }
}

class LineageGrammar : public ::testing::TestWithParam<std::string> {};

TEST_P(LineageGrammar, EveryCaseHolds) {
  std::ifstream file("tests/lineage/cases/" + GetParam() + ".txt");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const std::vector<std::string_view> cases = absl::StrSplit(text, "\n== ");
  ASSERT_GT(cases.size(), 1);
  for (size_t i = 1; i < cases.size(); ++i) {
    SCOPED_TRACE(cases[i]);
    const size_t line_end = cases[i].find('\n');
    CheckCase(cases[i].substr(0, line_end), cases[i].substr(line_end + 1));
  }
}

INSTANTIATE_TEST_SUITE_P(Files, LineageGrammar,
                         ::testing::Values("queries", "statements", "refusals"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tollkeeper::lineage
