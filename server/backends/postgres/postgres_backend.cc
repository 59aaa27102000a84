// The `postgres` kind: a writer fills a staging table, and one transaction moves its rows into the
// real one. That table is never renamed or truncated, so whatever depends on it stays, and a
// reader's snapshot keeps the old rows.
#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/backends/postgres/ledger.h"
#include "server/backends/postgres/plan.h"
#include "server/backends/postgres/sampler.h"
#include "server/backends/postgres/staging.h"
#include "server/backends/registry.h"
#include "server/backends/tables.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"

namespace tollkeeper::backends::postgres {
namespace {

constexpr std::string_view kBaseKey = "base";
constexpr size_t kNameBytes = 63;

struct Options {
  // The connection that audits run on.
  std::string engine;
  // The schema of every table, or empty if each name starts with its own.
  std::string schema;
  v1::WriteMode mode;
  Staging staging;
};

absl::Status Changed(const Version& version, std::string_view what) {
  return Error(v1::CONFLICT,
               absl::StrCat(what, version.table(), " changed while this session was open"),
               "nothing was published; run the load again");
}

// Locks are taken in this order, so that two groups cannot wait for each other.
std::vector<Version*> InOrder(std::span<Version> versions) {
  std::vector<Version*> ordered;
  for (Version& version : versions) ordered.push_back(&version);
  std::ranges::sort(ordered, {}, [](const Version* version) {
    return std::pair(TableKey(version->table()), version->session_id());
  });
  return ordered;
}

class PostgresBackend : public Backend {
 public:
  PostgresBackend(std::unique_ptr<Database> database, Options options)
      : database_(std::move(database)), options_(std::move(options)) {}

  v1::Backend Describe() override {
    v1::Backend backend;
    backend.set_isolation(v1::Backend::ISOLATION_SEALED);
    backend.set_publishes_groups(true);
    backend.set_recovers(true);
    return backend;
  }

  absl::Status Probe() override {
    return database_->Transact([&](Transaction& sql) { return staging_.Probe(sql); });
  }

  absl::StatusOr<Target> TargetOf(const Version& version) const override {
    ABSL_RETURN_IF_ERROR(Split(version.table()).status());
    return TableTarget(version, options_.mode);
  }

  absl::Status Create(Version& version) override {
    KeepMode(version, options_.mode);
    ABSL_RETURN_IF_ERROR(
        database_->Transact([&](Transaction& sql) { return staging_.Install(sql, ledger_); }));
    return database_->Transact([&](Transaction& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const Plan plan, PlanOf(sql, version));
      ABSL_RETURN_IF_ERROR(plan.target.CheckPrivileges(sql));
      ABSL_ASSIGN_OR_RETURN((*version.mutable_state())[kBaseKey], BaseOf(sql, plan));
      version.set_ref(staging_.Ref(version.session_id()));
      return staging_.Create(sql, version.session_id(), plan.target);
    });
  }

  absl::Status Retarget(Version& version) override {
    return database_->Transact([&](Transaction& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const Plan plan, PlanOf(sql, version));
      if (plan.mode != v1::WRITE_MODE_REPLACE_CONTEXT) return absl::OkStatus();
      ABSL_ASSIGN_OR_RETURN((*version.mutable_state())[kBaseKey], BaseOf(sql, plan));
      ABSL_ASSIGN_OR_RETURN(const Table sealed, staging_.FindSealed(sql, version.session_id()));
      return plan.CheckRowsMatch(sql, sealed);
    });
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    if (expected.size_bytes || !expected.sha256.empty()) {
      return Error(v1::UNSUPPORTED, "a table has no size in bytes or SHA-256 to verify");
    }
    ABSL_RETURN_IF_ERROR(database_->Transact([&](Transaction& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const Plan plan, PlanOf(sql, version));
      ABSL_ASSIGN_OR_RETURN(const Table sealed, staging_.Seal(sql, version.session_id()));
      if (sealed.Shape() != plan.target.Shape()) {
        return Error(v1::INVALID_DATA,
                     absl::StrCat(version.ref(), " no longer has the columns of ", version.table()),
                     "insert into the ref, and neither alter nor replace it");
      }
      return plan.CheckRowsMatch(sql, sealed);
    }));
    version.set_sealed_ref(staging_.SealedRef(version.session_id()));
    return Failpoint("postgres.after_seal");
  }

  absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckHasContext(version, options_.mode));
    std::unique_ptr<Source> source;
    ABSL_RETURN_IF_ERROR(database_->Transact([&](Transaction& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const Plan plan, PlanOf(sql, version));
      ABSL_ASSIGN_OR_RETURN(const Table sealed, staging_.FindSealed(sql, version.session_id()));
      source = plan.SourceOf(sealed, options_.engine);
      return absl::OkStatus();
    }));
    return source;
  }

  absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view name,
                                                          const Context& /*context*/) override {
    if (const auto parts = Split(name); !parts.ok()) {
      return Error(v1::NOT_FOUND, parts.status().message());
    }
    WarehouseRows rows{options_.engine};
    ABSL_RETURN_IF_ERROR(database_->Transact([&](Transaction& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const Table table, Find(sql, name));
      rows.table = {table.schema, table.name};
      return absl::OkStatus();
    }));
    return std::make_unique<WholeSource>(std::move(rows));
  }

  absl::Status Prepare(Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckHasContext(version, options_.mode));
    Ledger::StartAttempt(version);
    // An outage found now leaves the session audited, to be published later.
    return Probe();
  }

  absl::Status Publish(std::span<Version> versions) override {
    ABSL_RETURN_IF_ERROR(Failpoint("postgres.before_transaction"));
    const absl::Status status = database_->Transact([&](Transaction& sql) -> absl::Status {
      ABSL_RETURN_IF_ERROR(Promote(sql, InOrder(versions)));
      return Failpoint("postgres.before_commit");
    });
    if (ReasonOf(status) == v1::CONFLICT) {
      // The change may be this very session, in the hands of another call.
      ABSL_ASSIGN_OR_RETURN(const bool landed, Recover(versions));
      return landed ? absl::OkStatus() : status;
    }
    ABSL_RETURN_IF_ERROR(status);
    ABSL_RETURN_IF_ERROR(Failpoint("postgres.after_commit"));
    for (Version& version : versions) version.set_published_ref(PublishedRef(version));
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Recover(std::span<Version> versions) override {
    bool landed = true;
    ABSL_RETURN_IF_ERROR(database_->Transact([&](Transaction& sql) -> absl::Status {
      for (const Version* version : InOrder(versions)) {
        ABSL_RETURN_IF_ERROR(ledger_.Fence(sql, *version));
        ABSL_ASSIGN_OR_RETURN(const bool recorded, ledger_.HasLanded(sql, *version));
        landed &= recorded;
      }
      return absl::OkStatus();
    }));
    ABSL_RETURN_IF_ERROR(Failpoint("postgres.after_fence"));
    if (!landed) return false;
    for (Version& version : versions) version.set_published_ref(PublishedRef(version));
    return true;
  }

  absl::Status Discard(const Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckId(version));
    return Drop(version.session_id());
  }

  absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time before, absl::FunctionRef<bool(std::string_view)> is_live) override {
    std::vector<Staging::Entry> entries;
    ABSL_RETURN_IF_ERROR(database_->Transact([&](Transaction& sql) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(entries, staging_.List(sql));
      return absl::OkStatus();
    }));
    std::vector<std::string> removed;
    for (const Staging::Entry& entry : entries) {
      if (entry.create_time >= before || is_live(entry.id)) continue;
      const absl::Status status = Drop(entry.id);
      if (IsLockTimeout(status)) continue;
      ABSL_RETURN_IF_ERROR(status);
      removed.push_back(entry.ref);
    }
    ABSL_RETURN_IF_ERROR(ledger_.Prune(*database_, before, is_live));
    return removed;
  }

  std::unique_ptr<Sampler> NewSampler() override {
    return postgres::NewSampler(*database_, options_.schema);
  }

 private:
  static absl::Status CheckId(const Version& version) {
    if (IsId(version.session_id())) return absl::OkStatus();
    return Error(v1::INTERNAL, absl::StrCat(Quoted(version.session_id()), " is no session id"));
  }

  // A table has one name only. Under a second one, a writer would escape its contract.
  absl::StatusOr<std::pair<std::string, std::string>> Split(std::string_view table) const {
    const auto invalid = [&](std::string_view why) {
      return Error(v1::INVALID_NAME, absl::StrCat("the table name ", Quoted(table), " ", why));
    };
    std::vector<std::string> parts = absl::StrSplit(table, '.');
    if (!options_.schema.empty()) parts.insert(parts.begin(), options_.schema);
    if (parts.size() != 2) {
      return invalid(options_.schema.empty()
                         ? "must have the form SCHEMA.TABLE, such as public.orders"
                         : "must have no dot, since the backend's settings name the schema");
    }
    if (parts[0].size() > kNameBytes || parts[1].size() > kNameBytes) {
      return invalid(absl::StrCat("has a part longer than ", kNameBytes, " bytes"));
    }
    const std::string schema = absl::AsciiStrToLower(parts[0]);
    if (schema == staging_.schema || schema == "information_schema" || schema.starts_with("pg_")) {
      return invalid("is in a reserved schema");
    }
    return std::pair(parts[0], parts[1]);
  }

  std::string PublishedRef(const Version& version) const {
    return absl::StrCat(options_.schema, options_.schema.empty() ? "" : ".", version.table());
  }

  absl::StatusOr<Table> Find(Transaction& sql, std::string_view table) const {
    ABSL_ASSIGN_OR_RETURN(const auto parts, Split(table));
    return Table::Find(sql, parts.first, parts.second);
  }

  absl::StatusOr<Plan> PlanOf(Transaction& sql, const Version& version) const {
    ABSL_RETURN_IF_ERROR(CheckId(version));
    Plan plan{ModeOf(version, options_.mode)};
    ABSL_ASSIGN_OR_RETURN(plan.target, Find(sql, version.table()));
    ABSL_ASSIGN_OR_RETURN(plan.match, plan.target.MatchOf(sql, version.context()));
    if (plan.mode == v1::WRITE_MODE_APPEND) return plan;
    if (plan.mode == v1::WRITE_MODE_REPLACE_CONTEXT && !plan.match.other_keys.empty()) {
      return Error(v1::INVALID_NAME,
                   absl::StrCat("the context key ", Quoted(plan.match.other_keys.front()),
                                " is no column of ", version.table()),
                   "replace-context finds the rows to replace by the context's columns");
    }
    ABSL_RETURN_IF_ERROR(plan.target.CheckDeletesStayInside(sql));
    return plan;
  }

  // What must not change before the publish. Rows that it would delete are watched themselves, so
  // that no writer's update is lost. An append loses none, and need not read the table.
  absl::StatusOr<std::string> BaseOf(Transaction& sql, const Plan& plan) const {
    ABSL_ASSIGN_OR_RETURN(const std::string base,
                          plan.mode == v1::WRITE_MODE_APPEND
                              ? ledger_.Latest(sql, plan.target.oid)
                              : plan.target.Fingerprint(sql, plan.Replaced()));
    return absl::StrCat(plan.target.oid, "/", base);
  }

  absl::Status Promote(Transaction& sql, const std::vector<Version*>& versions) const {
    // The lock keeps out other writers and changes of shape, but no reader.
    for (const Version* version : versions) {
      ABSL_ASSIGN_OR_RETURN(const Table target, Find(sql, version->table()));
      ABSL_RETURN_IF_ERROR(
          sql.Run("LOCK TABLE " + target.sql_name + " IN SHARE ROW EXCLUSIVE MODE"));
    }
    // Every base is compared before any member of a group writes.
    std::vector<Plan> plans;
    for (const Version* version : versions) {
      ABSL_ASSIGN_OR_RETURN(plans.emplace_back(), PlanOf(sql, *version));
      ABSL_ASSIGN_OR_RETURN(const std::string base, BaseOf(sql, plans.back()));
      if (base != StateOf(*version, kBaseKey)) return Changed(*version, "");
    }
    std::vector<std::string> steps;
    for (size_t i = 0; i < versions.size(); ++i) {
      const Version& version = *versions[i];
      ABSL_ASSIGN_OR_RETURN(const bool recorded, ledger_.Record(sql, version, plans[i].target.oid));
      if (!recorded) return Error(v1::CONFLICT, "recovery has stopped this attempt to publish");
      ABSL_ASSIGN_OR_RETURN(const Table sealed, staging_.FindSealed(sql, version.session_id()));
      if (sealed.Shape() != plans[i].target.Shape()) return Changed(version, "the columns of ");
      steps.push_back(plans[i].Step(sealed, i));
    }
    // Foreign keys are checked when a statement ends. In one statement, a row that others refer to
    // can be replaced, and a group's tables can refer to each other.
    return sql.Run(absl::StrCat("WITH ", absl::StrJoin(steps, ", "), " SELECT"));
  }

  absl::Status Drop(std::string_view id) {
    return database_->Transact([&](Transaction& sql) { return staging_.Drop(sql, id); });
  }

  const std::unique_ptr<Database> database_;
  const Options options_;
  const Staging& staging_ = options_.staging;
  const Ledger ledger_{staging_.schema};
};

absl::StatusOr<std::unique_ptr<Backend>> MakePostgresBackend(const Configuration& configuration) {
  const settings::Section& section = configuration.section;
  ABSL_ASSIGN_OR_RETURN(const absl::Duration lock_timeout,
                        section.Duration("lock_timeout", absl::Seconds(30)));
  const auto open = [&](std::string_view key,
                        std::string_view name) -> absl::StatusOr<std::unique_ptr<Database>> {
    ABSL_ASSIGN_OR_RETURN(const settings::Section connection,
                          FindConnection(section, key, name, configuration.connections));
    return Database::Open(connection, lock_timeout);
  };
  ABSL_ASSIGN_OR_RETURN(const std::string connection, section.String("connection"));
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Database> database, open("connection", connection));

  Options options;
  ABSL_ASSIGN_OR_RETURN(options.engine, section.String("engine", connection));
  if (options.engine != connection) {
    ABSL_ASSIGN_OR_RETURN(const auto audits, open("engine", options.engine));
    options.staging.auditor = audits->role();
    if (audits->role().empty()) return section.Invalid("engine", "needs a role in its URL");
  }
  ABSL_ASSIGN_OR_RETURN(options.schema, section.String("schema", ""));
  ABSL_ASSIGN_OR_RETURN(options.mode, ReadMode(section));
  ABSL_ASSIGN_OR_RETURN(options.staging.writers, section.Strings("writers"));
  ABSL_ASSIGN_OR_RETURN(options.staging.schema, section.String("staging_schema", "tollkeeper"));
  const std::string& name = options.staging.schema;
  if (name.empty() || name.size() > kNameBytes || absl::ascii_isdigit(name.front()) ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    return section.Invalid("staging_schema", "must be a name in lower case that needs no quotes");
  }
  return std::make_unique<PostgresBackend>(std::move(database), std::move(options));
}

const Kind kPostgres("postgres", &MakePostgresBackend);

}  // namespace
}  // namespace tollkeeper::backends::postgres
