// The schema that holds the backend's own tables. A session's rows are in staged_ID while it is
// open. Sealing renames that to sealed_ID, and makes it refuse every write.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/backends/postgres/database.h"
#include "server/backends/postgres/ledger.h"
#include "server/backends/postgres/table.h"

namespace tollkeeper::backends::postgres {

// `id` is always a session's id, which the caller has checked.
struct Staging {
  struct Entry {
    std::string id;
    std::string ref;
    absl::Time create_time;
  };

  // As a writer or reader would name the tables.
  std::string Ref(std::string_view id) const;
  std::string SealedRef(std::string_view id) const;

  // Whether the role could do Install().
  absl::Status Probe(Transaction& sql) const;

  // Makes whatever is missing of the schema, the ledger and the roles' access to the schema.
  absl::Status Install(Transaction& sql, const Ledger& ledger) const;

  // Makes the empty table for the writer, shaped like `target`.
  absl::Status Create(Transaction& sql, std::string_view id, const Table& target) const;

  // Waits for open writes, and returns the sealed table. Harmless to repeat.
  absl::StatusOr<Table> Seal(Transaction& sql, std::string_view id) const;

  absl::StatusOr<Table> FindSealed(Transaction& sql, std::string_view id) const;

  absl::Status Drop(Transaction& sql, std::string_view id) const;

  absl::StatusOr<std::vector<Entry>> List(Transaction& sql) const;

  // A name that needs no quotes.
  std::string schema;
  // The roles that fill staged tables, and the one, if any, that audits sealed ones.
  std::vector<std::string> writers;
  std::string auditor;
};

}  // namespace tollkeeper::backends::postgres
