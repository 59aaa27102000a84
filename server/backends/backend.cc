#include "server/backends/backend.h"

#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::backends {
namespace {

absl::Status Lacks(std::string_view table, std::string_view what) {
  return Error(v1::UNSUPPORTED, absl::StrCat("the backend of ", table, " has no ", what));
}

}  // namespace

std::string StateOf(const Version& version, std::string_view key) {
  const auto found = version.state().find(key);
  return found == version.state().end() ? "" : found->second;
}

bool IsId(std::string_view text) {
  return text.size() == kIdDigits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

absl::StatusOr<std::unique_ptr<Upload>> Backend::StartUpload(const Version& version) {
  return Error(v1::UNSUPPORTED,
               absl::StrCat("the backend of ", version.table(), " takes no uploads"),
               "write to the session's ref instead, as `tollkeeper run` does");
}

absl::StatusOr<FileSet> Backend::SealedFiles(const Version& version) {
  return Lacks(version.table(), "files");
}

absl::StatusOr<FileSet> Backend::PublishedFiles(std::string_view table,
                                                const Context& /*context*/) {
  return Lacks(table, "files");
}

absl::Status Backend::Restore(Version& version, const Version& /*earlier*/) {
  return Lacks(version.table(), "history of its own");
}

absl::StatusOr<std::string> Backend::FindVersion(std::string_view table,
                                                 std::string_view /*label*/) {
  return Lacks(table, "time travel");
}

absl::Status Backend::SetTag(std::string_view table, std::string_view /*tag*/,
                             std::string_view /*label*/) {
  return Lacks(table, "tags");
}

}  // namespace tollkeeper::backends
