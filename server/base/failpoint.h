// Named gaps between durable steps, where tests make the daemon die, stall or fail.
//
//   TOLLKEEPER_FAILPOINTS=publish.after_intent=kill,files.before_rename=error
//
// `kill` sends the process SIGKILL, `stop` sends it SIGSTOP, and `error` makes the step fail. Each
// fires once, and logs "failpoint NAME fired".
#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace tollkeeper {

// Ok unless the failpoint is armed with `error`; then BACKEND_UNAVAILABLE.
absl::Status Failpoint(std::string_view name);

// Replaces what is armed. `spec` has the form of the variable above.
void ArmFailpoints(std::string_view spec);

}  // namespace tollkeeper
