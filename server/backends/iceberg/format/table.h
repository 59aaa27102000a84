// A table's metadata, as of one load.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/format/json.h"
#include "server/backends/iceberg/format/schema.h"

namespace tollkeeper::backends::iceberg {

inline constexpr char kMain[] = "main";
// The newest version of the format whose files we read and write.
inline constexpr int64_t kNewestFormat = 3;

// For a new file's name, which some stores check against the pattern that Java's writer uses.
std::string RandomUuid();

struct TableName {
  // Split at the last dot.
  static TableName Parse(std::string_view dotted);
  std::string ToString() const;

  // The namespace, with dots between its levels.
  std::string space;
  std::string name;
};

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent;
  std::optional<int64_t> schema_id;
  std::string manifest_list;
  Json summary;
};

struct PartitionField {
  int64_t id = 0;
  // The column whose value it is, if its transform is the identity.
  std::optional<int64_t> identity_of;
  bool is_void = false;
};

struct Table {
  // INVALID_DATA if something that every table has is missing.
  static absl::StatusOr<Table> Parse(TableName name, std::string metadata_location, Json json);

  // The snapshot that a branch or a tag points to.
  std::optional<int64_t> Head(const std::string& ref) const;

  // Null if there is none, as after it has expired.
  const Snapshot* FindSnapshot(std::optional<int64_t> id) const;

  // The snapshot and its ancestors, newest first, for as far as they have not expired.
  std::vector<const Snapshot*> History(std::optional<int64_t> id) const;

  absl::StatusOr<Schema> FindSchema(int64_t id) const;

  // Empty if it is not set.
  std::string Property(std::string_view key) const { return json["properties"][key].String(); }

  // Where a new metadata file of that name belongs.
  std::string MetadataUrl(std::string_view file_name) const;

  TableName name;
  std::string metadata_location;
  Json json;

  int64_t format_version = 0;
  // A version 1 table may have none.
  std::string uuid;
  int64_t schema_id = 0;
  std::map<std::string, int64_t> refs;
  std::map<int64_t, Snapshot> snapshots;
  std::map<int64_t, std::vector<PartitionField>> specs;
};

}  // namespace tollkeeper::backends::iceberg
