// The `passthrough` kind, for storage with no branches. The writer changes production itself, so
// there is nothing to stage, move or undo here. The sessions gate the signal.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/backends/postgres/sampler.h"
#include "server/backends/registry.h"
#include "server/backends/tables.h"
#include "server/core/error.h"

namespace tollkeeper::backends {
namespace {

class PassthroughSource : public Source {
 public:
  PassthroughSource(std::string_view connection, std::string_view table, Context context)
      : connection_(connection), table_(table), context_(std::move(context)) {}

  v1::Scope Resolve(v1::Scope scope) const override {
    guessed_ |= scope == v1::SCOPE_WRITTEN;
    return scope == v1::SCOPE_TARGET || context_.empty() ? v1::SCOPE_TARGET : v1::SCOPE_CONTEXT;
  }

  absl::StatusOr<Rows> Open(v1::Scope scope, std::string_view engine) override {
    WarehouseRows rows{engine.empty() ? connection_ : std::string(engine),
                       absl::StrSplit(table_, '.')};
    if (rows.connection.empty()) {
      return Error(v1::UNSUPPORTED,
                   absl::StrCat("the backend of ", table_,
                                " has no connection, so only reported checks can run"),
                   "set its `connection`, or name an engine in the audit");
    }
    if (Resolve(scope) == v1::SCOPE_CONTEXT) rows.filter = context_;
    used_ = rows.connection;
    return rows;
  }

  std::vector<std::string> Notes() const override {
    std::vector<std::string> notes;
    if (used_.empty()) return notes;
    if (guessed_) {
      notes.push_back(absl::StrCat(
          "a passthrough backend cannot tell what was written, so ",
          context_.empty() ? "the whole table was" : "the context's rows were", " audited"));
    }
    if (used_ != connection_) notes.push_back("audited on the connection " + Quoted(used_));
    return notes;
  }

 private:
  const std::string connection_;
  const std::string table_;
  const Context context_;
  // A check asked for the written rows.
  mutable bool guessed_ = false;
  std::string used_;
};

class PassthroughBackend : public Backend {
 public:
  PassthroughBackend(std::string connection, std::unique_ptr<postgres::Database> database)
      : connection_(std::move(connection)), database_(std::move(database)) {}

  v1::Backend Describe() override {
    v1::Backend backend;
    backend.set_isolation(v1::Backend::ISOLATION_NONE);
    backend.set_publishes_groups(true);
    backend.set_recovers(true);
    return backend;
  }

  // Only audits reach the storage, and their engines are probed by themselves.
  absl::Status Probe() override { return absl::OkStatus(); }

  // The mode is the writer's word on what it does. With none, it stays within its context.
  absl::StatusOr<Target> TargetOf(const Version& version) const override {
    Target target = TableTarget(version, v1::WRITE_MODE_APPEND);
    if (!target.replaces()) *target.mutable_partition() = version.context();
    return target;
  }

  absl::Status Create(Version& version) override {
    version.set_ref(version.table());
    return absl::OkStatus();
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    if (expected.size_bytes || !expected.sha256.empty()) {
      return Error(v1::UNSUPPORTED, "a table has no size in bytes or SHA-256 to verify");
    }
    version.set_sealed_ref(version.table());
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& version) override {
    return std::make_unique<PassthroughSource>(connection_, version.table(), version.context());
  }

  absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view table,
                                                          const Context& context) override {
    return std::make_unique<PassthroughSource>(connection_, table, context);
  }

  absl::Status Publish(std::span<Version> versions) override {
    for (Version& version : versions) version.set_published_ref(version.table());
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Recover(std::span<Version> versions) override {
    ABSL_RETURN_IF_ERROR(Publish(versions));
    return true;
  }

  absl::Status Discard(const Version& /*version*/) override { return absl::OkStatus(); }

  absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time /*before*/, absl::FunctionRef<bool(std::string_view)> /*is_live*/) override {
    return std::vector<std::string>();
  }

  std::unique_ptr<Sampler> NewSampler() override {
    return database_ ? postgres::NewSampler(*database_, "") : nullptr;
  }

 private:
  const std::string connection_;
  // Only for the contract, and only if the connection is to PostgreSQL.
  const std::unique_ptr<postgres::Database> database_;
};

absl::StatusOr<std::unique_ptr<Backend>> MakePassthroughBackend(
    const Configuration& configuration) {
  const settings::Section& section = configuration.section;
  ABSL_ASSIGN_OR_RETURN(std::string name, section.String("connection", ""));
  std::unique_ptr<postgres::Database> database;
  if (!name.empty()) {
    ABSL_ASSIGN_OR_RETURN(const settings::Section connection,
                          FindConnection(section, "connection", name, configuration.connections));
    if (postgres::Database::IsPostgres(connection)) {
      ABSL_ASSIGN_OR_RETURN(database, postgres::Database::Open(connection, absl::Seconds(30)));
    }
  }
  return std::make_unique<PassthroughBackend>(std::move(name), std::move(database));
}

const Kind kPassthrough("passthrough", &MakePassthroughBackend);

}  // namespace
}  // namespace tollkeeper::backends
