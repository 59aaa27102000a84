// What a version does to its table, as SQL.
#pragma once

#include <memory>
#include <string>

#include "server/backends/postgres/table.h"
#include "server/core/source.h"

namespace tollkeeper::backends::postgres {

// `sealed` is always the version's sealed table.
struct Plan {
  // The condition of the rows that a replacing mode deletes.
  std::string Replaced() const { return mode == v1::WRITE_MODE_REPLACE ? "true" : match.condition; }

  // Refuses rows outside the context that is replaced: a re-run would add them again.
  absl::Status CheckRowsMatch(Transaction& sql, const Table& sealed) const;

  // The rows of each scope, for an audit on `connection`.
  std::unique_ptr<Source> SourceOf(const Table& sealed, const std::string& connection) const;

  // The publish, as items of a WITH clause. `number` keeps their names apart from other steps'.
  std::string Step(const Table& sealed, size_t number) const;

  v1::WriteMode mode;
  Table target;
  Match match;
};

}  // namespace tollkeeper::backends::postgres
