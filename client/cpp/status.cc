#include "tollkeeper/status.h"

#include "absl/strings/cord.h"

namespace tollkeeper::client {
namespace {

constexpr std::string_view kReasonPayload = "tollkeeper/reason";
constexpr std::string_view kHintPayload = "tollkeeper/hint";

std::string Payload(const absl::Status& status, std::string_view name) {
  return std::string(status.GetPayload(name).value_or(absl::Cord()));
}

}  // namespace

v1::ErrorReason ReasonOf(const absl::Status& status) {
  v1::ErrorReason reason = v1::ERROR_REASON_UNSPECIFIED;
  const bool known = v1::ErrorReason_Parse(Payload(status, kReasonPayload), &reason);
  return known ? reason : v1::ERROR_REASON_UNSPECIFIED;
}

std::string HintOf(const absl::Status& status) { return Payload(status, kHintPayload); }

absl::Status Error(absl::StatusCode code, v1::ErrorReason reason, std::string_view message,
                   std::string_view hint) {
  absl::Status status(code, message);
  if (reason != v1::ERROR_REASON_UNSPECIFIED) {
    status.SetPayload(kReasonPayload, absl::Cord(v1::ErrorReason_Name(reason)));
  }
  if (!hint.empty()) status.SetPayload(kHintPayload, absl::Cord(hint));
  return status;
}

absl::Status Invalid(std::string_view message, std::string_view hint) {
  return Error(absl::StatusCode::kInvalidArgument, v1::INVALID_ARGUMENT, message, hint);
}

}  // namespace tollkeeper::client
