#include "server/core/error.h"

#include <cerrno>
#include <system_error>

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "server/core/text.h"

namespace tollkeeper {
namespace {

constexpr std::string_view kReasonPayload = "tollkeeper/reason";
constexpr std::string_view kHintPayload = "tollkeeper/hint";
constexpr size_t kQuotedBytes = 120;

absl::StatusCode CodeOf(v1::ErrorReason reason) {
  using enum absl::StatusCode;
  switch (reason) {
    case v1::INVALID_ARGUMENT:
    case v1::INVALID_NAME:
    case v1::LIMIT_EXCEEDED:
    case v1::NO_CHECKS:
    case v1::REQUEST_ID_REUSED:
    case v1::DEPENDENCY_CYCLE:
    case v1::INVALID_SQL:
    case v1::INVALID_CONTRACT:
    case v1::INVALID_DATA:
    case v1::UNSUPPORTED:
      return kInvalidArgument;
    case v1::NOT_FOUND:
      return kNotFound;
    case v1::WRONG_STATE:
    case v1::NOTHING_WRITTEN:
    case v1::CONTRACT_VIOLATION:
    case v1::AUDIT_OUTDATED:
    case v1::WRONG_BACKEND:
    case v1::STORAGE_NOT_SHARED:
    case v1::ARCHIVE_READ_ONLY:
    case v1::ARCHIVE_DAMAGED:
      return kFailedPrecondition;
    case v1::CONFLICT:
    case v1::INPUT_CHANGED:
      return kAborted;
    case v1::CURSOR_EXPIRED:
    case v1::CURSOR_FOREIGN:
      return kOutOfRange;
    case v1::BUSY:
    case v1::STORE_UNAVAILABLE:
    case v1::BACKEND_UNAVAILABLE:
    case v1::ENGINE_UNAVAILABLE:
    case v1::OUTCOME_UNKNOWN:
    case v1::SHUTTING_DOWN:
    case v1::ARCHIVE_UNAVAILABLE:
      return kUnavailable;
    case v1::NO_SPACE:
    case v1::OVERLOADED:
      return kResourceExhausted;
    case v1::TIMED_OUT:
      return kDeadlineExceeded;
    case v1::CANCELLED:
      return kCancelled;
    case v1::UNAUTHENTICATED:
      return kUnauthenticated;
    case v1::PERMISSION_DENIED:
      return kPermissionDenied;
    default:
      return kInternal;
  }
}

}  // namespace

absl::Status Error(v1::ErrorReason reason, std::string_view message, std::string_view hint) {
  absl::Status status(CodeOf(reason), message);
  status.SetPayload(kReasonPayload, absl::Cord(v1::ErrorReason_Name(reason)));
  if (!hint.empty()) status.SetPayload(kHintPayload, absl::Cord(hint));
  return status;
}

v1::ErrorReason ReasonOf(const absl::Status& status) {
  v1::ErrorReason reason = v1::ERROR_REASON_UNSPECIFIED;
  if (status.ok()) return reason;
  const auto name = status.GetPayload(kReasonPayload);
  if (name && v1::ErrorReason_Parse(std::string(*name), &reason)) return reason;
  for (const v1::ErrorReason general : {v1::INVALID_ARGUMENT, v1::NOT_FOUND, v1::WRONG_STATE,
                                        v1::BACKEND_UNAVAILABLE, v1::TIMED_OUT, v1::CANCELLED}) {
    if (CodeOf(general) == status.code()) return general;
  }
  return v1::INTERNAL;
}

std::string HintOf(const absl::Status& status) {
  return std::string(status.GetPayload(kHintPayload).value_or(absl::Cord()));
}

absl::Status ErrnoError(int error, std::string_view action) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  return Error(full ? v1::NO_SPACE : v1::BACKEND_UNAVAILABLE,
               absl::StrCat(action, ": ", std::generic_category().message(error)));
}

std::string Quoted(std::string_view text) {
  const std::string shown = Shortened(text, kQuotedBytes);
  return absl::StrCat("\"", IsUtf8(text) ? absl::Utf8SafeCEscape(shown) : absl::CEscape(shown),
                      "\"");
}

}  // namespace tollkeeper
