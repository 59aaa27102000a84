// Where tables are found and commits are decided.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/iceberg/catalog/change.h"
#include "server/backends/iceberg/catalog/database.h"
#include "server/backends/iceberg/catalog/rest_client.h"
#include "server/backends/iceberg/format/table.h"
#include "server/objects/storage.h"

namespace tollkeeper::backends::iceberg {

// Safe to share between threads. Making one touches nothing.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual absl::Status Probe() = 0;

  // False once the catalog is known to have no transactions. It asks nobody.
  virtual bool MayCommitGroups() = 0;

  // NOT_FOUND only if the catalog itself says that there is no such table.
  virtual absl::StatusOr<Table> Load(const TableName& name) = 0;

  virtual absl::StatusOr<std::vector<TableName>> List() = 0;

  // Commits all of the changes, or none.
  // CONFLICT: none was made, because a table has changed since its load. Load and decide again.
  // Any other error: they may have been made.
  virtual absl::Status Commit(std::span<const Change> changes) = 0;
};

// `warehouse` is what the server calls it, or empty.
std::unique_ptr<Catalog> MakeRestCatalog(RestOptions options, std::string warehouse);

// The `iceberg_tables` of PyIceberg's SQL catalog and Java's JDBC catalog. `storage` outlives it.
std::unique_ptr<Catalog> MakeSqlCatalog(Database database, std::string catalog_name,
                                        objects::Storage& storage);

}  // namespace tollkeeper::backends::iceberg
