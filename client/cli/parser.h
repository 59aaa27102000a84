// Matches a command line against the command tree.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"

namespace tollkeeper::cli {

struct CommandLine {
  // Null if the line only asks for help.
  const Command* command = nullptr;
  std::vector<Argument> arguments;
  std::vector<std::string> program;
  std::string help;
};

// `words` leaves out the program's name.
absl::StatusOr<CommandLine> Parse(const CommandTree& tree, std::vector<std::string> words);

}  // namespace tollkeeper::cli
