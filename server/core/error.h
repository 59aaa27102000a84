// Errors with a stable reason, which the API reports and programs branch on.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "tollkeeper/v1/errors.pb.h"

namespace tollkeeper {

// The status code follows from `reason`. `message` names the cause, and `hint` the way out.
absl::Status Error(v1::ErrorReason reason, std::string_view message, std::string_view hint = {});

// The reason given to Error(), or the nearest one for a status made elsewhere.
v1::ErrorReason ReasonOf(const absl::Status& status);

std::string HintOf(const absl::Status& status);

// A failed system call: NO_SPACE for a full disk, else BACKEND_UNAVAILABLE.
// `action` reads like "cannot write /srv/sales.csv".
absl::Status ErrnoError(int error, std::string_view action);

// `text` in double quotes, shortened, and with anything unprintable escaped.
std::string Quoted(std::string_view text);

}  // namespace tollkeeper
