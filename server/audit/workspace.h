// What the parts of one audit share.
#pragma once

#include <cstddef>
#include <filesystem>

#include "server/audit/control.h"

namespace tollkeeper::audit {

class InstancePool;

// From [audit] in the settings.
struct Resources {
  size_t threads = 1;
  size_t memory_bytes = size_t{1} << 30;
  // The pieces in which threads take a CSV file.
  size_t block_bytes = 512 << 10;
  // Off, types are settled before any check runs, and keys are grouped in plain SQL.
  bool fast_path = true;
  // Not a setting. An export has one thread, which keeps rows in order by itself, and DuckDB bounds
  // a row group's bytes only if it is not also asked to.
  bool exporting = false;
};

struct Workspace {
  Resources resources;
  Control& control;
  // An empty folder, which is removed after the audit.
  std::filesystem::path scratch;
  // Whether results and messages may show the table's values.
  bool samples = true;
  // Its instances have these resources. Without it, each DuckDB is started when it is needed.
  InstancePool* instances = nullptr;
};

}  // namespace tollkeeper::audit
