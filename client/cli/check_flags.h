// Checks and read options, as flags.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/invocation.h"
#include "tollkeeper/checks.h"

namespace tollkeeper::cli {

// A flag for each kind of check, and the flags that qualify the check before them.
const Options& CheckOptions();

// In the order typed.
absl::StatusOr<std::vector<client::Check>> ChecksFrom(const Invocation& in);

const Options& ReadingOptions();

// Sets what the flags give, and leaves the rest.
absl::Status ApplyReadingFlags(const Invocation& in, v1::ReadOptions& options);

}  // namespace tollkeeper::cli
