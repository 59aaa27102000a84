// Contracts as short lines of text, for tests to compare.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "server/contracts/parse.h"
#include "tests/support/status.h"

namespace tollkeeper::contracts {

inline std::string Line(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  EXPECT_TRUE(printer.PrintToString(message, &text));
  return std::string(absl::StripAsciiWhitespace(text));
}

// The file's contract number `index`. A refusal fails the test.
inline v1::Contract Read(std::string_view content, size_t index = 0,
                         const std::map<std::string, std::string>& variables = {}) {
  const auto parsed = Parse(content, "file", variables);
  EXPECT_OK(parsed);
  return parsed.ok() ? parsed->contracts.at(index) : v1::Contract();
}

// `NAME: REASON` for each rule that cannot run.
inline std::vector<std::string> Unsupported(const v1::Contract& contract) {
  std::vector<std::string> lines;
  for (const auto& rule : contract.unsupported()) {
    lines.push_back(absl::StrCat(rule.name(), ": ", rule.reason()));
  }
  return lines;
}

}  // namespace tollkeeper::contracts
