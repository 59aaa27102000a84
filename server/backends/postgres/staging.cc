#include "server/backends/postgres/staging.h"

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::postgres {
namespace {

constexpr std::string_view kStaged = "staged_";
constexpr std::string_view kSealed = "sealed_";

// Makes daemons take turns at `topic`, until the transaction ends.
absl::Status TakeTurn(Transaction& sql, std::string_view topic) {
  return sql
      .Query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))",
             {absl::StrCat("tollkeeper ", topic)})
      .status();
}

absl::StatusOr<bool> Holds(Transaction& sql, const std::string& query, const Row& parameters) {
  ABSL_ASSIGN_OR_RETURN(const std::string answer, sql.Value(query, parameters));
  return answer == "t";
}

}  // namespace

std::string Staging::Ref(std::string_view id) const {
  return absl::StrCat(schema, ".", kStaged, id);
}

std::string Staging::SealedRef(std::string_view id) const {
  return absl::StrCat(schema, ".", kSealed, id);
}

absl::Status Staging::Probe(Transaction& sql) const {
  ABSL_ASSIGN_OR_RETURN(const bool allowed, Holds(sql, R"(
      SELECT NOT pg_is_in_recovery() AND coalesce(
          has_schema_privilege(to_regnamespace($1)::oid, 'CREATE'),
          has_database_privilege(current_database(), 'CREATE')))",
                                                  {schema}));
  if (allowed) return absl::OkStatus();
  return Error(
      v1::BACKEND_UNAVAILABLE,
      absl::StrCat("the connection's role cannot create tables in the schema ", schema),
      absl::StrCat("on the primary, run CREATE SCHEMA ", schema, " AUTHORIZATION that role"));
}

absl::Status Staging::Install(Transaction& sql, const Ledger& ledger) const {
  ABSL_ASSIGN_OR_RETURN(bool installed, ledger.Exists(sql));
  if (!installed) {
    ABSL_RETURN_IF_ERROR(Probe(sql));
    ABSL_RETURN_IF_ERROR(TakeTurn(sql, schema));
    // Read from the catalog itself: this session's cache may not know yet what another just made.
    ABSL_ASSIGN_OR_RETURN(const bool has_schema,
                          Holds(sql, "SELECT true FROM pg_namespace WHERE nspname = $1", {schema}));
    if (!has_schema) {
      ABSL_RETURN_IF_ERROR(sql.Run("CREATE SCHEMA " + schema));
    }
    ABSL_ASSIGN_OR_RETURN(installed, ledger.Exists(sql));
  }
  if (!installed) {
    ABSL_RETURN_IF_ERROR(ledger.Create(sql));
    ABSL_RETURN_IF_ERROR(sql.Run(absl::StrCat(
        "CREATE OR REPLACE FUNCTION ", schema, ".refuse_write() RETURNS trigger LANGUAGE plpgsql",
        " AS $$BEGIN RAISE EXCEPTION '% is sealed', TG_TABLE_NAME; END$$")));
  }

  std::vector<std::string> roles = writers;
  if (!auditor.empty()) roles.push_back(auditor);
  for (const std::string& role : roles) {
    ABSL_ASSIGN_OR_RETURN(
        const bool admitted,
        Holds(sql, "SELECT has_schema_privilege($1::name, $2::text, 'USAGE')", {role, schema}));
    if (admitted) continue;
    ABSL_RETURN_IF_ERROR(TakeTurn(sql, schema));
    ABSL_RETURN_IF_ERROR(
        sql.Run(absl::StrCat("GRANT USAGE ON SCHEMA ", schema, " TO ", SqlName(role))));
  }
  return absl::OkStatus();
}

absl::Status Staging::Create(Transaction& sql, std::string_view id, const Table& target) const {
  const std::string ref = Ref(id);
  ABSL_RETURN_IF_ERROR(TakeTurn(sql, id));
  // It is logged, because a crash of the server empties an unlogged table, even an audited one. The
  // comment tells a sweep its age.
  std::string script = absl::Substitute(
      "CREATE TABLE IF NOT EXISTS $0 (LIKE $1 INCLUDING DEFAULTS INCLUDING GENERATED);"
      " COMMENT ON TABLE $0 IS '$2';",
      ref, target.sql_name, absl::ToUnixMicros(absl::Now()));
  // A sequence of its own would repeat the numbers that the target has used.
  for (const Column& column : target.columns) {
    if (column.sequence.empty()) continue;
    absl::SubstituteAndAppend(&script, "ALTER TABLE $0 ALTER $1 SET DEFAULT nextval($2);", ref,
                              SqlName(column.name), Literal(column.sequence));
  }
  for (const std::string& writer : writers) {
    absl::SubstituteAndAppend(&script,
                              "GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON $0 TO $1;", ref,
                              SqlName(writer));
  }
  return sql.Run(script);
}

absl::StatusOr<Table> Staging::Seal(Transaction& sql, std::string_view id) const {
  ABSL_RETURN_IF_ERROR(TakeTurn(sql, id));
  absl::StatusOr<Table> sealed = FindSealed(sql, id);
  if (ReasonOf(sealed.status()) != v1::NOT_FOUND) return sealed;

  const std::string ref = Ref(id);
  const absl::Status staged = Table::Find(sql, schema, absl::StrCat(kStaged, id)).status();
  if (ReasonOf(staged) == v1::NOT_FOUND) {
    return Error(v1::NOTHING_WRITTEN, absl::StrCat("the table ", ref, " was dropped"));
  }
  ABSL_RETURN_IF_ERROR(staged);
  const absl::Status locked = sql.Run(absl::StrCat("LOCK TABLE ", ref));
  if (IsLockTimeout(locked)) {
    return Error(v1::BACKEND_UNAVAILABLE, absl::StrCat("a transaction is still open on ", ref),
                 "commit it, then complete the write again");
  }
  ABSL_RETURN_IF_ERROR(locked);

  // Privileges do not bind the owner, and a view follows a rename. The trigger stops both.
  std::string script = absl::Substitute(
      "CREATE TRIGGER sealed BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON $0"
      " EXECUTE FUNCTION $1.refuse_write();"
      " ALTER TABLE $0 ENABLE ALWAYS TRIGGER sealed, SET LOGGED; ANALYZE $0;",
      ref, schema);
  if (!auditor.empty()) {
    absl::SubstituteAndAppend(&script, "GRANT SELECT ON $0 TO $1;", ref, SqlName(auditor));
  }
  absl::SubstituteAndAppend(&script, "ALTER TABLE $0 RENAME TO $1$2", ref, kSealed, id);
  ABSL_RETURN_IF_ERROR(sql.Run(script));
  return FindSealed(sql, id);
}

absl::StatusOr<Table> Staging::FindSealed(Transaction& sql, std::string_view id) const {
  absl::StatusOr<Table> sealed = Table::Find(sql, schema, absl::StrCat(kSealed, id));
  if (ReasonOf(sealed.status()) != v1::NOT_FOUND) return sealed;
  return Error(v1::NOT_FOUND, absl::StrCat("the sealed table ", SealedRef(id), " is gone"));
}

absl::Status Staging::Drop(Transaction& sql, std::string_view id) const {
  // A writer that still holds the table does not hold up a rollback. A later sweep drops it.
  return sql.Run(
      absl::Substitute("SET LOCAL lock_timeout = '2s'; DROP TABLE IF EXISTS $0, $1 CASCADE",
                       Ref(id), SealedRef(id)));
}

absl::StatusOr<std::vector<Staging::Entry>> Staging::List(Transaction& sql) const {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Row> tables, sql.Query(R"(
      SELECT relname, obj_description(oid, 'pg_class') FROM pg_class
      WHERE relnamespace = to_regnamespace($1) AND relkind = 'r'
        AND relname ~ '^(staged|sealed)_[0-9a-f]{24}$' ORDER BY 1)",
                                                                 {schema}));
  std::vector<Entry> entries;
  for (const Row& table : tables) {
    int64_t micros = 0;
    if (!absl::SimpleAtoi(table[1], &micros)) micros = 0;
    entries.push_back({table[0].substr(kStaged.size()), absl::StrCat(schema, ".", table[0]),
                       absl::FromUnixMicros(micros)});
  }
  return entries;
}

}  // namespace tollkeeper::backends::postgres
