// The daemon's command line, and the settings that it leads to.
#pragma once

#include <filesystem>
#include <span>

#include "absl/status/statusor.h"
#include "server/settings/settings.h"

namespace tollkeeper {

struct Invocation {
  // Set for --help and --version: print it, and do nothing else.
  std::string message;
  // Absolute.
  std::filesystem::path home;
  settings::Settings settings;
};

// `arguments` does not include the program's name.
absl::StatusOr<Invocation> ParseFlags(std::span<char* const> arguments);

}  // namespace tollkeeper
