// Which files hold a snapshot's rows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/format/manifest.h"
#include "server/backends/iceberg/format/table.h"
#include "server/backends/iceberg/scan/filter.h"
#include "server/objects/storage.h"

namespace tollkeeper::backends::iceberg {

// They last as long as the planner that found them.
using Files = std::vector<const ContentFile*>;

// Whether an error lies in the table's files, so that asking again cannot help.
bool IsTableFault(const absl::Status& status);

// `status`, with the file that it is about.
absl::Status InFile(const absl::Status& status, std::string_view url);

// Reads each manifest at most once, and only those that a question needs. Used by one thread at a
// time. `storage` and `table` outlive it.
class Planner {
 public:
  struct Difference {
    Files added;
    Files removed;
  };

  // Its files have what Matches() needs for `filter`.
  Planner(objects::Storage& storage, const Table& table, const Filter& filter);

  // From `base` to `snapshot`, of data files or of delete files. With no base, all are added.
  absl::StatusOr<Difference> Compare(std::optional<int64_t> base, int64_t snapshot, bool deletes);

  // The snapshot's delete files that may apply to any of `data`.
  absl::StatusOr<Files> DeletesFor(const Files& data, int64_t snapshot);

 private:
  absl::StatusOr<std::vector<Manifest>> ManifestsOf(std::optional<int64_t> snapshot, bool deletes);
  absl::StatusOr<Files> FilesOf(std::span<const Manifest> manifests);

  objects::Storage& storage_;
  const Table& table_;
  std::vector<int64_t> bounded_;
  std::map<int64_t, std::vector<Manifest>> lists_;
  std::map<std::string, std::vector<ContentFile>> manifests_;
};

}  // namespace tollkeeper::backends::iceberg
