#include "server/objects/driver.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::objects {

constexpr std::string_view kRefusalPayload = "tollkeeper/refusal";

absl::Status AsRefusal(absl::Status status) {
  status.SetPayload(kRefusalPayload, absl::Cord());
  return status;
}

bool IsRefusal(const absl::Status& status) {
  return status.GetPayload(kRefusalPayload).has_value();
}

absl::Status Missing(const Address& object) {
  return Error(v1::NOT_FOUND, absl::StrCat(object.ToString(), " does not exist"));
}

absl::Status TooLong(const Address& object, int64_t max_bytes) {
  return Error(v1::LIMIT_EXCEEDED,
               absl::StrCat(object.ToString(), " is longer than ", max_bytes, " bytes"));
}

absl::Status WrongSize(const Address& object, int64_t size) {
  return Error(v1::INVALID_DATA, absl::StrCat(object.ToString(), " does not have the ", size,
                                              " bytes that were recorded for it"));
}

}  // namespace tollkeeper::objects
