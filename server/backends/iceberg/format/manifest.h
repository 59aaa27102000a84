// Manifest lists, and the manifests that they name.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/format/table.h"

namespace tollkeeper::backends::iceberg {

struct Manifest {
  std::string url;
  int64_t size = 0;
  int64_t spec_id = 0;
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t snapshot_id = 0;
  // How many of its files are live, where the list says.
  std::optional<int64_t> live_files;
};

struct Bytes {
  std::string bytes;
};

// A partition value as Avro holds it: a date is a count of days, and a decimal is Bytes.
using Scalar = std::variant<std::monostate, bool, int64_t, double, std::string, Bytes>;

// Something about each of a few columns, by field id.
template <typename T>
struct ByColumn : std::vector<std::pair<int64_t, T>> {
  // Null if there is nothing about that column.
  const T* Find(int64_t id) const {
    for (const auto& [column, value] : *this) {
      if (column == id) return &value;
    }
    return nullptr;
  }
};

// A live data file or delete file.
struct ContentFile {
  enum Content { kData, kPositionDeletes, kEqualityDeletes };

  Content content = kData;
  std::string url;
  // In upper case.
  std::string format;
  int64_t size = 0;
  int64_t rows = 0;
  int64_t sequence_number = 0;
  // The snapshot that added it.
  int64_t snapshot_id = 0;
  bool encrypted = false;

  // Equal for files of one partition, and perhaps for others. Empty if the spec has no partitions.
  std::string partition_key;
  // The columns that its partition fixes.
  ByColumn<Scalar> identities;
  ByColumn<int64_t> null_counts;
  // In Iceberg's binary form.
  ByColumn<std::string> lower_bounds;
  ByColumn<std::string> upper_bounds;
  // The one data file that a delete file concerns, or empty.
  std::string referenced_file;
};

// Both are safe on any input, and fail as avro::Read() does.
absl::StatusOr<std::vector<Manifest>> ParseManifestList(std::string_view bytes);

// Bounds are kept only for the columns in `bounded`.
absl::StatusOr<std::vector<ContentFile>> ParseManifest(std::string_view bytes,
                                                       const Manifest& manifest,
                                                       std::span<const PartitionField> spec,
                                                       std::span<const int64_t> bounded);

// The manifest list of a snapshot with no rows, in any version of the format.
std::string EmptyManifestList();

}  // namespace tollkeeper::backends::iceberg
