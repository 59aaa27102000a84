// DuckDB takes longer to start than to audit a small table, so instances are kept ready.
#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/duckdb/api.h"
#include "server/audit/workspace.h"

namespace tollkeeper::audit {

// A running DuckDB. One audit has it at a time.
struct Instance {
  // In memory, unless `database` names a file, which is opened read-only. DuckDB makes the folder
  // `spill` if it needs one, and removes it.
  static absl::StatusOr<std::unique_ptr<Instance>> Start(
      const Resources& resources, const std::filesystem::path& spill,
      const std::filesystem::path& database = {});

  Owned<duckdb_database, duckdb_close> database;
  std::filesystem::path spill;
  // What it may read has been settled, for good.
  bool confined = false;
  // How many private names it has given out.
  int names = 0;
};

// An instance that was allowed a file never serves a second audit. One that was allowed none may:
// it has no tables, its settings are locked, and what a SELECT can change belongs to the
// connection. Safe to share between threads.
class InstancePool {
 public:
  // Instances spill below `scratch`.
  InstancePool(const Resources& resources, std::filesystem::path scratch)
      : resources_(resources), scratch_(std::move(scratch)) {}

  // One that no audit has used.
  absl::StatusOr<std::unique_ptr<Instance>> TakeNew();
  // Starts one for the next TakeNew(), in the background.
  void StartSpare();

  // One that is new, or may read no file.
  absl::StatusOr<std::unique_ptr<Instance>> TakeFileless();
  // Keeps such a one for another audit, unless it has spilled or grown.
  void ReturnFileless(std::unique_ptr<Instance> instance);

 private:
  absl::StatusOr<std::unique_ptr<Instance>> Start() const;

  const Resources resources_;
  const std::filesystem::path scratch_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Instance>> fileless_;
  std::future<absl::StatusOr<std::unique_ptr<Instance>>> spare_;
};

}  // namespace tollkeeper::audit
