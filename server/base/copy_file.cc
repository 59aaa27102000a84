#include "server/base/copy_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace tollkeeper {

bool CopyFile(int from, int to, int64_t size) {
  constexpr int64_t kStepBytes = 16 << 20;
  if (ioctl(to, FICLONE, from) == 0) return true;
  // Unlike copy_file_range(), this works between any two file systems.
  for (off_t offset = 0; offset < size;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(sendfile(to, from, &offset, std::min(size - offset, kStepBytes)));
    if (count <= 0) return count == 0;
    if (count == kStepBytes) sync_file_range(to, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  return true;
}

}  // namespace tollkeeper
