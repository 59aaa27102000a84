// Servers that speak S3 differ in the conditions that they honour, and ignore others in silence.
#pragma once

#include "absl/status/statusor.h"
#include "server/objects/s3.h"

namespace tollkeeper::objects {

struct Abilities {
  // An upload that was aborted cannot be completed, and one that was completed keeps its mark.
  bool settles_uploads = false;
  // Complete() honours both kinds of Condition.
  bool conditional_writes = false;
  // SendCopy() copies the edition that it is given, and no other.
  bool conditional_copies = false;
};

// Finds out by trying, on the object `scratch`, which it makes and removes.
absl::StatusOr<Abilities> TryAbilities(S3Driver& s3, const Address& scratch);

}  // namespace tollkeeper::objects
