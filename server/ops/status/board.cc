#include "server/ops/status/board.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/status/status_macros.h"
#include "server/core/readiness.h"
#include "server/core/time.h"
#include "server/ops/deadlines.h"
#include "server/signals/ledger.h"

namespace tollkeeper::ops {
namespace {

namespace keys = store::keys;
using v1::Signal;

bool IsFailure(Signal::Reason reason) {
  return reason == Signal::REASON_AUDIT_FAILED || reason == Signal::REASON_WRITER_DIED;
}

Condition ConditionOf(const SignalRecord& record) {
  const Signal signal = Judge(record, v1::Requirement()).signal;
  if (signal.ready()) {
    if (record.writers() == 0 && IsFailure(record.setback().reason())) return RERUN_FAILED;
    return signal.stale() ? STALE : READY;
  }
  if (signal.status() == Signal::STATUS_DEGRADED) return DEGRADED;
  if (signal.reason() == Signal::REASON_BEING_WRITTEN) return WRITING;
  // A table that is replaced whole leaves such a partition behind with every publish.
  if (signal.reason() == Signal::REASON_REPLACED) return EMPTY;
  if (signal.reason() == Signal::REASON_NEVER_STARTED) return EMPTY;
  return IsFailure(signal.reason()) ? FAILED : MISSING;
}

void AddCell(const SignalRecord& record, int most, Row& row) {
  row.set_table(record.table());
  row.set_partitions(row.partitions() + 1);
  if (row.cells_size() == most) row.mutable_cells()->DeleteSubrange(0, 1);
  Row::Cell& cell = *row.add_cells();
  *cell.mutable_context() = record.context();
  cell.set_condition(ConditionOf(record));
}

void Name(const TableRecord& table, Row& row) {
  if (table.named() || row.table().empty()) row.set_table(table.name());
}

// Whether there is anything to show. A retired table leaves a record behind.
bool InUse(const TableRecord& table) {
  return table.contract_version() != 0 || !table.upstream().empty() || !table.downstream().empty();
}

Board::Rows ReadAll(store::Snapshot& snapshot) {
  Board::Rows rows;
  snapshot.Scan(keys::SignalsByPrefix(""), [&](const std::string&, const SignalRecord& record) {
    AddCell(record, Board::kCells, rows[TableKey(record.table())]);
    return true;
  });
  const std::vector<TableRecord> tables = snapshot.All(keys::Tables());
  for (const TableRecord& table : tables) {
    const std::string key = TableKey(table.name());
    if (InUse(table) || rows.contains(key)) Name(table, rows[key]);
  }
  for (const Deadline& deadline : Deadlines(snapshot, tables)) {
    *rows[TableKey(deadline.table)].mutable_deadline() = ToProto(deadline.time);
  }
  return rows;
}

// The tables with events since `cursor`, or nothing if it is better or safer to read them all.
std::optional<std::set<std::string>> ChangedSince(store::Snapshot& snapshot,
                                                  const v1::Cursor& cursor) {
  constexpr int64_t kRevisions = 20'000;
  constexpr size_t kTables = 1'000;
  std::set<std::string> tables;
  const v1::Cursor newest = snapshot.head().newest();
  if (cursor.epoch().empty() || newest.revision() - cursor.revision() > kRevisions) return {};
  if (newest.revision() == cursor.revision() && newest.epoch() == cursor.epoch()) return tables;
  // Retention may have removed the entry, or a restored backup replaced it.
  const store::Key<LogEntry> key = keys::Log(cursor.revision());
  const std::optional<LogEntry> seen = snapshot.Get(key);
  if (!seen || seen->cursor().epoch() != cursor.epoch()) return {};
  const auto note = [&](const std::string&, const LogEntry& entry) {
    for (const v1::Event& event : entry.events()) tables.insert(TableKey(event.table()));
    return tables.size() <= kTables;
  };
  snapshot.Scan(keys::Log(), note, key.bytes);
  if (tables.size() > kTables) return {};
  return tables;
}

}  // namespace

Row ReadRow(store::Snapshot& snapshot, std::string_view table, int cells) {
  Row row;
  snapshot.Scan(keys::Signals(table), [&](const std::string&, const SignalRecord& record) {
    AddCell(record, cells, row);
    return true;
  });
  const TableRecord record = signals::TableOf(snapshot, table);
  Name(record, row);
  for (const Deadline& deadline : Deadlines(snapshot, std::span<const TableRecord>(&record, 1))) {
    *row.mutable_deadline() = ToProto(deadline.time);
  }
  return row;
}

Condition ConditionAt(const Row& row, absl::Time now) {
  Condition worst = row.has_deadline() && FromProto(row.deadline()) < now ? OVERDUE : EMPTY;
  for (const Row::Cell& cell : row.cells()) worst = std::max(worst, cell.condition());
  return worst;
}

absl::Status Board::Look(absl::FunctionRef<void(const Rows&, absl::Time)> look) {
  const std::scoped_lock lock(mutex_);
  // A read that fails finds nothing, so the rows change only once it has succeeded.
  Rows fresh;
  std::optional<std::set<std::string>> changed;
  v1::Cursor cursor;
  absl::Time now;
  ABSL_RETURN_IF_ERROR(store_.Read([&](store::Snapshot& snapshot) {
    now = snapshot.now();
    cursor = snapshot.head().newest();
    changed = ChangedSince(snapshot, cursor_);
    fresh = changed ? Rows() : ReadAll(snapshot);
    for (const std::string& table : changed.value_or(std::set<std::string>())) {
      Row row = ReadRow(snapshot, table, kCells);
      if (row.partitions() > 0 || InUse(signals::TableOf(snapshot, table))) {
        fresh[table] = std::move(row);
      }
    }
    return absl::OkStatus();
  }));
  if (changed) {
    for (const std::string& table : *changed) rows_.erase(table);
  } else {
    rows_.clear();
  }
  rows_.merge(fresh);
  cursor_ = cursor;
  look(rows_, now);
  return absl::OkStatus();
}

}  // namespace tollkeeper::ops
