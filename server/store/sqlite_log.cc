#include "server/store/sqlite_log.h"

#include <sqlite3.h>

#include <new>
#include <string>

namespace tollkeeper::store {
namespace {

// The usual file system takes less than 128 KiB at a time.
constexpr size_t kJoinedBytes = 120 << 10;

sqlite3_vfs* UsualVfs() {
  static sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
  return vfs;
}

// An open log. SQLite allocates it, with room behind it for the usual file system's own.
struct LogFile : sqlite3_file {
  static LogFile& Of(sqlite3_file* file) { return *static_cast<LogFile*>(file); }

  sqlite3_file* usual() { return reinterpret_cast<sqlite3_file*>(this + 1); }

  int Flush() {
    if (pending.empty()) return SQLITE_OK;
    const int code =
        usual()->pMethods->xWrite(usual(), pending.data(), static_cast<int>(pending.size()), start);
    pending.clear();
    return code;
  }

  // Bytes that belong at `start`.
  std::string pending;
  sqlite3_int64 start = 0;
};

// Passes a call on. With kFlush, what is pending is written first.
template <auto kMethod, bool kFlush, typename... Arguments>
int Pass(sqlite3_file* file, Arguments... arguments) {
  LogFile& log = LogFile::Of(file);
  const int code = kFlush ? log.Flush() : SQLITE_OK;
  return code != SQLITE_OK ? code : (log.usual()->pMethods->*kMethod)(log.usual(), arguments...);
}

int WriteLog(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  LogFile& log = LogFile::Of(file);
  if (offset != log.start + std::ssize(log.pending) || log.pending.size() + size > kJoinedBytes) {
    if (const int code = log.Flush(); code != SQLITE_OK) return code;
    log.start = offset;
  }
  log.pending.append(static_cast<const char*>(bytes), size);
  return SQLITE_OK;
}

// Whatever is pending belongs to a transaction that was abandoned.
int CloseLog(sqlite3_file* file) {
  const int code = Pass<&sqlite3_io_methods::xClose, false>(file);
  LogFile::Of(file).~LogFile();
  return code;
}

constexpr sqlite3_io_methods kLogMethods = {
    .iVersion = 1,
    .xClose = CloseLog,
    .xRead = Pass<&sqlite3_io_methods::xRead, true>,
    .xWrite = WriteLog,
    .xTruncate = Pass<&sqlite3_io_methods::xTruncate, true>,
    .xSync = Pass<&sqlite3_io_methods::xSync, true>,
    .xFileSize = Pass<&sqlite3_io_methods::xFileSize, true>,
    .xLock = Pass<&sqlite3_io_methods::xLock, false>,
    .xUnlock = Pass<&sqlite3_io_methods::xUnlock, false>,
    .xCheckReservedLock = Pass<&sqlite3_io_methods::xCheckReservedLock, false>,
    .xFileControl = Pass<&sqlite3_io_methods::xFileControl, false>,
    .xSectorSize = Pass<&sqlite3_io_methods::xSectorSize, false>,
    .xDeviceCharacteristics = Pass<&sqlite3_io_methods::xDeviceCharacteristics, false>,
};

int OpenFile(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* opened) {
  if ((flags & SQLITE_OPEN_WAL) == 0) {
    return UsualVfs()->xOpen(UsualVfs(), name, file, flags, opened);
  }
  auto* log = new (file) LogFile{};
  const int code = UsualVfs()->xOpen(UsualVfs(), name, log->usual(), flags, opened);
  // SQLite closes a file only if it has methods, and an unused LogFile holds nothing.
  log->pMethods = log->usual()->pMethods == nullptr ? nullptr : &kLogMethods;
  return code;
}

}  // namespace

const char* JoinedLogVfs() {
  static sqlite3_vfs vfs = [] {
    sqlite3_vfs joined = *UsualVfs();
    joined.zName = "tollkeeper";
    joined.szOsFile += sizeof(LogFile);
    joined.xOpen = OpenFile;
    return joined;
  }();
  static const int registered [[maybe_unused]] = sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
  return vfs.zName;
}

}  // namespace tollkeeper::store
