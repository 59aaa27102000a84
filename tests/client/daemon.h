// A real tollkeeperd, on loopback and in a home of its own.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_split.h"
#include "tests/support/scratch.h"

namespace tollkeeper::test {

class Daemon {
 public:
  Daemon() { Start(); }
  ~Daemon() { Kill(); }

  const std::string& address() const { return address_; }
  std::filesystem::path published() const { return home_.path() / "published"; }

  // Starts it, on the same port as before if it has run before.
  void Start(const std::string& failpoints = "") {
    const std::string home = home_.path();
    const std::string armed = "TOLLKEEPER_FAILPOINTS=" + failpoints;
    const std::array<const char*, 8> words = {TOLLKEEPERD,      "--home", home.c_str(), "--listen",
                                              address_.c_str(), "--http", "127.0.0.1:0"};
    const std::array<const char*, 4> variables = {"TOLLKEEPER_SYSTEM_SETTINGS=/dev/null",
                                                  "AWS_EC2_METADATA_DISABLED=true", armed.c_str()};
    std::array<int, 2> ends{};
    CHECK_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (home + "/log").c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK_EQ(posix_spawn(&pid_, TOLLKEEPERD, &actions, nullptr, const_cast<char**>(words.data()),
                         const_cast<char**>(variables.data())),
             0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    std::string line;
    for (char c = 0; read(ends[0], &c, 1) == 1 && c != '\n';) line += c;
    close(ends[0]);
    const std::vector<std::string> parts = absl::StrSplit(line, absl::ByAnyChar(" ="));
    CHECK_GE(parts.size(), 4U) << ReadFile(home + "/log");
    address_ = parts[3];
  }

  // Returns once it has died by itself.
  void AwaitDeath() const {
    siginfo_t ignored{};
    waitid(P_PID, pid_, &ignored, WEXITED | WNOWAIT);
  }

  void Kill() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
    pid_ = 0;
  }

 private:
  ScratchFolder home_;
  std::string address_ = "127.0.0.1:0";
  pid_t pid_ = 0;
};

}  // namespace tollkeeper::test
