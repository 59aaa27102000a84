// A summary of every table, kept so that a refresh of the page costs only what has changed.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "server/ops/status/views.pb.h"
#include "server/store/store.h"

namespace tollkeeper::ops {

// Reads a table's row, with its last `cells` partitions.
Row ReadRow(store::Snapshot& snapshot, std::string_view table, int cells);

// The row's condition, with its deadline taken into account.
Condition ConditionAt(const Row& row, absl::Time now);

// Safe to share between threads. It holds nothing until it is first looked at.
class Board {
 public:
  static constexpr int kCells = 14;

  // By TableKey().
  using Rows = std::map<std::string, Row>;

  explicit Board(store::Store& store) : store_(store) {}

  // Brings the rows up to date, and shows them to `look`, with the store's time.
  absl::Status Look(absl::FunctionRef<void(const Rows&, absl::Time now)> look);

 private:
  store::Store& store_;
  std::mutex mutex_;
  Rows rows_;
  // What `rows_` is as of.
  v1::Cursor cursor_;
};

}  // namespace tollkeeper::ops
