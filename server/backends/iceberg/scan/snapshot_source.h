#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/backends/iceberg/format/table.h"
#include "server/core/source.h"
#include "server/objects/storage.h"

namespace tollkeeper::backends::iceberg {

// Where audits run unless their caller says otherwise.
struct EngineOptions {
  // Empty for the embedded engine.
  std::string connection;
  // The remote engine's name for the Iceberg catalog, or empty.
  std::string catalog;
};

// One snapshot, as an audit is to see it.
struct SnapshotView {
  Table table;
  Schema schema;
  int64_t snapshot = 0;
  // The rows in files that this snapshot does not have are the written ones.
  std::optional<int64_t> base;
  Context context;
};

// `storage` outlives it.
std::unique_ptr<Source> MakeSnapshotSource(objects::Storage& storage, EngineOptions engine,
                                           SnapshotView view);

}  // namespace tollkeeper::backends::iceberg
