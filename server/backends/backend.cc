#include "server/backends/backend.h"

#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::backends {

absl::StatusOr<std::unique_ptr<Upload>> Backend::StartUpload(const Version& version) {
  return Error(v1::UNSUPPORTED,
               absl::StrCat("the backend of ", version.table(), " takes no uploads"),
               "write to the session's ref instead, as `tollkeeper run` does");
}

}  // namespace tollkeeper::backends
