// Fetched copies on this machine. An entry is a file or a folder, named after its content: the
// SHA-256 of "NAME\0SHA256\n" for each of its files, and then its suffix. _cache.py does the same.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/sha256.h"
#include "tollkeeper/v1/history.pb.h"

namespace tollkeeper::client {

// Where these files belong. It refuses a list whose names could lead anywhere else, so call it
// before the rest.
absl::StatusOr<std::filesystem::path> CacheEntry(const std::filesystem::path& cache,
                                                 const v1::FileList& list);

// Whether the entry holds these files and nothing else. It hashes them all.
bool IsIntact(const std::filesystem::path& entry, const v1::FileList& list);

// An entry on its way in, which nobody sees until it is whole and verified.
class Download {
 public:
  Download(std::filesystem::path entry, v1::FileList list)
      : entry_(std::move(entry)), list_(std::move(list)) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download();

  absl::Status Start();
  // The files' bytes, in the order listed.
  absl::Status Add(std::string_view chunk);
  // Puts it in place, over a damaged entry if there is one.
  absl::Status Finish();

 private:
  std::filesystem::path CurrentPath() const;
  // Verifies and closes the files that have all their bytes, and opens the next.
  absl::Status Advance();

  const std::filesystem::path entry_;
  const v1::FileList list_;
  std::filesystem::path scratch_;
  // The file that is being written.
  int index_ = 0;
  std::ofstream out_;
  int64_t written_ = 0;
  Sha256 hash_;
};

}  // namespace tollkeeper::client
