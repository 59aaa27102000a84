#include "server/base/hash_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper {

absl::Status HashFile(const std::filesystem::path& file, std::span<Sha256* const> hashes) {
  const auto failure = [&] { return ErrnoError(errno, "cannot read " + AsUtf8(file.native())); };
  const int fd = open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0) return failure();
  const absl::Cleanup closer = [fd] { close(fd); };
  // Small enough to stay in the processor's cache between the read and the hash.
  std::array<char, 64 << 10> buffer;
  for (;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (count <= 0) return count == 0 ? absl::OkStatus() : failure();
    for (Sha256* hash : hashes) hash->Update(std::string_view(buffer.data(), count));
  }
}

absl::StatusOr<std::string> Sha256OfFile(const std::filesystem::path& file) {
  Sha256 hash;
  ABSL_RETURN_IF_ERROR(HashFile(file, std::array{&hash}));
  return hash.Finish();
}

}  // namespace tollkeeper
