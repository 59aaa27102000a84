// Commands as plain data, from which parsing, help and completion all follow.
//
// To add some: write a file with a function that appends them to a CommandTree, declare it in
// commands.h, and call it in main.cc.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tollkeeper::cli {

class Invocation;

enum class Exit {
  kDone = 0,
  // The gate said no.
  kRefused = 1,
  kInvalid = 2,
  kConflict = 3,
  kTimedOut = 4,
  kUnavailable = 5,
  kDenied = 6,
};

// A flag, or a positional argument if its name has no dashes in front.
struct Option {
  // Such as "--ctx" or "TABLE".
  std::string name;
  // What help calls a flag's value. Empty for a switch.
  std::string value;
  std::string help;
  // It may be given more than once.
  bool many = false;
  // A positional argument that may be left out.
  bool optional = false;
  // For help and completion.
  std::vector<std::string> choices;
  // The heading that help lists it under.
  std::string group;

  bool positional() const { return !name.starts_with("--"); }
};

using Options = std::vector<Option>;

struct Command {
  // Such as "session open".
  std::string name;
  // One line.
  std::string summary;
  // Follows the usage line in help.
  std::string details;
  // Lists, so that commands can share them.
  std::vector<Options> options;
  // An error is printed, and gives its exit code. Null for a heading, such as "session".
  absl::StatusOr<Exit> (*run)(Invocation&) = nullptr;
  // What follows `--` is a program to run.
  bool takes_program = false;
};

using CommandTree = std::vector<Command>;

// Gives the options a heading.
Options Group(std::string_view heading, Options options);

// The flags that every command takes.
const Options& CommonOptions();

// The command's options, and then the common ones.
Options AllOptions(const Command& command);

// The commands directly under a heading, or at the top if that is empty.
std::vector<const Command*> Children(const CommandTree& tree, std::string_view heading);

// Null if there is no such command.
const Command* FindChild(const CommandTree& tree, std::string_view heading, std::string_view word);

// "open" for "session open".
std::string LastWord(const Command& command);

// One flag or argument, as typed.
struct Argument {
  std::string name;
  std::string value;
};

}  // namespace tollkeeper::cli
