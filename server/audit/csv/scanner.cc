#include "server/audit/csv/scanner.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::audit::csv {
namespace {

// For the optimiser, which orders joins by it.
constexpr size_t kTypicalRowBytes = 100;

struct Function {
  ScanState& state;
  bool partial;
  std::weak_ptr<void> lifetime;

  size_t blocks() const { return partial ? state.chosen.size() : state.reader->blocks(); }
};

// One scan, shared by its threads.
struct Scan {
  std::vector<idx_t> columns;
  std::atomic<size_t> next = 0;
};

// One thread's part in it.
struct Cursor {
  Block block;
  size_t index = 0;
  size_t row = 0;
  std::vector<uint64_t> valid;
};

duckdb_logical_type TypeOf(const Reading& reading) {
  switch (reading.kind) {
    using enum Reading::Kind;
    case kDecimal:
      return duckdb_create_decimal_type(kNarrowDigits, reading.scale);
    case kWide:
      return duckdb_create_decimal_type(kWideDigits, reading.scale);
    case kPresence:
    case kBoolean:
      return duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN);
    case kText:
      return duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    case kInteger:
      return duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    case kDouble:
      return duckdb_create_logical_type(DUCKDB_TYPE_DOUBLE);
    case kDate:
      return duckdb_create_logical_type(DUCKDB_TYPE_DATE);
    case kTimestamp:
      return duckdb_create_logical_type(DUCKDB_TYPE_TIMESTAMP_TZ);
  }
  std::unreachable();
}

void Bind(duckdb_bind_info info) {
  const auto& function = *static_cast<Function*>(duckdb_bind_get_extra_info(info));
  if (function.lifetime.expired()) return duckdb_bind_set_error(info, "its audit ended");
  const ScanState& state = function.state;
  duckdb_bind_add_result_column(info, PositionName().c_str(),
                                OwnedType(duckdb_create_logical_type(DUCKDB_TYPE_BIGINT)).handle);
  for (size_t i = 0; i < state.views.size(); ++i) {
    duckdb_bind_add_result_column(info, ViewName(i).c_str(),
                                  OwnedType(TypeOf(state.views[i].reading)).handle);
  }
  const size_t bytes = function.blocks() * state.workspace.resources.block_bytes;
  duckdb_bind_set_cardinality(info, bytes / kTypicalRowBytes + 1, /*exact=*/false);
}

void StartScan(duckdb_init_info info) {
  auto* scan = new Scan;
  duckdb_init_set_init_data(info, scan, &Delete<Scan>);
  for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i) {
    scan->columns.push_back(duckdb_init_get_column_index(info, i));
  }
  const auto& function = *static_cast<Function*>(duckdb_init_get_extra_info(info));
  duckdb_init_set_max_threads(info, std::max<size_t>(function.blocks(), 1));
}

void StartCursor(duckdb_init_info info) {
  duckdb_init_set_init_data(info, new Cursor, &Delete<Cursor>);
}

bool Fill(ScanState& state, View& view, Cursor& cursor, size_t count, duckdb_vector vector) {
  cursor.valid.assign((count + 63) / 64, ~uint64_t{0});
  Output output{duckdb_vector_get_data(vector), cursor.valid.data()};
  if (!Convert(cursor.block, view.column, cursor.row, count, view.reading, state.conventions,
               output)) {
    return false;
  }
  if (output.has_words) view.has_words = true;
  if (output.has_nulls) {
    duckdb_vector_ensure_validity_writable(vector);
    std::ranges::copy(cursor.valid, duckdb_vector_get_validity(vector));
  }
  return true;
}

// Long strings point into the cursor's block. DuckDB copies any that it keeps past its next call.
void Next(duckdb_function_info info, duckdb_data_chunk chunk) {
  const auto& function = *static_cast<Function*>(duckdb_function_get_extra_info(info));
  auto& scan = *static_cast<Scan*>(duckdb_function_get_init_data(info));
  auto& cursor = *static_cast<Cursor*>(duckdb_function_get_local_init_data(info));
  ScanState& state = function.state;
  while (cursor.row == cursor.block.rows()) {
    const size_t turn = scan.next++;
    if (turn >= function.blocks()) return duckdb_data_chunk_set_size(chunk, 0);
    cursor.index = function.partial ? state.chosen[turn] : turn;
    cursor.row = 0;
    // The table asks the reader why.
    if (!state.reader->Load(cursor.index, cursor.block).ok()) {
      return duckdb_function_set_error(info, "the file cannot be read");
    }
    state.workspace.control.Advance(static_cast<double>(turn) / function.blocks());
  }
  const size_t count = std::min<size_t>(cursor.block.rows() - cursor.row, duckdb_vector_size());
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    const idx_t column = scan.columns[i];
    if (column == 0) {
      auto* positions = static_cast<int64_t*>(duckdb_vector_get_data(vector));
      std::iota(positions, positions + count, PositionOf(cursor.index, cursor.row));
    } else if (column <= state.views.size() &&
               !Fill(state, state.views[column - 1], cursor, count, vector)) {
      state.misfit = true;
      return duckdb_function_set_error(info, "a value does not fit its column's type");
    }
  }
  cursor.row += count;
  duckdb_data_chunk_set_size(chunk, count);
}

}  // namespace

std::string PositionName() { return absl::StrCat(kPrivatePrefix, "position"); }

std::string ViewName(size_t view) { return absl::StrCat(kPrivatePrefix, "view", view); }

absl::StatusOr<std::string> AddScanner(DuckDb& database, ScanState& state, bool partial) {
  const std::string name = database.NewName();
  const Owned<duckdb_table_function, duckdb_destroy_table_function> owned(
      duckdb_create_table_function());
  duckdb_table_function_set_name(owned.handle, name.c_str());
  duckdb_table_function_set_extra_info(
      owned.handle, new Function{state, partial, database.lifetime()}, &Delete<Function>);
  duckdb_table_function_set_bind(owned.handle, &Bind);
  duckdb_table_function_set_init(owned.handle, &StartScan);
  duckdb_table_function_set_local_init(owned.handle, &StartCursor);
  duckdb_table_function_set_function(owned.handle, &Next);
  duckdb_table_function_supports_projection_pushdown(owned.handle, true);
  if (duckdb_register_table_function(database.handle(), owned.handle) == 0) return name + "()";
  ABSL_RETURN_IF_ERROR(state.workspace.control.Check());
  return Error(v1::INTERNAL, "DuckDB refuses the CSV reader");
}

}  // namespace tollkeeper::audit::csv
