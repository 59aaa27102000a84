// Objects as files.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/base/copy_file.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/objects/driver.h"

namespace tollkeeper::objects {
namespace {

namespace fs = std::filesystem;

// Starts the name of an object that is still being written.
constexpr std::string_view kDraftPrefix = ".draft-";

absl::Status Cannot(std::string_view verb, const Address& object, int error = errno) {
  const absl::Status status =
      ErrnoError(error, absl::StrCat("cannot ", verb, " ", object.ToString()));
  return error == EACCES || error == EPERM || error == EROFS ? AsRefusal(status) : status;
}

bool IsDraft(const fs::path& file) { return file.filename().native().starts_with(kDraftPrefix); }

absl::StatusOr<Entry> EntryOf(const Address& object) {
  struct stat status{};
  if (stat(object.path.c_str(), &status) != 0) {
    return errno == ENOENT || errno == ENOTDIR ? Missing(object) : Cannot("read", object);
  }
  if (!S_ISREG(status.st_mode)) {
    return Error(v1::INVALID_DATA, absl::StrCat(object.ToString(), " is not a regular file"));
  }
  return Entry{.size = status.st_size,
               .modified = absl::TimeFromTimespec(status.st_mtim),
               .arrived = absl::TimeFromTimespec(status.st_ctim)};
}

// Visits the regular files at any depth.
absl::Status Walk(const Address& folder, absl::FunctionRef<void(const fs::path&, Entry)> visit) {
  std::error_code error;
  fs::recursive_directory_iterator at(folder.path, fs::directory_options::follow_directory_symlink,
                                      error);
  if (error == std::errc::no_such_file_or_directory) return absl::OkStatus();
  for (; !error && at != fs::recursive_directory_iterator(); at.increment(error)) {
    absl::StatusOr<Entry> entry = EntryOf({.path = at->path()});
    if (absl::IsUnavailable(entry.status())) return entry.status();
    if (entry.ok()) visit(at->path(), *std::move(entry));
  }
  return error ? Cannot("list", folder, error.value()) : absl::OkStatus();
}

absl::Status SyncFolder(const fs::path& folder) {
  const int fd = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0) return Cannot("open", {.path = folder});
  const absl::Cleanup closer = [fd] { close(fd); };
  return fsync(fd) == 0 ? absl::OkStatus() : Cannot("sync", {.path = folder});
}

absl::Status MakeFolders(const fs::path& folder) {
  if (access(folder.c_str(), F_OK) == 0) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(MakeFolders(folder.parent_path()));
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
    return Cannot("create", {.path = folder});
  }
  return SyncFolder(folder.parent_path());
}

// Has `fill` write a draft beside the object, which then takes its name.
absl::Status Replace(const Address& object, absl::FunctionRef<absl::Status(int fd)> fill) {
  const fs::path folder = fs::path(object.path).parent_path();
  ABSL_RETURN_IF_ERROR(MakeFolders(folder));
  const fs::path draft = folder / absl::StrCat(kDraftPrefix, RandomId());
  const int fd = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (fd < 0) return Cannot("create", object);
  const absl::Cleanup closer = [fd] { close(fd); };
  absl::Cleanup remover = [&] { unlink(draft.c_str()); };
  ABSL_RETURN_IF_ERROR(fill(fd));
  ABSL_RETURN_IF_ERROR(Failpoint("objects.before_rename"));
  if (fsync(fd) != 0) return Cannot("sync", object);
  if (rename(draft.c_str(), object.path.c_str()) != 0) return Cannot("create", object);
  std::move(remover).Cancel();
  return SyncFolder(folder);
}

class Disk : public Driver {
 public:
  absl::Status Probe(const Address& folder) override {
    if (access(folder.path.c_str(), R_OK | X_OK) != 0) return Cannot("read", folder);
    return absl::OkStatus();
  }

  absl::StatusOr<Entry> Stat(const Address& object) override { return EntryOf(object); }

  absl::Status List(const Address& folder, absl::FunctionRef<void(const Entry&)> visit) override {
    return Walk(folder, [&](const fs::path& file, Entry entry) {
      entry.path = file.lexically_relative(folder.path);
      if (!IsDraft(file)) visit(entry);
    });
  }

  absl::StatusOr<std::string> Read(const Address& object, int64_t max_bytes) override {
    ABSL_ASSIGN_OR_RETURN(const Entry entry, EntryOf(object));
    const int64_t size = entry.size;
    if (size > max_bytes) return TooLong(object, max_bytes);
    const int fd = open(object.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return Cannot("read", object);
    const absl::Cleanup closer = [fd] { close(fd); };
    std::string bytes(size, '\0');
    for (int64_t done = 0; done < size;) {
      const ssize_t count = read(fd, bytes.data() + done, size - done);
      if (count < 0) return Cannot("read", object);
      if (count == 0) return WrongSize(object, size);
      done += count;
    }
    return bytes;
  }

  absl::Status Download(const Address& object, int64_t size, const fs::path& file) override {
    ABSL_RETURN_IF_ERROR(CheckFile(object, size));
    std::error_code error;
    fs::copy_file(object.path, file, fs::copy_options::overwrite_existing, error);
    return error ? Cannot("copy", object, error.value()) : absl::OkStatus();
  }

  absl::Status Write(const Address& object, std::string_view bytes) override {
    return Replace(object, [&](int fd) -> absl::Status {
      while (!bytes.empty()) {
        const ssize_t count = write(fd, bytes.data(), bytes.size());
        if (count < 0) return Cannot("write", object);
        bytes.remove_prefix(count);
      }
      return absl::OkStatus();
    });
  }

  absl::Status Upload(const fs::path& file, const Address& object) override {
    const int source = open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (source < 0) return ErrnoError(errno, "cannot read " + file.native());
    const absl::Cleanup closer = [source] { close(source); };
    return Replace(object, [&](int fd) -> absl::Status {
      return CopyFile(source, fd) ? absl::OkStatus() : Cannot("write", object);
    });
  }

  absl::Status AbortUploads(const Address& folder, absl::Time before) override {
    return Walk(folder, [&](const fs::path& file, const Entry& entry) {
      if (IsDraft(file) && entry.modified < before) unlink(file.c_str());
    });
  }

  absl::Status Remove(const Address& object) override {
    if (unlink(object.path.c_str()) != 0 && errno != ENOENT) return Cannot("remove", object);
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Driver> MakeDisk() { return std::make_unique<Disk>(); }

absl::Status CheckFile(const Address& object, int64_t size) {
  ABSL_ASSIGN_OR_RETURN(const Entry found, EntryOf(object));
  return found.size == size ? absl::OkStatus() : WrongSize(object, size);
}

}  // namespace tollkeeper::objects
