#include "server/backends/files/disk.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/base/copy_file.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::files {
namespace {

constexpr int kReadFlags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
constexpr unsigned kFacts = STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID;

absl::Status Failed(std::string_view verb, const Path& path, int error) {
  return ErrnoError(error, absl::StrCat("cannot ", verb, " ", AsUtf8(path.native())));
}

}  // namespace

absl::Status Cannot(std::string_view verb, const Path& path) { return Failed(verb, path, errno); }

std::string Entry::Stamp() const {
  return absl::StrCat(is_folder() ? 0 : size(), ":", facts.stx_mtime.tv_sec, ".",
                      facts.stx_mtime.tv_nsec);
}

std::string Entry::Identity() const { return absl::StrCat(facts.stx_ino, ":", Stamp()); }

bool Entry::SharesMountWith(const Entry& other) const {
  return facts.stx_mnt_id == other.facts.stx_mnt_id &&
         facts.stx_dev_major == other.facts.stx_dev_major &&
         facts.stx_dev_minor == other.facts.stx_dev_minor;
}

absl::StatusOr<std::optional<Entry>> Look(const Path& path, Links links) {
  Entry entry{};
  const int flags = links == Links::kStop ? AT_SYMLINK_NOFOLLOW : 0;
  // A network file system must not answer from its cache: another replica may just have renamed.
  if (statx(AT_FDCWD, path.c_str(), flags | AT_STATX_FORCE_SYNC, kFacts, &entry.facts) == 0) {
    return entry;
  }
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  return Cannot("look at", path);
}

absl::StatusOr<File> File::Open(const Path& path) {
  const int fd = open(path.c_str(), kReadFlags);
  if (fd < 0) return Cannot("open", path);
  return File(fd, path);
}

absl::StatusOr<File> File::OpenInside(const std::string& name) const {
  Path path = path_ / name;
  const int fd = openat(fd_, name.c_str(), kReadFlags);
  if (fd < 0) return Cannot("open", path);
  return File(fd, std::move(path));
}

absl::StatusOr<File> File::Create(const Path& path) {
  const int fd = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (fd < 0) return Cannot("create", path);
  return File(fd, path);
}

File::~File() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<Entry> File::Look() const {
  Entry entry{};
  if (statx(fd_, "", AT_EMPTY_PATH, kFacts, &entry.facts) != 0) return Cannot("look at", path_);
  return entry;
}

absl::StatusOr<std::string> File::Read(int64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fd_, &bytes[done], size - done, offset + done));
    if (count < 0) return Cannot("read", path_);
    if (count == 0) break;
    done += count;
  }
  bytes.resize(done);
  return bytes;
}

absl::Status File::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd_, bytes.data(), bytes.size()));
    if (count < 0) return Cannot("write", path_);
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status File::CopyFrom(const File& source, int64_t size) {
  return CopyFile(source.fd_, fd_, size) ? absl::OkStatus() : Cannot("copy to", path_);
}

void File::StartWriteback() { sync_file_range(fd_, 0, 0, SYNC_FILE_RANGE_WRITE); }

absl::Status File::Sync() { return fsync(fd_) == 0 ? absl::OkStatus() : Cannot("sync", path_); }

absl::StatusOr<std::vector<std::string>> List(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error && error.value() != ENOENT) return Failed("list", folder, error.value());
  std::ranges::sort(names);
  return names;
}

absl::Status MakeFolder(const Path& folder) {
  if (mkdir(folder.c_str(), 0777) == 0 || errno == EEXIST) return absl::OkStatus();
  return Cannot("create the folder", folder);
}

absl::Status MakeFolders(const Path& folder) {
  ABSL_ASSIGN_OR_RETURN(const auto entry, Look(folder, Links::kFollow));
  if (entry && entry->is_folder()) return absl::OkStatus();
  if (entry) return Failed("create the folder", folder, EEXIST);
  ABSL_RETURN_IF_ERROR(MakeFolders(folder.parent_path()));
  ABSL_RETURN_IF_ERROR(MakeFolder(folder));
  // The name may have been taken by a link that leads nowhere.
  if (access(folder.c_str(), F_OK) != 0) return Cannot("create the folder", folder);
  return SyncFolder(folder.parent_path());
}

absl::Status SyncFolder(const Path& folder) {
  // The dot lets the folder be a symbolic link.
  ABSL_ASSIGN_OR_RETURN(File file, File::Open(folder / "."));
  return file.Sync();
}

absl::StatusOr<bool> Rename(const Path& from, const Path& to, unsigned flags) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0) return true;
  if (errno == ENOENT) return false;
  return Cannot("rename to", to);
}

absl::Status Remove(const Path& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) return absl::OkStatus();
  std::error_code error;
  // Another daemon may be removing it too, and take a name from under this one.
  for (int tries = 0; tries < 3; ++tries) {
    std::filesystem::remove_all(path, error);
    if (!error) return absl::OkStatus();
  }
  return Failed("remove", path, error.value());
}

}  // namespace tollkeeper::backends::files
