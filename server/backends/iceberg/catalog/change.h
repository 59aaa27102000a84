// One table's part in a commit.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/backends/iceberg/format/table.h"

namespace tollkeeper::backends::iceberg {

struct Change {
  // A snapshot with no parent and no rows.
  struct EmptySnapshot {
    int64_t id = 0;
    std::string manifest_list;
  };

  // What the change was decided on. It must still be the same table, these refs must be where they
  // are here (or still absent), and with `keeps_schema` its schema must be the same.
  Table table;
  std::vector<std::string> kept_refs;
  bool keeps_schema = false;

  std::optional<EmptySnapshot> snapshot;
  // A ref that exists keeps its retention settings.
  std::map<std::string, int64_t> set_branches;
  std::map<std::string, int64_t> set_tags;
  // Whatever the table's `history.expire.max-ref-age-ms`.
  bool tags_never_expire = false;
  std::vector<std::string> removed_refs;
  std::map<std::string, std::string> properties;
};

// The REST protocol's CommitTableRequest, or for several changes its CommitTransactionRequest.
std::string CommitRequest(std::span<const Change> changes, absl::Time now);

struct NextMetadata {
  std::string text;
  // The earlier metadata files that its log no longer names.
  std::vector<std::string> forgotten;
};

// The metadata file that the change leads to, with every key kept that we do not know.
// UNSUPPORTED for a newer version of the format, and INVALID_DATA for malformed metadata.
absl::StatusOr<NextMetadata> Apply(const Change& change, absl::Time now);

}  // namespace tollkeeper::backends::iceberg
