// The writer that `tollkeeper run` starts.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace tollkeeper::cli {

// Runs a program, with no shell, until it ends. An interrupt is passed on to it. Any end but exit
// code 0 is an error that says what happened. With `keep_stdout`, its output goes to standard
// error.
absl::Status RunChild(std::vector<std::string> words,
                      const std::map<std::string, std::string>& variables, bool keep_stdout);

}  // namespace tollkeeper::cli
