#include "server/backends/iceberg/branch.h"

#include <algorithm>
#include <limits>
#include <set>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/backends/iceberg/format/manifest.h"
#include "server/backends/iceberg/scan/planner.h"
#include "server/backends/iceberg/staging.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

using Snapshots = std::vector<const Snapshot*>;

// PyIceberg will not write to a branch of a table that has no snapshot, and a branch needs one to
// point to. Main does not get it, so a rollback leaves the table as empty as it was.
absl::StatusOr<Change::EmptySnapshot> WriteEmptySnapshot(objects::Storage& storage,
                                                         const Table& table) {
  if (table.format_version > kNewestFormat) {
    return Error(v1::UNSUPPORTED,
                 absl::StrCat("cannot start the first load of a table with format ", "version ",
                              table.format_version));
  }
  const auto id = absl::Uniform<int64_t>(absl::BitGen(), 1, std::numeric_limits<int64_t>::max());
  const std::string url =
      table.MetadataUrl(absl::StrCat("snap-", id, "-0-", RandomUuid(), ".avro"));
  ABSL_RETURN_IF_ERROR(storage.Write(url, EmptyManifestList()));
  return Change::EmptySnapshot{id, url};
}

// For a branch that an earlier call made: where it left main, or else its root.
void FindStart(const Table& table, int64_t head, Staging& staging) {
  const Snapshots published = table.History(table.Head(kMain));
  const std::set<const Snapshot*> on_main(published.begin(), published.end());
  staging.base = std::nullopt;
  for (const Snapshot* snapshot : table.History(head)) {
    staging.start = snapshot->id;
    if (on_main.contains(snapshot)) {
      staging.base = snapshot->id;
      return;
    }
  }
}

// The writer's commits, newest first. A catalog lets any ref move anywhere, so it is up to us to
// see that publishing them would be a fast-forward.
absl::StatusOr<Snapshots> CommitsOn(const Table& table, const std::string& branch,
                                    const Staging& staging) {
  const std::optional<int64_t> head = table.Head(branch);
  if (!head || head == staging.start) {
    return Error(
        v1::NOTHING_WRITTEN,
        absl::StrCat("nothing was committed to the branch ", branch, " of ", table.name.ToString()),
        "commit to that branch; Spark's spark.wap.branch needs the table property "
        "write.wap.enabled=true, and without it writes to main");
  }
  Snapshots commits = table.History(head);
  const auto first = std::ranges::find(commits, staging.start, &Snapshot::parent);
  if (first != commits.end()) {
    commits.erase(first + 1, commits.end());
  } else if (staging.base || commits.empty()) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat("the branch ", branch, " does not descend from the snapshot that it ",
                              "began at, so publishing it would discard rows"),
                 "open a new session, and load the table after its branch exists");
  }
  return commits;
}

// Data files that are gone, and delete files that are new. Compaction alone removes no rows.
absl::StatusOr<Files> Removals(Planner& planner, const Snapshots& commits, int64_t base) {
  const auto keeps_rows = [](const Snapshot* commit) {
    const std::string operation = commit->summary["operation"].String();
    return operation == "append" || operation == "replace";
  };
  if (std::ranges::all_of(commits, keeps_rows)) return Files();
  const int64_t head = commits.front()->id;
  ABSL_ASSIGN_OR_RETURN(Planner::Difference data, planner.Compare(base, head, /*deletes=*/false));
  ABSL_ASSIGN_OR_RETURN(const Planner::Difference deletes,
                        planner.Compare(base, head, /*deletes=*/true));
  data.removed.insert(data.removed.end(), deletes.added.begin(), deletes.added.end());
  return std::move(data.removed);
}

// Signals must not outlive their rows. If the writer removed any, the target replaces whatever
// shares the context entries that all of them provably had.
absl::Status SettleTarget(objects::Storage& storage, const Table& table, const Snapshots& commits,
                          int64_t base, Version& version) {
  ABSL_ASSIGN_OR_RETURN(const Schema schema, table.FindSchema(table.schema_id));
  const Filter filter = FilterOf(version.context(), schema);
  Planner planner(storage, table, filter);
  const absl::StatusOr<Files> removals = Removals(planner, commits, base);
  if (!removals.ok() && !IsTableFault(removals.status())) return removals.status();
  if (removals.ok() && removals->empty()) return absl::OkStatus();
  if (version.mode() == v1::WRITE_MODE_APPEND) {
    return Error(v1::INVALID_DATA, "the session may only append, but its branch removes rows",
                 "open the session without a write mode");
  }
  version.mutable_target()->set_replaces(true);
  if (!removals.ok()) return absl::OkStatus();
  for (const Condition& condition : filter) {
    const auto inside = [&](const auto* file) { return Matches(*file, condition) == Match::kAll; };
    if (std::ranges::all_of(*removals, inside)) {
      (*version.mutable_target()->mutable_partition())[condition.key] = condition.value;
    }
  }
  return absl::OkStatus();
}

int64_t AddedBytes(const Snapshots& commits) {
  int64_t total = 0;
  for (const Snapshot* commit : commits) {
    int64_t bytes = 0;
    if (!absl::SimpleAtoi(commit->summary["added-files-size"].String(), &bytes)) continue;
    if (bytes < 0 || __builtin_add_overflow(total, bytes, &total)) return 0;
  }
  return total;
}

}  // namespace

absl::Status OpenBranch(Catalog& catalog, objects::Storage& storage, Table table,
                        Version& version) {
  const std::string branch = BranchOf(version.session_id());
  Staging staging;
  std::optional<Change::EmptySnapshot> empty;
  bool stale = false;
  const auto decide = [&]() -> absl::StatusOr<std::vector<Change>> {
    if (std::exchange(stale, true)) {
      ABSL_ASSIGN_OR_RETURN(table, catalog.Load(table.name));
    }
    const std::optional<int64_t> main = table.Head(kMain);
    staging = {table.name, table.uuid, main, main, table.schema_id};
    if (const std::optional<int64_t> head = table.Head(branch)) {
      FindStart(table, *head, staging);
      return std::vector<Change>();
    }
    Change change{.table = table, .kept_refs = {branch, kMain}};
    if (!main) {
      if (!empty) {
        ABSL_ASSIGN_OR_RETURN(empty, WriteEmptySnapshot(storage, table));
      }
      change.snapshot = empty;
      staging.start = empty->id;
    }
    change.set_branches[branch] = *staging.start;
    return std::vector{std::move(change)};
  };
  ABSL_RETURN_IF_ERROR(CommitDecided(catalog, decide));
  staging.SaveTo(version);
  version.set_ref(branch);
  return absl::OkStatus();
}

absl::Status SealBranch(Catalog& catalog, objects::Storage& storage, Version& version) {
  Staging staging = Staging::Of(version);
  if (staging.sealed) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::optional<Table> table, LoadStaged(catalog, staging));
  if (!table) {
    return Error(v1::INVALID_DATA, absl::StrCat(staging.table.ToString(),
                                                " was dropped or replaced during the session"));
  }
  ABSL_ASSIGN_OR_RETURN(const Snapshots commits,
                        CommitsOn(*table, BranchOf(version.session_id()), staging));
  if (staging.base) {
    ABSL_RETURN_IF_ERROR(SettleTarget(storage, *table, commits, *staging.base, version));
  }
  if (staging.schema_id != table->schema_id) {
    version.add_warnings(
        "the table's schema changed during the session; all branches share it, so readers see the "
        "change already, and a rollback does not undo it");
  }
  staging.schema_id = table->schema_id;
  staging.sealed = commits.front()->id;
  staging.SaveTo(version);
  version.set_sealed_ref(absl::StrCat(*staging.sealed));
  version.set_label(version.sealed_ref());
  version.set_size_bytes(AddedBytes(commits));
  return absl::OkStatus();
}

}  // namespace tollkeeper::backends::iceberg
