// The `iceberg` kind: a session writes to a branch, and publishing fast-forwards main.
#include "server/backends/backend.h"

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/backends/iceberg/branch.h"
#include "server/backends/iceberg/options.h"
#include "server/backends/iceberg/publish.h"
#include "server/backends/iceberg/staging.h"
#include "server/backends/iceberg/sweeper.h"
#include "server/backends/iceberg/travel.h"
#include "server/backends/registry.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

class IcebergBackend : public Backend {
 public:
  explicit IcebergBackend(Options options) : options_(std::move(options)) {}

  v1::Backend Describe() override {
    v1::Backend description;
    description.set_isolation(v1::Backend::ISOLATION_SEALED);
    description.set_publishes_groups(catalog_.MayCommitGroups());
    description.set_recovers(true);
    description.set_reverts(true);
    return description;
  }

  absl::Status Probe() override {
    ABSL_RETURN_IF_ERROR(catalog_.Probe());
    return storage_.Probe();
  }

  absl::StatusOr<Target> TargetOf(const Version& version) const override {
    if (version.mode() != v1::WRITE_MODE_UNSPECIFIED && version.mode() != v1::WRITE_MODE_APPEND) {
      return Error(v1::UNSUPPORTED, "an Iceberg backend does not remove rows for its writer",
                   "leave the write mode out, and overwrite on the session's branch");
    }
    Target target;
    target.set_nested(true);
    // A context given after the seal must not hide that the branch removes rows.
    target.set_replaces(version.target().replaces());
    return target;
  }

  absl::Status Create(Version& version) override {
    ABSL_ASSIGN_OR_RETURN(Table table, Find(version.table()));
    return OpenBranch(catalog_, storage_, std::move(table), version);
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    if (expected.size_bytes || !expected.sha256.empty()) {
      return Error(v1::INVALID_DATA, "a branch has no size or hash to verify",
                   "complete the session without them");
    }
    return SealBranch(catalog_, storage_, version);
  }

  absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& version) override {
    const Staging staging = Staging::Of(version);
    if (!staging.sealed) return Error(v1::INTERNAL, "the version is not sealed");
    ABSL_ASSIGN_OR_RETURN(std::optional<Table> table, LoadStaged(catalog_, staging));
    if (!table) {
      return Error(v1::CONFLICT, absl::StrCat(staging.table.ToString(),
                                              " was dropped or replaced during the session"));
    }
    ABSL_ASSIGN_OR_RETURN(Schema schema, table->FindSchema(staging.schema_id.value_or(0)));
    const std::optional<int64_t> base = staging.restores ? std::nullopt : staging.base;
    return MakeSnapshotSource(
        storage_, options_.engine,
        {*std::move(table), std::move(schema), *staging.sealed, base, version.context()});
  }

  absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view name,
                                                          const Context& context) override {
    ABSL_ASSIGN_OR_RETURN(Table table, Find(name));
    ABSL_ASSIGN_OR_RETURN(const int64_t main, FindPinnable(table, ""));
    ABSL_ASSIGN_OR_RETURN(Schema schema, table.FindSchema(table.schema_id));
    return MakeSnapshotSource(storage_, options_.engine,
                              {std::move(table), std::move(schema), main, std::nullopt, context});
  }

  absl::Status Restore(Version& version, const Version& earlier) override {
    return RestoreSnapshot(catalog_, version, earlier);
  }

  absl::StatusOr<std::string> FindVersion(std::string_view name, std::string_view label) override {
    ABSL_ASSIGN_OR_RETURN(const Table table, Find(name));
    ABSL_ASSIGN_OR_RETURN(const int64_t snapshot, FindPinnable(table, label));
    return absl::StrCat(snapshot);
  }

  absl::Status SetTag(std::string_view name, std::string_view tag,
                      std::string_view label) override {
    if (!tag.starts_with(kPinTagPrefix)) {
      return Error(v1::INVALID_ARGUMENT, absl::StrCat(Quoted(tag), " is not a pin's tag"));
    }
    const absl::StatusOr<Table> table = Find(name);
    // The tag went with its table.
    if (label.empty() && ReasonOf(table.status()) == v1::NOT_FOUND) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(table.status());
    return SetPinTag(catalog_, table->name, std::string(tag), label);
  }

  absl::Status Prepare(Version& version) override { return TagAttempt(catalog_, version); }

  absl::Status Publish(std::span<Version> versions) override {
    return FastForward(catalog_, versions);
  }

  absl::StatusOr<bool> Recover(std::span<Version> versions) override {
    return FenceAndLook(catalog_, versions);
  }

  absl::Status Discard(const Version& version) override {
    TableName name = Staging::Of(version).table;
    // A Create() that failed left no state, but its commit may have landed.
    if (name.name.empty()) {
      const absl::StatusOr<Table> table = Find(version.table());
      if (ReasonOf(table.status()) == v1::BACKEND_UNAVAILABLE) return table.status();
      if (!table.ok()) return absl::OkStatus();
      name = table->name;
    }
    const auto is_ours = [&](const Table&, const std::string& ref) {
      return !SessionOf(ref).empty() && SessionOf(ref) == version.session_id();
    };
    return DropRefs(catalog_, name, is_ours).status();
  }

  absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time before, absl::FunctionRef<bool(std::string_view)> is_live) override {
    if (!options_.sweeps) return std::vector<std::string>();
    return sweeper_.Sweep(catalog_, before, is_live);
  }

 private:
  // Our names ignore letter case and a catalog's do not, but SQL engines create them in lower case.
  absl::StatusOr<Table> Find(std::string_view dotted) {
    const auto load = [&](std::string_view spelling) {
      TableName name = TableName::Parse(spelling);
      if (name.space.empty()) name.space = options_.default_namespace;
      return catalog_.Load(name);
    };
    absl::StatusOr<Table> table = load(dotted);
    const std::string lower = absl::AsciiStrToLower(dotted);
    if (ReasonOf(table.status()) == v1::NOT_FOUND && lower != dotted) table = load(lower);
    if (ReasonOf(table.status()) != v1::NOT_FOUND) return table;
    return Error(v1::NOT_FOUND, table.status().message(),
                 "create the table first; it may be empty");
  }

  const Options options_;
  Catalog& catalog_ = *options_.catalog;
  objects::Storage& storage_ = *options_.storage;
  Sweeper sweeper_;
};

absl::StatusOr<std::unique_ptr<Backend>> Make(const Configuration& configuration) {
  ABSL_ASSIGN_OR_RETURN(Options options, Options::Read(configuration));
  return std::make_unique<IcebergBackend>(std::move(options));
}

const Kind kIceberg("iceberg", &Make);

}  // namespace
}  // namespace tollkeeper::backends::iceberg
