#include "server/backends/backend.h"

#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::backends {

std::string StateOf(const Version& version, std::string_view key) {
  const auto found = version.state().find(key);
  return found == version.state().end() ? "" : found->second;
}

bool IsId(std::string_view text) {
  return text.size() == 24 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

absl::StatusOr<std::unique_ptr<Upload>> Backend::StartUpload(const Version& version) {
  return Error(v1::UNSUPPORTED,
               absl::StrCat("the backend of ", version.table(), " takes no uploads"),
               "write to the session's ref instead, as `tollkeeper run` does");
}

}  // namespace tollkeeper::backends
