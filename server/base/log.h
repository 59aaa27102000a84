// Structured logs: one line of key=value pairs on standard error for each LOG().
//
//   LOG(INFO) << "published" << Field("table", name);
#pragma once

#include <string>
#include <string_view>

#include "absl/base/log_severity.h"

namespace tollkeeper {

// Call it once, before anything logs.
void StartLogging(absl::LogSeverityAtLeast level);

// A pair to append after a log message's text.
std::string Field(std::string_view key, std::string_view value);

}  // namespace tollkeeper
