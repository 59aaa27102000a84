#include "client/cli/project.h"

#include <dirent.h>
#include <sys/file.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cli/contract_file.h"
#include "client/cli/output.h"

namespace tollkeeper::cli {
namespace {

constexpr std::string_view kLockfileName = "tollkeeper.lock";

absl::Status OutOfStep(std::string_view message, std::string_view hint = "run `tollkeeper pin`") {
  return client::Error(absl::StatusCode::kFailedPrecondition, v1::WRONG_STATE, message, hint);
}

// The lock is on the folder, since the lockfile itself gets replaced. A file system that has no
// locks goes without.
std::shared_ptr<void> TakeTurn(const std::filesystem::path& folder) {
  DIR* opened = opendir(folder.empty() ? "." : folder.c_str());
  if (opened == nullptr) return nullptr;
  flock(dirfd(opened), LOCK_EX);
  return std::shared_ptr<DIR>(opened, closedir);
}

}  // namespace

std::string Project::Entry::Name() const { return Describe(read().table(), read().context()); }

std::string Project::Entry::Mismatch() const {
  if (!pin) return "it is not in the lockfile";
  if (!declared) return "the manifest no longer reads it";
  const bool same = declared->connection() == pin->read().connection() &&
                    declared->query() == pin->read().query();
  return same ? "" : "its connection or query has changed since it was pinned";
}

absl::StatusOr<Project> Project::Open(Invocation& in, Purpose purpose) {
  Project project;
  project.frozen_ = in.Has("--frozen");
  project.manifest_path_ = in.Has("--manifest") ? in.Get("--manifest") : std::string(kManifest);
  project.lockfile_path_ = project.manifest_path_.parent_path() / kLockfileName;
  if (purpose == Purpose::kChange) project.turn_ = TakeTurn(project.manifest_path_.parent_path());

  ABSL_ASSIGN_OR_RETURN(project.lockfile_, Lockfile::Read(project.lockfile_path_));
  if (project.lockfile_) {
    for (const auto& [key, pin] : project.lockfile_->pins) project.entries_[key].pin = pin;
  } else if (project.frozen_) {
    return OutOfStep(absl::StrCat("there is no ", project.lockfile_path_.string()));
  }
  std::error_code ignored;
  if (purpose != Purpose::kFetch || project.frozen_ || in.Has("--manifest") ||
      std::filesystem::exists(project.manifest_path_, ignored)) {
    ABSL_ASSIGN_OR_RETURN(const auto parsed, ParseFile(in, project.manifest_path_, "the manifest"));
    for (const v1::Read& read : parsed.reads()) project.entries_[KeyOf(read)].declared = read;
  }
  ABSL_RETURN_IF_ERROR(project.CheckFrozen());
  return project;
}

absl::Status Project::CheckFrozen() const {
  if (!frozen_) return absl::OkStatus();
  for (const auto& [key, entry] : entries_) {
    if (const std::string why = entry.Mismatch(); !why.empty()) {
      return OutOfStep(absl::StrCat(lockfile_path_.string(), " does not match ",
                                    manifest_path_.string(), " on ", entry.Name(), ": ", why));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<const Project::Entry*>> Project::Select(const v1::Read& wanted,
                                                                   bool exact_first) const {
  const ReadKey sought = KeyOf(wanted);
  std::vector<const Entry*> found;
  for (const auto& [key, entry] : entries_) {
    if (!entry.declared || key.first != sought.first) continue;
    if (exact_first && key == sought) return std::vector{&entry};
    if (std::ranges::includes(key.second, sought.second)) found.push_back(&entry);
  }
  if (!found.empty()) return found;
  return client::Invalid(absl::StrCat(manifest_path_.string(), " does not read ",
                                      Describe(wanted.table(), wanted.context())),
                         "declare it under [[reads]]");
}

absl::StatusOr<v1::ReadDataRequest> Project::Resolve(const v1::Read& wanted) const {
  const ReadKey sought = KeyOf(wanted);
  std::vector<const Entry*> found;
  for (const auto& [key, entry] : entries_) {
    if (key.first != sought.first) continue;
    if (key == sought || (sought.second.empty() && !entries_.contains(sought))) {
      found.push_back(&entry);
    }
  }
  if (found.size() > 1) {
    return client::Invalid(absl::StrCat(wanted.table(), " is read in ", found.size(), " contexts"),
                           "choose one with --ctx");
  }
  for (const auto& [key, entry] : entries_) {
    // The daemon may ignore the further keys, and would then give unpinned data for a pinned read.
    if (found.empty() && entry.pin && key.first == sought.first &&
        std::ranges::includes(sought.second, key.second)) {
      return OutOfStep(absl::StrCat(Describe(wanted.table(), wanted.context()),
                                    " is not pinned, but ", entry.Name(), " is"),
                       "ask for that, or declare this context under [[reads]]");
    }
  }
  if (found.empty() && frozen_) {
    return OutOfStep(absl::StrCat(lockfile_path_.string(), " does not pin ",
                                  Describe(wanted.table(), wanted.context())),
                     "declare it under [[reads]], and run `tollkeeper pin`");
  }
  v1::ReadDataRequest request;
  if (found.empty() || !found.front()->pin) {
    *request.mutable_current() = found.empty() ? wanted : found.front()->read();
    return request;
  }
  const Entry& entry = *found.front();
  // Neither the old pin nor unpinned data is what the manifest now asks for.
  if (entry.declared && !entry.Mismatch().empty()) {
    return OutOfStep(absl::StrCat(entry.Name(), ": ", entry.Mismatch()));
  }
  *request.mutable_pin() = *entry.pin;
  return request;
}

}  // namespace tollkeeper::cli
