// Objects as files.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"
#include "server/objects/driver.h"

namespace tollkeeper::objects {
namespace {

namespace fs = std::filesystem;

absl::Status Cannot(std::string_view verb, const Address& object, int error = errno) {
  return ErrnoError(error, absl::StrCat("cannot ", verb, " ", object.ToString()));
}

absl::StatusOr<int64_t> SizeOf(const Address& object) {
  struct stat status{};
  if (stat(object.path.c_str(), &status) != 0) {
    return errno == ENOENT || errno == ENOTDIR ? Missing(object) : Cannot("read", object);
  }
  if (!S_ISREG(status.st_mode)) {
    return Error(v1::INVALID_DATA, absl::StrCat(object.ToString(), " is not a regular file"));
  }
  return status.st_size;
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

class Disk : public Driver {
 public:
  absl::Status Probe(const Address& folder) override {
    if (access(folder.path.c_str(), R_OK | X_OK) != 0) return Cannot("read", folder);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Read(const Address& object, int64_t max_bytes) override {
    ABSL_ASSIGN_OR_RETURN(const int64_t size, SizeOf(object));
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
    const fs::path folder = fs::path(object.path).parent_path();
    ABSL_RETURN_IF_ERROR(MakeFolders(folder));
    const int fd = open(object.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) return Cannot("create", object);
    const absl::Cleanup closer = [fd] { close(fd); };
    absl::Cleanup remover = [&] { unlink(object.path.c_str()); };
    while (!bytes.empty()) {
      const ssize_t count = write(fd, bytes.data(), bytes.size());
      if (count < 0) return Cannot("write", object);
      bytes.remove_prefix(count);
    }
    if (fsync(fd) != 0) return Cannot("sync", object);
    std::move(remover).Cancel();
    return SyncFolder(folder);
  }

  absl::Status Remove(const Address& object) override {
    if (unlink(object.path.c_str()) != 0 && errno != ENOENT) return Cannot("remove", object);
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Driver> MakeDisk() { return std::make_unique<Disk>(); }

absl::Status CheckFile(const Address& object, int64_t size) {
  ABSL_ASSIGN_OR_RETURN(const int64_t found, SizeOf(object));
  return found == size ? absl::OkStatus() : WrongSize(object, size);
}

}  // namespace tollkeeper::objects
