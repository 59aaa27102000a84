#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/backends/iceberg/catalog/catalog.h"

namespace tollkeeper::backends::iceberg {

// Drops the refs that dead sessions left in any table of the catalog. Thread-safe.
class Sweeper {
 public:
  // As Backend::Sweep().
  absl::StatusOr<std::vector<std::string>> Sweep(Catalog& catalog, absl::Time before,
                                                 absl::FunctionRef<bool(std::string_view)> is_live);

 private:
  std::mutex mutex_;
  // A ref has no age of its own. It is at least as old as its table's last commit, and on a busy
  // table, as the first sweep that saw it.
  std::map<std::string, absl::Time> first_seen_;
};

}  // namespace tollkeeper::backends::iceberg
