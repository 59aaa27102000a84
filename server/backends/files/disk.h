// The file system, with errors as statuses that name the path.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace tollkeeper::backends::files {

using Path = std::filesystem::path;

// The error in errno, as "cannot VERB PATH: why".
absl::Status Cannot(std::string_view verb, const Path& path);

// What a name stands for.
struct Entry {
  bool is_folder() const { return S_ISDIR(facts.stx_mode); }
  bool is_file() const { return S_ISREG(facts.stx_mode); }
  int64_t size() const { return static_cast<int64_t>(facts.stx_size); }

  // Changes when it is written to.
  std::string Stamp() const;
  // Changes when it is written to or replaced, but not when it is renamed or linked. It leaves out
  // the device, whose number differs between the machines that mount it.
  std::string Identity() const;
  // Whether one can be renamed into the other.
  bool SharesMountWith(const Entry& other) const;

  struct statx facts;
};

enum class Links { kStop, kFollow };

// Nothing, if there is no such name.
absl::StatusOr<std::optional<Entry>> Look(const Path& path, Links links = Links::kStop);

// An open file or folder.
class File {
 public:
  // Opens a file or folder to read. It follows no last link, and waits for no FIFO.
  static absl::StatusOr<File> Open(const Path& path);
  // As Open(), for a name in this very folder, even if the folder's own name was taken from it.
  absl::StatusOr<File> OpenInside(const std::string& name) const;
  // Creates a file that did not exist.
  static absl::StatusOr<File> Create(const Path& path);

  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)), path_(std::move(other.path_)) {}
  ~File();

  absl::StatusOr<Entry> Look() const;
  // At most `size` bytes, and fewer only at the end.
  absl::StatusOr<std::string> Read(int64_t offset, size_t size) const;
  absl::Status Append(std::string_view bytes);
  // Fills this empty file with up to `size` bytes, by reflink where the file system has them.
  absl::Status CopyFrom(const File& source, int64_t size);
  // Has the disk start on what was written, so that Sync() has less to wait for.
  void StartWriteback();
  absl::Status Sync();

 private:
  File(int fd, Path path) : fd_(fd), path_(std::move(path)) {}

  int fd_;
  Path path_;
};

// The names in a folder, sorted. None, if there is no such folder.
absl::StatusOr<std::vector<std::string>> List(const Path& folder);

// Harmless if it exists. Not durable until its parent is synced.
absl::Status MakeFolder(const Path& folder);
// With its parents, durably.
absl::Status MakeFolders(const Path& folder);

absl::Status SyncFolder(const Path& folder);

// False if `from` or the folder of `to` is gone. `flags` are those of renameat2().
absl::StatusOr<bool> Rename(const Path& from, const Path& to, unsigned flags = 0);

// Removes a file, or a folder with all in it, if there is one. It follows no link.
absl::Status Remove(const Path& path);

}  // namespace tollkeeper::backends::files
