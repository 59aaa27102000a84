#include "server/objects/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/base/crypto.h"
#include "server/core/error.h"

namespace tollkeeper::objects {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolderPrefix = "objects-";

// A descriptor that holds the lock, or -1.
int Lock(const fs::path& folder, int flags) {
  const int fd = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0 || flock(fd, LOCK_EX | flags) == 0) return fd;
  close(fd);
  return -1;
}

}  // namespace

Cache::~Cache() {
  if (folder_lock_ < 0) return;
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  close(folder_lock_);
}

absl::StatusOr<LocalFile> Cache::Get(const std::string& key, int64_t size, Fill fill) {
  ABSL_ASSIGN_OR_RETURN(const std::shared_ptr<Entry> entry, Reserve(key, size));
  const std::scoped_lock lock(entry->filling);
  if (!entry->filled || access(entry->file.c_str(), R_OK) != 0) {
    const absl::Status status = fill(entry->file);
    entry->filled = status.ok();
    if (!status.ok()) {
      unlink(entry->file.c_str());
      return status;
    }
  }
  return LocalFile{entry->file, entry};
}

absl::StatusOr<LocalFile> Cache::Scratch() {
  const std::scoped_lock lock(mutex_);
  ABSL_RETURN_IF_ERROR(ClaimFolder());
  const fs::path file = folder_ / absl::StrCat(next_name_++);
  return LocalFile{file, std::shared_ptr<void>(nullptr, [file](void*) { unlink(file.c_str()); })};
}

absl::StatusOr<std::shared_ptr<Cache::Entry>> Cache::Reserve(const std::string& key, int64_t size) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    entries_.splice(entries_.end(), entries_, found->second);
    return entries_.back();
  }
  ABSL_RETURN_IF_ERROR(ClaimFolder());

  const auto fits = [&] { return size <= max_bytes_ - bytes_; };
  for (auto next = entries_.begin(); size <= max_bytes_ && !fits() && next != entries_.end();) {
    const auto oldest = next++;
    if (oldest->use_count() > 1) continue;
    unlink((*oldest)->file.c_str());
    bytes_ -= (*oldest)->size;
    by_key_.erase((*oldest)->key);
    entries_.erase(oldest);
  }
  if (!fits()) {
    return Error(v1::NO_SPACE,
                 absl::StrCat("the objects in use do not fit the cache of ", max_bytes_, " bytes"),
                 "raise cache_size in the settings, or audit on a remote engine");
  }
  bytes_ += size;
  entries_.push_back(std::make_shared<Entry>(key, folder_ / absl::StrCat(next_name_++), size));
  by_key_[key] = std::prev(entries_.end());
  return entries_.back();
}

absl::Status Cache::ClaimFolder() {
  if (folder_lock_ >= 0) return absl::OkStatus();
  const auto failure = [&](int error) {
    return ErrnoError(error, absl::StrCat("cannot make a cache in ", Quoted(parent_.string())));
  };
  std::error_code error;
  fs::create_directories(parent_, error);
  if (error) return failure(error.value());
  // Keeps another process from taking our folder for a dead one's before we have locked it.
  const int parent_lock = Lock(parent_, 0);
  if (parent_lock < 0) return failure(errno);
  const absl::Cleanup unlock = [parent_lock] { close(parent_lock); };

  for (fs::directory_iterator other(parent_, error), end; other != end; other.increment(error)) {
    if (!other->path().filename().string().starts_with(kFolderPrefix)) continue;
    if (const int abandoned = Lock(other->path(), LOCK_NB); abandoned >= 0) {
      fs::remove_all(other->path(), error);
      close(abandoned);
    }
  }
  folder_ = parent_ / absl::StrCat(kFolderPrefix, RandomId());
  if (mkdir(folder_.c_str(), 0700) != 0) return failure(errno);
  folder_lock_ = Lock(folder_, LOCK_NB);
  return folder_lock_ < 0 ? failure(errno) : absl::OkStatus();
}

}  // namespace tollkeeper::objects
