// When tables fall overdue. No data is newer than its publish, so a table breaks its contract's
// freshness at the latest when that much time has passed since the last one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/store/transaction.h"

namespace tollkeeper::ops {

struct Deadline {
  std::string table;
  absl::Time time;
};

// For those of `tables` whose contract has a freshness check that blocks. A table that was never
// published counts from when its contract was stored.
std::vector<Deadline> Deadlines(store::Snapshot& snapshot, std::span<const TableRecord> tables);

}  // namespace tollkeeper::ops
