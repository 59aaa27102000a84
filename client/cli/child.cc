#include "client/cli/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "client/cli/interrupt.h"

namespace tollkeeper::cli {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> Environment(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : variables) entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

}  // namespace

absl::Status RunChild(std::vector<std::string> words,
                      const std::map<std::string, std::string>& variables, bool keep_stdout) {
  const std::string name = words.front();
  const auto failed = [&](int error) {
    return absl::UnknownError(
        absl::StrCat("cannot run ", name, ": ", std::generic_category().message(error)));
  };
  // Were SIGCHLD inherited as ignored, the exit code would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  std::vector<std::string> environment = Environment(variables);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (keep_stdout) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, name.c_str(), &actions, nullptr, Pointers(words).data(),
                                 Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return failed(error);

  siginfo_t end{};
  {
    const std::stop_callback pass_on(InterruptToken(), [child] {
      if (!CaughtFromTerminal()) kill(child, CaughtSignal());
    });
    // Not reaped yet, so that its id cannot go to another process while `pass_on` may use it.
    while (waitid(P_PID, child, &end, WEXITED | WNOWAIT) != 0) {
      if (errno != EINTR) return failed(errno);
    }
  }
  waitpid(child, nullptr, 0);
  if (end.si_code != CLD_EXITED) {
    return absl::UnknownError(absl::StrCat(name, " was ended by signal ", end.si_status));
  }
  if (end.si_status == 0) return absl::OkStatus();
  return absl::UnknownError(absl::StrCat(name, " exited with code ", end.si_status));
}

}  // namespace tollkeeper::cli
