// A table's earlier snapshots: going back to one, and keeping one from expiring.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/catalog/catalog.h"
#include "server/core/version.pb.h"

namespace tollkeeper::backends::iceberg {

// As Backend::Restore(), FindVersion() and SetTag(). A label is a snapshot's id.
absl::Status RestoreSnapshot(Catalog& catalog, Version& version, const Version& earlier);
absl::StatusOr<int64_t> FindPinnable(const Table& table, std::string_view label);
absl::Status SetPinTag(Catalog& catalog, const TableName& name, const std::string& tag,
                       std::string_view label);

}  // namespace tollkeeper::backends::iceberg
