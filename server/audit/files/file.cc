#include "server/audit/files/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

constexpr uint64_t kReserveBytes = 64 << 20;

absl::Status Failed(int error, std::string_view action, const std::filesystem::path& path) {
  return ErrnoError(error, absl::StrCat("cannot ", action, " ", path.native()));
}

}  // namespace

absl::StatusOr<File> File::Open(const std::filesystem::path& path) {
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
  struct stat facts{};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &facts) != 0) {
    return Failed(errno, "read", path);
  }
  if (!S_ISREG(facts.st_mode)) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat(Quoted(path.filename().native()), " is not a regular file"));
  }
  file.size_ = facts.st_size;
  file.inode_ = facts.st_ino;
  return file;
}

absl::StatusOr<File> File::Create(const std::filesystem::path& folder) {
  std::string name = folder / "XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) return Failed(errno, "create a file in", folder);
  return File(descriptor, name);
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status File::Read(uint64_t offset, size_t bytes, char* out) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t got = pread(descriptor_, out + done, bytes - done, offset + done);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return Failed(got == 0 ? EIO : errno, "read", path_);
    done += got;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> File::ReadSome(uint64_t offset, size_t bytes) const {
  std::string text(std::min<uint64_t>(bytes, size_ - std::min(offset, size_)), '\0');
  ABSL_RETURN_IF_ERROR(Read(offset, text.size(), text.data()));
  return text;
}

absl::Status File::Write(uint64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t put =
        pwrite(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) return Failed(errno, "write", path_);
    done += put;
  }
  return absl::OkStatus();
}

absl::Status File::Append(std::string_view bytes) {
  struct statvfs disk{};
  if (size_ > kReserveBytes / 8 && fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0 &&
      disk.f_bavail * disk.f_frsize < kReserveBytes) {
    return Failed(ENOSPC, "write", path_);
  }
  ABSL_RETURN_IF_ERROR(Write(size_, bytes));
  size_ += bytes.size();
  return absl::OkStatus();
}

}  // namespace tollkeeper::audit
