// The settings of an `iceberg` backend. docs/iceberg.md describes them.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/catalog/catalog.h"
#include "server/backends/iceberg/scan/snapshot_source.h"
#include "server/backends/registry.h"
#include "server/objects/storage.h"

namespace tollkeeper::backends::iceberg {

struct Options {
  // It touches neither the catalog nor the storage.
  static absl::StatusOr<Options> Read(const Configuration& configuration);

  // Declared first, since the catalog may use it.
  std::unique_ptr<objects::Storage> storage;
  std::unique_ptr<Catalog> catalog;
  // For a table whose name has no dot.
  std::string default_namespace;
  EngineOptions engine;
  bool sweeps = true;
};

}  // namespace tollkeeper::backends::iceberg
