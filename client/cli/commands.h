// Each family of commands, in the order in which help lists them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/cli/command.h"

namespace tollkeeper::cli {

void AddGateCommands(CommandTree& tree);
void AddSessionCommands(CommandTree& tree);
void AddSignalCommands(CommandTree& tree);
void AddHistoryCommands(CommandTree& tree);
void AddPinCommands(CommandTree& tree);
void AddDepsCommands(CommandTree& tree);
void AddLineageCommands(CommandTree& tree);
void AddContractCommands(CommandTree& tree);
void AddBackendCommands(CommandTree& tree);
void AddAdminCommands(CommandTree& tree);
void AddTokenCommands(CommandTree& tree);
void AddCompletionCommand(CommandTree& tree);

// What may stand in place of the last of `words`, which is still being typed. With no answer, the
// shell offers file names.
std::vector<std::string> Complete(const CommandTree& tree, std::span<const std::string> words);

}  // namespace tollkeeper::cli
