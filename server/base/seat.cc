#include "server/base/seat.h"

#include <sys/stat.h>

#include <fstream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/base/crypto.h"

namespace tollkeeper {

absl::StatusOr<Seat> Seat::Take(const std::filesystem::path& home) {
  for (int number = 0;; ++number) {
    const std::filesystem::path folder = home / "run" / absl::StrCat(number);
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) return ErrnoError(error.value(), "cannot use the home folder " + home.string());
    absl::StatusOr<FileLock> lock = FileLock::Take(folder / "lock");
    if (ReasonOf(lock.status()) == v1::BUSY) continue;
    ABSL_RETURN_IF_ERROR(lock.status());

    Seat seat{.lock = *std::move(lock), .scratch = folder / "scratch", .daemon = RandomId()};
    std::ifstream(folder / "daemon") >> seat.predecessor;
    std::ofstream(folder / "daemon") << seat.daemon;
    std::filesystem::remove_all(seat.scratch, error);
    // Audits spill rows here.
    if (mkdir(seat.scratch.c_str(), 0700) != 0) {
      return ErrnoError(errno, "cannot create " + seat.scratch.string());
    }
    return seat;
  }
}

}  // namespace tollkeeper
