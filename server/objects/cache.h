#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace tollkeeper::objects {

// A file that stays where it is for as long as `hold`, or a copy of it, lives.
struct LocalFile {
  std::filesystem::path path;
  std::shared_ptr<void> hold;
};

// Local copies of objects that never change, within a budget. The least recently used copy that
// nobody holds makes way. Safe to share between threads.
class Cache {
 public:
  using Fill = absl::FunctionRef<absl::Status(const std::filesystem::path& file)>;

  // It works in a folder of its own below `parent`, and clears away those of dead processes.
  Cache(std::filesystem::path parent, int64_t max_bytes)
      : parent_(std::move(parent)), max_bytes_(max_bytes) {}
  ~Cache();

  // The copy for `key`. If there is none, one caller's `fill` writes it, with `size` bytes.
  // NO_SPACE: the copies that are held leave no room.
  absl::StatusOr<LocalFile> Get(const std::string& key, int64_t size, Fill fill);

  int64_t max_bytes() const { return max_bytes_; }

  // A name for a file of the caller's own, outside the budget, which a `fill` can rename into
  // place. The file goes when the hold does, or with the folder if the process dies.
  absl::StatusOr<LocalFile> Scratch();

 private:
  struct Entry {
    std::string key;
    std::filesystem::path file;
    int64_t size = 0;
    std::mutex filling;
    bool filled = false;
  };
  // An entry is held while it has a second owner.
  using Entries = std::list<std::shared_ptr<Entry>>;

  absl::StatusOr<std::shared_ptr<Entry>> Reserve(const std::string& key, int64_t size);
  absl::Status ClaimFolder();

  const std::filesystem::path parent_;
  const int64_t max_bytes_;

  std::mutex mutex_;
  std::filesystem::path folder_;
  int folder_lock_ = -1;
  // Least recently used first.
  Entries entries_;
  absl::flat_hash_map<std::string, Entries::iterator> by_key_;
  int64_t bytes_ = 0;
  int64_t next_name_ = 0;
};

}  // namespace tollkeeper::objects
