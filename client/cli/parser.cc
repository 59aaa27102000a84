// The only file that includes CLI11, which is slow to compile.
#include "client/cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tollkeeper/status.h"

namespace tollkeeper::cli {
namespace {

constexpr size_t kHelpColumn = 34;
constexpr size_t kHelpWidth = 100;

std::string FullName(std::string_view name) {
  return absl::StrCat("tollkeeper", name.empty() ? "" : " ", name);
}

absl::Status BadUsage(std::string_view name, std::string_view message) {
  return client::Invalid(message, absl::StrCat("see `", FullName(name), " --help`"));
}

// A term, and its explanation wrapped in a column beside it.
std::string HelpEntry(std::string_view term, std::string_view text, size_t column) {
  std::string out;
  std::string line = absl::StrCat("  ", term);
  if (line.size() + 2 > column) out = std::exchange(line, "") + "\n";
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (line.size() + 1 + word.size() > kHelpWidth) out += std::exchange(line, "") + "\n";
    line.resize(std::max(line.size() + 1, column), ' ');
    line += word;
  }
  return absl::StrCat(out, line, "\n");
}

std::string HeadingHelp(const CommandTree& tree, const Command* heading) {
  const std::string name = heading != nullptr ? heading->name : "";
  std::string help =
      absl::StrCat(heading != nullptr ? heading->summary
                                      : "Write, audit, publish: a gate before production data",
                   ".\n\nUsage: ", FullName(name), " COMMAND ...\n\nCommands:\n");
  for (const Command* command : Children(tree, name)) {
    help += HelpEntry(LastWord(*command), command->summary, 15);
  }
  if (heading == nullptr) {
    help +=
        "\nExit codes: 0 done, 1 the gate said no, 2 invalid input, 3 conflict or wrong state,\n"
        "4 timed out, 5 daemon unreachable or internal error, 6 not allowed.\n";
  }
  return absl::StrCat(help, "\n`", FullName(name), " COMMAND --help` explains one command.\n");
}

std::string CommandHelp(const Command& command) {
  std::string usage = FullName(command.name);
  std::vector<std::string> order;
  std::map<std::string, std::string> sections;
  for (const Option& option : AllOptions(command)) {
    std::string term = option.name;
    if (!option.value.empty()) absl::StrAppend(&term, " ", option.value);
    if (option.positional()) {
      if (option.many) term += "...";
      absl::StrAppend(&usage, option.optional ? " [" : " ", term, option.optional ? "]" : "");
    }
    std::string heading = option.positional() ? "Arguments" : "Flags";
    if (!option.group.empty()) heading = option.group;
    if (!sections.contains(heading)) order.push_back(heading);
    const std::string choices = absl::StrJoin(option.choices, ", ");
    sections[heading] +=
        HelpEntry(term, option.help + (choices.empty() ? "" : ": " + choices), kHelpColumn);
  }
  std::string help = absl::StrCat(command.summary, ".\n\nUsage: ", usage, " [FLAGS]",
                                  command.takes_program ? " -- COMMAND...\n" : "\n");
  if (!command.details.empty()) absl::StrAppend(&help, "\n", command.details, "\n");
  for (const std::string& heading : order) {
    absl::StrAppend(&help, "\n", heading, ":\n", sections[heading]);
  }
  return help;
}

absl::StatusOr<CommandLine> ParseOptions(const Command& command, std::vector<std::string> words) {
  CommandLine line{.command = &command};
  if (const auto dashes = std::ranges::find(words, "--");
      command.takes_program && dashes != words.end()) {
    line.program.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }

  CLI::App app;
  std::map<const CLI::Option*, std::string> names;
  for (const Option& option : AllOptions(command)) {
    const bool is_switch = !option.positional() && option.value.empty();
    CLI::Option* added = is_switch ? app.add_flag(option.name)->disable_flag_override()
                                   : app.add_option(option.name);
    if (option.positional()) added->required(!option.optional);
    if (option.many) added->take_all();
    if (option.many && option.positional()) added->expected(1, -1)->allow_extra_args();
    names[added] = option.name;
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return CommandLine{.help = CommandHelp(command)};
  } catch (const CLI::ParseError& error) {
    return BadUsage(command.name, error.what());
  }
  std::map<const CLI::Option*, size_t> taken;
  for (const CLI::Option* option : app.parse_order()) {
    if (size_t& next = taken[option]; next < option->results().size()) {
      line.arguments.push_back({names[option], option->results()[next++]});
    }
  }
  return line;
}

// How many words a common flag takes up, or 0 if the word is not one.
size_t CommonFlagLength(const std::string& word) {
  for (const Option& option : CommonOptions()) {
    if (word == option.name) return option.value.empty() ? 1 : 2;
    if (word.starts_with(option.name + "=")) return 1;
  }
  return 0;
}

}  // namespace

absl::StatusOr<CommandLine> Parse(const CommandTree& tree, std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  // The command is found here, not by CLI11, so that a table may be called "check" or "session".
  const Command* command = nullptr;
  for (size_t at = 0; command == nullptr || command->run == nullptr;) {
    const std::string heading = command != nullptr ? command->name : "";
    if (at >= words.size()) {
      std::vector<std::string> names;
      for (const Command* child : Children(tree, heading)) names.push_back(LastWord(*child));
      return BadUsage(heading, absl::StrCat("name a command: ", absl::StrJoin(names, ", ")));
    }
    if (words[at] == "--help" || words[at] == "-h") {
      return CommandLine{.help = HeadingHelp(tree, command)};
    }
    if (const size_t length = CommonFlagLength(words[at])) {
      at += length;
      continue;
    }
    command = FindChild(tree, heading, words[at]);
    if (command == nullptr) {
      return BadUsage(heading,
                      absl::StrCat(FullName(heading), " has no command \"", words[at], "\""));
    }
    words.erase(words.begin() + static_cast<ptrdiff_t>(at));
  }
  return ParseOptions(*command, std::move(words));
}

}  // namespace tollkeeper::cli
