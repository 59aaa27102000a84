#include "client/cli/command.h"

#include "absl/strings/str_cat.h"

namespace tollkeeper::cli {

Options Group(std::string_view heading, Options options) {
  for (Option& option : options) option.group = heading;
  return options;
}

const Options& CommonOptions() {
  static const Options options =
      Group("Any command",
            {{"--json", "", "Print the answer as JSON"},
             {"--server", "HOST:PORT", "The daemon, or several replicas with commas between"},
             {"--settings", "FILE", "Read this in place of settings.toml in the home folder"},
             {"--token-file", "FILE", "A file that holds the bearer token"},
             {"--tls", "", "Connect with TLS"},
             {"--ca-file", "FILE", "The authorities to trust, in place of the system's"},
             {"--cert-file", "FILE", "The client's certificate, for mutual TLS"},
             {"--key-file", "FILE", "That certificate's key"},
             {"--retry-for", "DURATION", "How long a lost daemon is retried (20s)"}});
  return options;
}

Options AllOptions(const Command& command) {
  Options all;
  for (const Options& options : command.options) all.append_range(options);
  all.append_range(CommonOptions());
  return all;
}

std::string LastWord(const Command& command) {
  return command.name.substr(command.name.rfind(' ') + 1);
}

std::vector<const Command*> Children(const CommandTree& tree, std::string_view heading) {
  std::vector<const Command*> children;
  for (const Command& command : tree) {
    if (command.name == absl::StrCat(heading, heading.empty() ? "" : " ", LastWord(command))) {
      children.push_back(&command);
    }
  }
  return children;
}

const Command* FindChild(const CommandTree& tree, std::string_view heading, std::string_view word) {
  for (const Command* command : Children(tree, heading)) {
    if (LastWord(*command) == word) return command;
  }
  return nullptr;
}

}  // namespace tollkeeper::cli
