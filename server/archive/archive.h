// A content-addressed store, with the same layout in a folder and in a bucket:
//
//   objects/5f/5f3a...   a file or a snapshot's record, under its SHA-256
//   roots/NAME           what keeps objects alive
//   notices/NAME         the objects that a collection is about to remove; see collect.h
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/archive/read_cache.h"
#include "server/archive/records.h"
#include "server/objects/driver.h"
#include "server/settings/settings.h"

namespace tollkeeper::archive {

enum class Shelf { kObjects, kRoots, kNotices };

// Safe to share between threads, and between daemons that know nothing of each other. Trouble with
// the storage is ARCHIVE_UNAVAILABLE, ARCHIVE_READ_ONLY or NO_SPACE.
class Archive {
 public:
  // Reads [archive], but for its retention. It touches no storage.
  static absl::StatusOr<std::unique_ptr<Archive>> Open(const settings::Section& section,
                                                       const std::filesystem::path& home,
                                                       const std::filesystem::path& scratch);

  // Whether it can be reached and, unless it is read-only by its settings, written to.
  absl::Status Probe();

  // ARCHIVE_READ_ONLY if the settings say so. The storage may refuse all the same.
  absl::Status CheckWritable() const;

  // An item's size and age, if it is there.
  absl::StatusOr<std::optional<objects::Entry>> Find(Shelf shelf, std::string_view name);
  // With each item's name as its path.
  absl::StatusOr<std::vector<objects::Entry>> List(Shelf shelf);
  // Succeeds if it is not there.
  absl::Status Delete(Shelf shelf, std::string_view name);

  // Durably, and whole or not at all.
  absl::Status Write(Shelf shelf, std::string_view name, std::string_view text);
  absl::Status Put(const FileSet::File& file);

  // A root or a notice. NOT_FOUND, or ARCHIVE_DAMAGED if it cannot be understood.
  absl::StatusOr<Root> ReadRoot(Shelf shelf, std::string_view name);

  // An object as a local file, whose hash has just been checked. It is only for reading, and soon.
  // NOT_FOUND, or ARCHIVE_DAMAGED if its content is wrong.
  absl::StatusOr<std::filesystem::path> Get(std::string_view hash);
  // Likewise, but it asks the storage and not the cache, and keeps nothing.
  absl::Status Rehash(std::string_view hash);

  bool is_local() const { return address_.is_local(); }

  // Brings the cache of a bucket back within its budget.
  void TrimCache() const;

  // Removes what is left of writes that were cut short long ago.
  absl::Status AbortOldUploads();

  // A new local folder, which goes with the last copy of the pointer.
  absl::StatusOr<std::shared_ptr<std::filesystem::path>> NewScratch() const;

 private:
  Archive() = default;

  objects::Address FolderOf(Shelf shelf) const;
  objects::Address AddressOf(Shelf shelf, std::string_view name) const;
  // Checks the object where it lies, or after downloading it to `copy`.
  absl::Status CheckObject(std::string_view hash, const std::filesystem::path& copy);

  objects::Address address_;
  std::unique_ptr<objects::Driver> driver_;
  bool read_only_ = false;
  // Null for a folder.
  std::unique_ptr<ReadCache> cache_;
  std::filesystem::path scratch_;
};

}  // namespace tollkeeper::archive
