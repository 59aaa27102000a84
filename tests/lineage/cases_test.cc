// Runs the model-labelled scripts under cases/.
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "gmock/gmock.h"
#include "nlohmann/json.hpp"
#include "server/lineage/lineage.h"

namespace tollkeeper::lineage {
namespace {

using ::testing::ContainsRegex;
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

}  // namespace
}  // namespace tollkeeper::lineage
