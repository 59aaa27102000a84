// Whole versions, into the archive and out of it.
#pragma once

#include <string>
#include <string_view>

#include "server/archive/archive.h"

namespace tollkeeper::archive {

// Names a copy: by its id, by whose it must be, and for people.
struct Copy {
  std::string id;
  std::string subject;
  std::string label;
};

// Hashes the files that have no hash yet.
absl::Status AddHashes(FileSet& content);

// Adds the snapshot's missing objects under the root `name`, and so completes a partial copy. With
// `overwrite` it replaces the others too. The files must not change meanwhile.
// BUSY if a collection stays in the way.
absl::Status Keep(Archive& archive, std::string_view name, std::string_view label,
                  const Snapshot& snapshot, bool overwrite = false);

// Each of the rest fails with ARCHIVE_DAMAGED, naming the copy, unless the copy is whole.

// Adds the root `name` to a copy that is there already.
absl::Status Hold(Archive& archive, std::string_view name, const Copy& copy);

// Looks for every object in the storage itself, without reading the files.
absl::StatusOr<Snapshot> Inspect(Archive& archive, const Copy& copy);

// The files, whose hashes have just been checked.
absl::StatusOr<FileSet> Fetch(Archive& archive, const Copy& copy);

}  // namespace tollkeeper::archive
