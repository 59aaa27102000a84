// The store's schema, as numbered steps. Add to the end, and never change a released one.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::store {

struct Migration {
  const char* sqlite;
  const char* postgres;
};

inline constexpr std::array kMigrations = {
    Migration{
        .sqlite = "CREATE TABLE tollkeeper_records (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL)",
        .postgres = "CREATE TABLE tollkeeper_records (key bytea PRIMARY KEY, value bytea NOT NULL)"
                    " WITH (fillfactor = 80)",
    },
};

inline constexpr char kCreateSchemaTable[] =
    "CREATE TABLE IF NOT EXISTS tollkeeper_schema (version INTEGER PRIMARY KEY)";
inline constexpr char kSelectSchemaVersion[] =
    "SELECT coalesce(max(version), 0) FROM tollkeeper_schema";

// The statements that bring a store up from `version`, to be run in one transaction.
inline absl::StatusOr<std::string> MigrationScript(int64_t version,
                                                   const char* Migration::* dialect) {
  if (std::cmp_greater(version, kMigrations.size())) {
    return Error(v1::UNSUPPORTED,
                 absl::StrCat("the store has schema version ", version,
                              ", which is newer than this daemon's ", kMigrations.size()),
                 "upgrade tollkeeperd");
  }
  std::string script;
  for (const Migration& migration : std::span(kMigrations).subspan(version)) {
    absl::StrAppend(&script, migration.*dialect, "; INSERT INTO tollkeeper_schema VALUES (",
                    ++version, "); ");
  }
  return script;
}

}  // namespace tollkeeper::store
