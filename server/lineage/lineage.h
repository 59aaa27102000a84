// Which tables a SQL script reads and writes. docs/lineage.md has the rules.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tollkeeper::lineage {

inline constexpr size_t kMaxSqlBytes = 32 << 20;

struct Options {
  std::string dialect;          // A name or an alias, in any case. Empty means generic.
  std::string default_catalog;  // Put before a name that has a schema but no catalog.
  std::string default_schema;   // Put before a name that has no schema.
};

// Data flows from one table to another.
struct Flow {
  std::string source;
  std::string sink;

  auto operator<=>(const Flow&) const = default;
};

struct Lineage {
  // Dotted, unquoted and sorted bytewise.
  std::vector<std::string> sources;
  std::vector<std::string> sinks;
  // Whatever may hide a table, in the script's order. With a warning, the rest may be incomplete.
  std::vector<std::string> warnings;
  // Statement by statement, through temporary tables, without a table's reads of itself. Sorted.
  std::vector<Flow> flows;
};

// Reads `sql` without running it. Safe to call from many threads. Time, memory, stack and the size
// of the answer are bounded for any input, and every string returned is valid UTF-8.
//
// InvalidArgument: bad options, or the text is empty, holds Jinja, is not SQL or is over a limit.
absl::StatusOr<Lineage> Extract(std::string_view sql, const Options& options);

}  // namespace tollkeeper::lineage
