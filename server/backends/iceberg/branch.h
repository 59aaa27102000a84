// A session's branch, from opening to the seal.
#pragma once

#include "absl/status/status.h"
#include "server/backends/iceberg/catalog/catalog.h"
#include "server/core/version.pb.h"
#include "server/objects/storage.h"

namespace tollkeeper::backends::iceberg {

// As Backend::Create() and Backend::Seal().
absl::Status OpenBranch(Catalog& catalog, objects::Storage& storage, Table table, Version& version);
absl::Status SealBranch(Catalog& catalog, objects::Storage& storage, Version& version);

}  // namespace tollkeeper::backends::iceberg
