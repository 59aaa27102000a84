// Errors. Each is an absl::Status that may carry a stable reason and a hint.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "tollkeeper/v1/errors.pb.h"

namespace tollkeeper::client {

// Why a call failed, for programs to branch on. It is unspecified where no daemon answered; the
// status code is then kUnavailable.
v1::ErrorReason ReasonOf(const absl::Status& status);

// What the user might do about it, or nothing.
std::string HintOf(const absl::Status& status);

absl::Status Error(absl::StatusCode code, v1::ErrorReason reason, std::string_view message,
                   std::string_view hint = {});

// An INVALID_ARGUMENT.
absl::Status Invalid(std::string_view message, std::string_view hint = {});

}  // namespace tollkeeper::client
