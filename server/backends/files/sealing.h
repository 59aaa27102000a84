// Private copies of what was written. Each has a name of its own, so that a second seal of a
// session cannot touch the first.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/backend.h"
#include "server/backends/files/disk.h"

namespace tollkeeper::backends::files {

// A sealed or published file, or folder of files.
struct Data {
  // Nothing, if there is none at `path`.
  static absl::StatusOr<std::optional<Data>> At(const Path& path);

  // The files that hold rows, in order.
  std::vector<Path> Parts() const;
  // All of its files, with no hashes.
  absl::StatusOr<FileSet> Files(std::string_view suffix) const;

  Path path;
  bool is_folder = false;
  // What a folder holds, sorted, with its markers.
  std::vector<std::string> names;
};

// An upload of at most `max_bytes` straight into `folder`, the session's own.
std::unique_ptr<Upload> NewUpload(const Path& folder, const Version& version, int64_t max_bytes);

// Seals a copy of the file or folder at `ref` in `folder`.
absl::Status SealCopy(const Path& ref, const Path& folder, Version& version,
                      const Expected& expected);

// The version's sealed data in `folder`. INVALID_DATA if anything has touched it since.
absl::StatusOr<Data> FindSealed(const Path& folder, const Version& version);

// With the hashes that the seal took, if it did.
absl::StatusOr<FileSet> FilesOfSealed(const Data& sealed, const Version& version);

// Such as ".csv.gz".
std::string SealedSuffix(const Version& version);

}  // namespace tollkeeper::backends::files
