// Hands a CSV file's rows to DuckDB as a table function, converting only the columns that it asks
// for.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/csv/reader.h"
#include "server/audit/csv/reading.h"
#include "server/audit/duckdb/database.h"

namespace tollkeeper::audit::csv {

// A column under one reading.
struct View {
  size_t column;
  Reading reading;
  std::atomic<bool> has_words = false;
};

// What scans read. It changes only between queries.
struct ScanState {
  const Workspace& workspace;
  Conventions conventions;
  std::unique_ptr<Reader> reader;
  std::deque<View> views;
  // The blocks that a partial scan reads.
  std::vector<size_t> chosen;
  // A value did not fit its view, which failed the query.
  std::atomic<bool> misfit = false;
};

// The function's first column, and those after it.
std::string PositionName();
std::string ViewName(size_t view);

// Returns the SQL that calls it. `state` outlives every query that does.
absl::StatusOr<std::string> AddScanner(DuckDb& database, ScanState& state, bool partial);

}  // namespace tollkeeper::audit::csv
