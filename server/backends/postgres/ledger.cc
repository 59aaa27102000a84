#include "server/backends/postgres/ledger.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "server/backends/backend.h"
#include "server/base/crypto.h"

namespace tollkeeper::backends::postgres {
namespace {

constexpr std::string_view kAttemptKey = "attempt";

Row KeyOf(const Version& version) {
  return {version.session_id(), StateOf(version, kAttemptKey), version.table()};
}

}  // namespace

void Ledger::StartAttempt(Version& version) {
  (*version.mutable_state())[kAttemptKey] = RandomId();
}

absl::StatusOr<bool> Ledger::Exists(Transaction& sql) const {
  ABSL_ASSIGN_OR_RETURN(const std::string found, sql.Value("SELECT to_regclass($1)", {name_}));
  return !found.empty();
}

absl::Status Ledger::Create(Transaction& sql) const {
  return sql.Run(absl::Substitute(R"(
      CREATE TABLE $0 (
        session_id text NOT NULL,
        attempt text NOT NULL,
        table_name text NOT NULL,
        table_oid oid,
        landed boolean NOT NULL,
        number bigint GENERATED ALWAYS AS IDENTITY,
        recorded_at timestamptz NOT NULL DEFAULT clock_timestamp(),
        PRIMARY KEY (session_id, attempt));
      CREATE UNIQUE INDEX ON $0 (session_id) WHERE landed;
      CREATE INDEX ON $0 (table_oid, number))",
                                  name_));
}

absl::StatusOr<std::string> Ledger::Latest(Transaction& sql, const std::string& oid) const {
  return sql.Value(absl::StrCat("SELECT max(number) FROM ", name_, " WHERE table_oid = $1"), {oid});
}

absl::StatusOr<bool> Ledger::Record(Transaction& sql, const Version& version,
                                    const std::string& oid) const {
  Row values = KeyOf(version);
  values.push_back(oid);
  ABSL_ASSIGN_OR_RETURN(const std::string recorded,
                        sql.Value(absl::StrCat("INSERT INTO ", name_,
                                               " VALUES ($1, $2, $3, $4, true)"
                                               " ON CONFLICT DO NOTHING RETURNING landed"),
                                  values));
  return !recorded.empty();
}

absl::Status Ledger::Fence(Transaction& sql, const Version& version) const {
  return sql
      .Query(absl::StrCat("INSERT INTO ", name_,
                          " VALUES ($1, $2, $3, NULL, false) ON CONFLICT DO NOTHING"),
             KeyOf(version))
      .status();
}

absl::StatusOr<bool> Ledger::HasLanded(Transaction& sql, const Version& version) const {
  ABSL_ASSIGN_OR_RETURN(
      const std::string landed,
      sql.Value(absl::StrCat("SELECT landed FROM ", name_, " WHERE session_id = $1 AND landed"),
                {version.session_id()}));
  return !landed.empty();
}

absl::Status Ledger::Prune(Database& database, absl::Time before,
                           absl::FunctionRef<bool(std::string_view)> is_live) const {
  std::vector<Row> old;
  // A fence must outlast the sealed table, since a paused daemon could publish that.
  const std::string find = absl::Substitute(R"(
      SELECT DISTINCT session_id FROM $0 v WHERE extract(epoch FROM recorded_at) < $$1
        AND NOT EXISTS (SELECT FROM pg_class WHERE relname = ('sealed_' || session_id)::name)
        AND (NOT EXISTS (SELECT FROM pg_class WHERE oid = table_oid)
             OR number < (SELECT max(number) FROM $0 WHERE table_oid = v.table_oid))
      LIMIT 10000)",
                                            name_);
  ABSL_RETURN_IF_ERROR(database.Transact([&](Transaction& sql) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const bool exists, Exists(sql));
    if (!exists) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(old, sql.Query(find, {absl::StrCat(absl::ToUnixSeconds(before))}));
    return absl::OkStatus();
  }));

  std::vector<std::string_view> ended;
  for (const Row& row : old) {
    if (IsId(row.front()) && !is_live(row.front())) ended.push_back(row.front());
  }
  if (ended.empty()) return absl::OkStatus();
  return database.Transact([&](Transaction& sql) {
    return sql
        .Query(absl::StrCat("DELETE FROM ", name_, " WHERE session_id = ANY($1)"),
               {absl::StrCat("{", absl::StrJoin(ended, ","), "}")})
        .status();
  });
}

}  // namespace tollkeeper::backends::postgres
