#include "server/backends/files/promotion.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"

namespace tollkeeper::backends::files {
namespace {

// The base has one entry for each suffix that the target had, such as "base.csv".
constexpr std::string_view kBaseKey = "base";
constexpr std::string_view kAttemptKey = "attempt";
constexpr std::string_view kSourceKey = "source";
constexpr std::string_view kInodeKey = "inode";
// Set if the table's folder is a file system of its own, which then holds the attempt.
constexpr std::string_view kMountedKey = "mounted";

constexpr std::string_view kFirst = "0";
constexpr std::string_view kFenced = "fenced";
// The target's other formats are removed by renaming them into this folder, so that renaming the
// folder fences that too.
constexpr std::string_view kBin = "bin";
constexpr std::string_view kClosedBin = "closed";

// Empty if there is nothing at `path`.
absl::StatusOr<std::string> IdentityAt(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const auto entry, Look(path));
  return entry ? entry->Identity() : "";
}

// Unlike an identity, it outlasts a change of times: XFS touches a folder that it exchanges.
absl::StatusOr<std::string> InodeAt(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const auto entry, Look(path));
  if (!entry) return "";
  if ((entry->facts.stx_mask & STATX_BTIME) == 0) return entry->Identity();
  const statx_timestamp& birth = entry->facts.stx_btime;
  return absl::StrCat(entry->facts.stx_ino, ":", birth.tv_sec, ".", birth.tv_nsec);
}

absl::Status LinkOrCopy(const Path& from, const Path& to) {
  if (link(from.c_str(), to.c_str()) == 0) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const File source, File::Open(from));
  ABSL_ASSIGN_OR_RETURN(const Entry entry, source.Look());
  ABSL_ASSIGN_OR_RETURN(File copy, File::Create(to));
  ABSL_RETURN_IF_ERROR(Failpoint("files.before_copy"));
  ABSL_RETURN_IF_ERROR(copy.CopyFrom(source, entry.size()));
  ABSL_RETURN_IF_ERROR(Failpoint("files.before_copy_sync"));
  return copy.Sync();
}

// One attempt to publish one version.
class Attempt {
 public:
  Attempt(const Layout& layout, const Version& version)
      : version_(&version),
        stem_(layout.Stem(version.table(), version.context())),
        suffix_(SealedSuffix(version)),
        target_(WithSuffix(suffix_)) {
    const bool mounted = version.state().contains(kMountedKey);
    const std::string id = StateOf(version, kAttemptKey);
    folder_ =
        SessionFolder(mounted ? layout.TableFolder(version.table()) : layout.publish, version) /
        (IsId(id) ? id : "unprepared");
  }

  const Version& version() const { return *version_; }
  const Path& target() const { return target_; }
  const Path& folder() const { return folder_; }

  // Makes the source, and returns its identity.
  absl::StatusOr<std::string> Prepare(const Data& sealed) const {
    ABSL_RETURN_IF_ERROR(MakeFolder(folder_.parent_path()));
    ABSL_RETURN_IF_ERROR(MakeFolder(folder_));
    ABSL_ASSIGN_OR_RETURN(const auto current, Look(target_));
    if (current && (current->is_folder() || sealed.is_folder)) {
      ABSL_RETURN_IF_ERROR(TryExchange());
    }

    const Path source = folder_ / kFirst;
    if (sealed.is_folder) {
      ABSL_RETURN_IF_ERROR(MakeFolder(source));
      for (const std::string& name : sealed.names) {
        ABSL_RETURN_IF_ERROR(LinkOrCopy(sealed.path / name, source / name));
      }
      ABSL_RETURN_IF_ERROR(SyncFolder(source));
    } else {
      ABSL_RETURN_IF_ERROR(LinkOrCopy(sealed.path, source));
    }
    if (!OtherSuffixes().empty()) {
      ABSL_RETURN_IF_ERROR(MakeFolder(folder_ / kBin));
      ABSL_RETURN_IF_ERROR(SyncSource());
    }
    return IdentityAt(source);
  }

  // Makes the source's name outlast a power cut. A lone version does without: if its source is
  // lost, it has simply not landed.
  absl::Status SyncSource() const {
    ABSL_RETURN_IF_ERROR(SyncFolder(folder_));
    ABSL_RETURN_IF_ERROR(SyncFolder(folder_.parent_path()));
    return SyncFolder(folder_.parent_path().parent_path());
  }

  // The path at which the target differs from the base, if any.
  absl::StatusOr<std::optional<Path>> FindChange() const {
    for (const std::string_view suffix : kSuffixes) {
      ABSL_ASSIGN_OR_RETURN(const std::string identity, IdentityAt(WithSuffix(suffix)));
      if (identity != Base(suffix)) return WithSuffix(suffix);
    }
    return std::nullopt;
  }

  absl::StatusOr<bool> IsUntouched() const {
    ABSL_ASSIGN_OR_RETURN(const std::string identity, IdentityAt(folder_ / kFirst));
    return !identity.empty() && identity == StateOf(*version_, kSourceKey);
  }

  absl::StatusOr<bool> IsLive() const {
    ABSL_ASSIGN_OR_RETURN(const std::string inode, InodeAt(target_));
    return !inode.empty() && inode == StateOf(*version_, kInodeKey);
  }

  // Whether the source is now the target, by this call or another.
  absl::StatusOr<bool> Land() const {
    if (Rename(folder_ / kFirst, target_).value_or(false)) return true;
    // A folder is in the way, or another daemon was here. Any other trouble will come up again.
    for (;;) {
      ABSL_ASSIGN_OR_RETURN(const std::optional<int64_t> number, FindSource());
      if (!number) return IsLive();
      const Path claim = folder_ / absl::StrCat(*number + 1);
      ABSL_ASSIGN_OR_RETURN(const bool claimed, Rename(folder_ / absl::StrCat(*number), claim));
      if (!claimed) continue;
      ABSL_ASSIGN_OR_RETURN(const std::string identity, IdentityAt(claim));
      if (identity.empty()) continue;
      // After an exchange, the name holds the old data.
      if (identity != StateOf(*version_, kSourceKey)) return IsLive();

      ABSL_RETURN_IF_ERROR(Failpoint("files.before_exchange"));
      ABSL_RETURN_IF_ERROR(MakeFolders(target_.parent_path()));
      ABSL_ASSIGN_OR_RETURN(const auto current, Look(target_));
      ABSL_ASSIGN_OR_RETURN(const bool landed,
                            Rename(claim, target_, current ? RENAME_EXCHANGE : 0));
      if (landed) return true;
    }
  }

  // After this, Land() changes nothing, even in a daemon that is paused inside it.
  absl::Status Fence() const {
    for (;;) {
      ABSL_ASSIGN_OR_RETURN(const std::optional<int64_t> number, FindSource());
      if (!number) return absl::OkStatus();
      ABSL_RETURN_IF_ERROR(Rename(folder_ / absl::StrCat(*number), folder_ / kFenced).status());
    }
  }

  // Removes the data that the target had in other formats.
  absl::Status RemoveOtherFormats() const {
    const std::vector<std::string_view> others = OtherSuffixes();
    if (others.empty()) return absl::OkStatus();
    // The new data must be durable before the old is gone.
    ABSL_RETURN_IF_ERROR(SyncFolder(target_.parent_path()));
    for (const std::string_view suffix : others) {
      ABSL_ASSIGN_OR_RETURN(const std::string identity, IdentityAt(WithSuffix(suffix)));
      if (identity != Base(suffix)) continue;
      ABSL_RETURN_IF_ERROR(Failpoint("files.before_removing_old_format"));
      ABSL_RETURN_IF_ERROR(Rename(WithSuffix(suffix), folder_ / kBin / suffix).status());
    }
    return Rename(folder_ / kBin, folder_ / kClosedBin).status();
  }

 private:
  Path WithSuffix(std::string_view suffix) const { return Path(stem_) += suffix; }

  std::string Base(std::string_view suffix) const {
    return StateOf(*version_, absl::StrCat(kBaseKey, suffix));
  }

  std::vector<std::string_view> OtherSuffixes() const {
    std::vector<std::string_view> others;
    for (const std::string_view suffix : kSuffixes) {
      if (suffix != suffix_ && !Base(suffix).empty()) others.push_back(suffix);
    }
    return others;
  }

  absl::StatusOr<std::optional<int64_t>> FindSource() const {
    ABSL_ASSIGN_OR_RETURN(const auto names, List(folder_));
    for (const std::string& name : names) {
      if (int64_t number = 0; absl::SimpleAtoi(name, &number)) return number;
    }
    return std::nullopt;
  }

  // Some file systems cannot exchange, such as NFS. A group must learn that before it starts.
  absl::Status TryExchange() const {
    ABSL_RETURN_IF_ERROR(MakeFolder(folder_ / "a"));
    ABSL_RETURN_IF_ERROR(MakeFolder(folder_ / "b"));
    if (Rename(folder_ / "a", folder_ / "b", RENAME_EXCHANGE).ok()) return absl::OkStatus();
    return Error(
        v1::UNSUPPORTED,
        absl::StrCat("the file system of ", target_.native(), " cannot swap a folder atomically"),
        "publish single files there");
  }

  const Version* version_;
  Path stem_;
  std::string suffix_;
  Path target_;
  Path folder_;
};

// In the order in which they land.
std::vector<Attempt> AttemptsOf(const Layout& layout, std::span<const Version> versions) {
  std::vector<Attempt> attempts;
  for (const Version& version : versions) attempts.emplace_back(layout, version);
  std::ranges::sort(attempts, {}, [](const Attempt& one) { return one.version().session_id(); });
  return attempts;
}

// What follows the renames.
absl::Status Finish(const Layout& layout, std::span<Version> versions) {
  std::set<Path> folders;
  for (Version& version : versions) {
    const Attempt attempt(layout, version);
    ABSL_RETURN_IF_ERROR(attempt.RemoveOtherFormats());
    folders.insert(attempt.target().parent_path());
    version.set_published_ref(attempt.target().native());
  }
  ABSL_RETURN_IF_ERROR(Failpoint("files.before_publish_sync"));
  for (const Path& folder : folders) ABSL_RETURN_IF_ERROR(SyncFolder(folder));
  return absl::OkStatus();
}

// Whether the attempt belongs in the table's folder, since no rename leaves a file system. It also
// finds what would stop the rename, while nothing has started.
absl::StatusOr<bool> NeedsTableFolder(const Layout& layout, const Version& version) {
  Path folder = layout.Stem(version.table(), version.context());
  std::optional<Entry> nearest;
  while (!nearest) {
    folder = folder.parent_path();
    ABSL_ASSIGN_OR_RETURN(nearest, Look(folder, Links::kFollow));
  }
  if (access((folder / ".").c_str(), W_OK) != 0) return Cannot("write in", folder);
  for (const Path& place : {layout.publish, layout.TableFolder(version.table())}) {
    ABSL_ASSIGN_OR_RETURN(const auto entry, Look(place, Links::kFollow));
    if (entry && entry->SharesMountWith(*nearest)) return place != layout.publish;
  }
  return Error(v1::UNSUPPORTED,
               absl::StrCat(folder.native(), " is not on the file system of its table's folder"));
}

absl::Status Fenced(const Attempt& attempt) {
  return Error(v1::BACKEND_UNAVAILABLE,
               absl::StrCat("this attempt to publish ", attempt.target().native(), " was stopped"));
}

}  // namespace

absl::Status NoteBase(const Layout& layout, Version& version) {
  const Path stem = layout.Stem(version.table(), version.context());
  for (const std::string_view suffix : kSuffixes) {
    ABSL_ASSIGN_OR_RETURN(std::string identity, IdentityAt(Path(stem) += suffix));
    const std::string key = absl::StrCat(kBaseKey, suffix);
    version.mutable_state()->erase(key);
    if (!identity.empty()) (*version.mutable_state())[key] = std::move(identity);
  }
  return absl::OkStatus();
}

absl::Status PrepareAttempt(const Layout& layout, const Data& sealed, Version& version) {
  ABSL_ASSIGN_OR_RETURN(const bool mounted, NeedsTableFolder(layout, version));
  auto& state = *version.mutable_state();
  state.erase(kMountedKey);
  if (mounted) state[kMountedKey] = "";
  state[kAttemptKey] = RandomId();

  const Attempt attempt(layout, version);
  absl::Cleanup undo = [&] { Remove(attempt.folder()).IgnoreError(); };
  ABSL_ASSIGN_OR_RETURN(std::string source, attempt.Prepare(sealed));
  state[kSourceKey] = std::move(source);
  ABSL_ASSIGN_OR_RETURN(state[kInodeKey], InodeAt(attempt.folder() / kFirst));
  ABSL_RETURN_IF_ERROR(Failpoint("files.after_prepare"));
  std::move(undo).Cancel();
  return absl::OkStatus();
}

absl::StatusOr<bool> SeesAttempt(const Layout& layout, const Version& version) {
  ABSL_ASSIGN_OR_RETURN(const auto folder, Look(Attempt(layout, version).folder()));
  return folder.has_value();
}

absl::Status Promote(const Layout& layout, std::span<Version> versions) {
  const std::vector<Attempt> attempts = AttemptsOf(layout, versions);
  for (const Attempt& attempt : attempts) {
    ABSL_ASSIGN_OR_RETURN(const std::optional<Path> change, attempt.FindChange());
    ABSL_ASSIGN_OR_RETURN(const bool untouched, attempt.IsUntouched());
    if (!change && untouched) continue;
    // The change may be this very attempt, in the hands of another call.
    ABSL_ASSIGN_OR_RETURN(const bool landed, Settle(layout, versions));
    if (landed) return absl::OkStatus();
    if (!change) return Fenced(attempt);
    return Error(v1::CONFLICT,
                 absl::StrCat(change->native(), " changed while this session was open"),
                 "nothing was published; run the load again");
  }
  // Once a group has started, the rest of it must need no space and survive a power cut.
  for (const Attempt& attempt : attempts) {
    ABSL_RETURN_IF_ERROR(MakeFolders(attempt.target().parent_path()));
    if (attempts.size() > 1) {
      ABSL_RETURN_IF_ERROR(attempt.SyncSource());
    }
  }
  ABSL_RETURN_IF_ERROR(Failpoint("files.before_rename"));
  for (const Attempt& attempt : attempts) {
    ABSL_ASSIGN_OR_RETURN(const bool landed, attempt.Land());
    if (!landed) return Fenced(attempt);
    ABSL_RETURN_IF_ERROR(Failpoint("files.after_rename"));
    if (attempts.size() > 1 && &attempt == &attempts.front()) {
      ABSL_RETURN_IF_ERROR(SyncFolder(attempt.target().parent_path()));
    }
  }
  return Finish(layout, versions);
}

absl::StatusOr<bool> Settle(const Layout& layout, std::span<Version> versions) {
  const std::vector<Attempt> attempts = AttemptsOf(layout, versions);
  if (attempts.empty()) return true;
  ABSL_RETURN_IF_ERROR(attempts.front().Fence());
  ABSL_RETURN_IF_ERROR(Failpoint("files.after_fence"));

  bool started = false;
  for (const Attempt& attempt : attempts) {
    ABSL_ASSIGN_OR_RETURN(const bool live, attempt.IsLive());
    started |= live;
  }
  if (!started) {
    for (const Attempt& attempt : attempts) ABSL_RETURN_IF_ERROR(attempt.Fence());
    return false;
  }
  for (const Attempt& attempt : attempts) {
    ABSL_ASSIGN_OR_RETURN(const bool landed, attempt.Land());
    ABSL_ASSIGN_OR_RETURN(const auto folder, Look(attempt.folder()));
    // A source that has left its folder did land, even if an outside writer has replaced it since.
    if (!landed && !folder) {
      return Error(v1::BACKEND_UNAVAILABLE,
                   absl::StrCat("cannot finish a group: ", attempt.folder().native(), " is gone"));
    }
  }
  ABSL_RETURN_IF_ERROR(Finish(layout, versions));
  return true;
}

}  // namespace tollkeeper::backends::files
