// Preloaded into a daemon under test, this makes its disk full or its syncs fail, for as long as
// the file named by $FAULTY_DISK_SWITCH says so. disk.py is the other side.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace {

struct Switch {
  // ENOSPC, EIO or 0.
  std::atomic<int> error;
  // Of the calls that could fail, one in this many does.
  std::atomic<int> one_in;
  std::atomic<int> calls;
  std::atomic<int> failures;
};

Switch& TheSwitch() {
  static void* const mapped = [] {
    const char* path = std::getenv("FAULTY_DISK_SWITCH");
    const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC);
    return mmap(nullptr, sizeof(Switch), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }();
  if (mapped == MAP_FAILED) std::abort();
  return *static_cast<Switch*>(mapped);
}

bool Fails(int error) {
  Switch& now = TheSwitch();
  if (now.error != error || ++now.calls % now.one_in != 0) return false;
  ++now.failures;
  errno = error;
  return true;
}

// The log and the sockets are spared.
bool IsFull(int file) {
  struct stat facts{};
  return TheSwitch().error == ENOSPC && file > STDERR_FILENO && fstat(file, &facts) == 0 &&
         S_ISREG(facts.st_mode) && Fails(ENOSPC);
}

}  // namespace

#define REAL(name)                                                                  \
  [] {                                                                              \
    static auto* real = reinterpret_cast<decltype(name)*>(dlsym(RTLD_NEXT, #name)); \
    return real;                                                                    \
  }()

// NOLINTBEGIN: the C library chose these names.
extern "C" {

ssize_t write(int file, const void* bytes, size_t size) {
  return IsFull(file) ? -1 : REAL(write)(file, bytes, size);
}

ssize_t writev(int file, const iovec* parts, int count) {
  return IsFull(file) ? -1 : REAL(writev)(file, parts, count);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  return IsFull(file) ? -1 : REAL(pwrite)(file, bytes, size, at);
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t at) {
  return IsFull(file) ? -1 : REAL(pwrite64)(file, bytes, size, at);
}

ssize_t sendfile(int to, int from, off_t* at, size_t size) noexcept {
  return IsFull(to) ? -1 : REAL(sendfile)(to, from, at, size);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return access(path, F_OK) != 0 && Fails(ENOSPC) ? -1 : REAL(mkdir)(path, mode);
}

int fsync(int file) { return Fails(EIO) ? -1 : REAL(fsync)(file); }

int fdatasync(int file) { return Fails(EIO) ? -1 : REAL(fdatasync)(file); }
}
// NOLINTEND
