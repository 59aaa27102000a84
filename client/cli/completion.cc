// Shell completion. The scripts only ask this program, so they never fall behind its commands.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/invocation.h"
#include "client/cli/output.h"

namespace tollkeeper::cli {
namespace {

constexpr std::string_view kBash = R"sh(_tollkeeper() {
  mapfile -t COMPREPLY < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _tollkeeper tollkeeper
)sh";

constexpr std::string_view kZsh = R"sh(#compdef tollkeeper
_tollkeeper() {
  local -a found
  found=(${(f)"$(tollkeeper __complete "${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _tollkeeper tollkeeper
)sh";

constexpr std::string_view kFish = R"sh(function __tollkeeper_complete
  set -l current (commandline -ct)
  set -l found (tollkeeper __complete (commandline -opc)[2..] "$current")
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$current"; end
end
complete -c tollkeeper -f -a '(__tollkeeper_complete)'
)sh";

absl::StatusOr<Exit> PrintScript(Invocation& in) {
  const std::string shell = in.Get("SHELL");
  if (shell != "bash" && shell != "zsh" && shell != "fish") {
    return client::Invalid(absl::StrCat("\"", shell, "\" is not one of bash, zsh, fish"));
  }
  Print(shell == "bash" ? kBash : shell == "zsh" ? kZsh : kFish);
  return Exit::kDone;
}

std::vector<std::string> Candidates(const CommandTree& tree, std::span<const std::string> before,
                                    std::string_view current) {
  if (std::ranges::contains(before, "--")) return {};
  const Command top;
  const Command* command = &top;
  for (const std::string& word : before) {
    if (const Command* child = FindChild(tree, command->name, word)) command = child;
  }
  std::vector<std::string> found;
  for (const Option& option : AllOptions(*command)) {
    if (!option.value.empty() && !before.empty() && before.back() == option.name) {
      return option.choices;
    }
    if (option.positional()) {
      found.append_range(option.choices);
    } else if (current.starts_with('-')) {
      found.push_back(option.name);
    }
  }
  if (current.starts_with('-')) found.emplace_back("--help");
  for (const Command* child : Children(tree, command->name)) found.push_back(LastWord(*child));
  return found;
}

}  // namespace

std::vector<std::string> Complete(const CommandTree& tree, std::span<const std::string> words) {
  if (words.empty()) return {};
  std::vector<std::string> found = Candidates(tree, words.first(words.size() - 1), words.back());
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(words.back()); });
  return found;
}

void AddCompletionCommand(CommandTree& tree) {
  tree.push_back(
      {.name = "completion",
       .summary = "Print a script that completes commands and flags in a shell",
       .details = "  source <(tollkeeper completion bash)",
       .options = {{{.name = "SHELL", .help = "The shell", .choices = {"bash", "zsh", "fish"}}}},
       .run = PrintScript});
}

}  // namespace tollkeeper::cli
