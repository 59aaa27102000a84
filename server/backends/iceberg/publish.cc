#include "server/backends/iceberg/publish.h"

#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/backends/iceberg/staging.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

// Set by the publishing commit, which can thus be recognised even after its snapshot has expired,
// or a revert has taken it out of main's history.
constexpr char kLastSession[] = "tollkeeper.last-published-session";
constexpr char kEarlierSessions[] = "tollkeeper.earlier-published-sessions";
constexpr size_t kEarlierSessionsKept = 10;

// Newest first.
std::vector<std::string> RecentSessions(const Table& table) {
  return absl::StrSplit(
      absl::StrCat(table.Property(kLastSession), ",", table.Property(kEarlierSessions)), ',',
      absl::SkipEmpty());
}

// A version, and its table as it is now.
struct Candidate {
  static absl::StatusOr<Candidate> Load(Catalog& catalog, const Version& version) {
    Candidate candidate{version.session_id(), Staging::Of(version)};
    if (!candidate.staging.sealed) return Error(v1::INTERNAL, "the version is not sealed");
    ABSL_ASSIGN_OR_RETURN(candidate.table, LoadStaged(catalog, candidate.staging));
    return candidate;
  }

  bool committed() const {
    return table && std::ranges::contains(RecentSessions(*table), session_id);
  }

  bool landed() const {
    if (committed()) return true;
    // A revert's snapshot may have been in main's history all along.
    if (!table || staging.restores) return false;
    return std::ranges::any_of(table->History(table->Head(kMain)), [&](const Snapshot* snapshot) {
      return snapshot->id == staging.sealed || snapshot->parent == staging.sealed;
    });
  }

  // CONFLICT unless main can still move to the sealed snapshot, with the meaning that it had.
  absl::Status CheckBase() const {
    const auto conflict = [&](std::string_view what) {
      return Error(v1::CONFLICT, absl::StrCat(staging.table.ToString(), " ", what),
                   "nothing was published; run the load again");
    };
    if (!table) return conflict("was dropped or replaced while this session was open");
    if (const std::optional<int64_t> main = table->Head(kMain); main != staging.base) {
      return conflict(absl::StrCat("changed while this session was open (main is now at ",
                                   main ? absl::StrCat("snapshot ", *main) : "no snapshot", ")"));
    }
    if (table->schema_id != staging.schema_id) return conflict("changed its schema after the seal");
    if (!table->Head(BranchOf(session_id)) || table->FindSnapshot(staging.sealed) == nullptr) {
      return conflict("no longer has this session's branch, or its sealed snapshot");
    }
    return absl::OkStatus();
  }

  // Moves main and drops the session's refs.
  Change Promotion() const {
    Change change{.table = *table, .kept_refs = {kMain}, .keeps_schema = true};
    change.set_branches[kMain] = *staging.sealed;
    change.properties[kLastSession] = session_id;
    std::vector<std::string> earlier = RecentSessions(*table);
    earlier.resize(std::min(earlier.size(), kEarlierSessionsKept));
    if (!earlier.empty()) change.properties[kEarlierSessions] = absl::StrJoin(earlier, ",");
    for (const auto& [ref, snapshot] : table->refs) {
      if (SessionOf(ref) == session_id) change.removed_refs.push_back(ref);
    }
    return change;
  }

  std::string session_id;
  Staging staging;
  std::optional<Table> table;
};

absl::StatusOr<std::vector<Candidate>> LoadAll(Catalog& catalog,
                                               std::span<const Version> versions) {
  std::vector<Candidate> candidates;
  for (const Version& version : versions) {
    ABSL_ASSIGN_OR_RETURN(candidates.emplace_back(), Candidate::Load(catalog, version));
  }
  return candidates;
}

absl::StatusOr<std::vector<Change>> DecidePublish(std::span<const Candidate> candidates) {
  std::vector<Change> changes;
  std::set<std::string> tables;
  for (const Candidate& candidate : candidates) {
    const Staging& staging = candidate.staging;
    if (!tables.insert(staging.table.ToString()).second) {
      return Error(v1::CONFLICT, absl::StrCat("the group has two sessions for the Iceberg table ",
                                              staging.table.ToString()));
    }
    if (candidate.landed()) continue;
    if (absl::Status status = candidate.CheckBase(); !status.ok()) {
      // CONFLICT would promise that none of the group has landed.
      if (std::ranges::none_of(candidates, &Candidate::committed)) return status;
      return Error(v1::OUTCOME_UNKNOWN, status.message());
    }
    if (candidate.table->Head(staging.tag) != staging.sealed) {
      return Error(v1::BACKEND_UNAVAILABLE, absl::StrCat("this attempt to publish ",
                                                         staging.table.ToString(), " was stopped"));
    }
    changes.push_back(candidate.Promotion());
    changes.back().kept_refs.push_back(staging.tag);
  }
  return changes;
}

// Some servers commit a transaction's tables in turn, and can stop half way. What is published
// cannot be taken back, so the rest follows it.
absl::StatusOr<std::vector<Change>> DecideRemainder(std::span<const Candidate> candidates) {
  std::vector<Change> changes;
  for (const Candidate& candidate : candidates) {
    if (candidate.landed()) continue;
    if (const absl::Status status = candidate.CheckBase(); !status.ok()) {
      return Error(
          v1::OUTCOME_UNKNOWN,
          absl::StrCat("the catalog committed only part of a transaction, and ", status.message()),
          absl::StrCat("move that table's main back, or on to snapshot ",
                       *candidate.staging.sealed));
    }
    changes.push_back(candidate.Promotion());
    // The branch goes when the session ends, which stops a paused daemon even after a revert.
    changes.back().kept_refs.push_back(BranchOf(candidate.session_id));
  }
  return changes;
}

void MarkPublished(std::span<Version> versions) {
  for (Version& version : versions) version.set_published_ref(version.sealed_ref());
}

}  // namespace

absl::Status TagAttempt(Catalog& catalog, Version& version) {
  Staging staging = Staging::Of(version);
  staging.tag = absl::StrCat(BranchOf(version.session_id()), "-", RandomId());
  ABSL_RETURN_IF_ERROR(CommitDecided(catalog, [&]() -> absl::StatusOr<std::vector<Change>> {
    ABSL_ASSIGN_OR_RETURN(Candidate candidate, Candidate::Load(catalog, version));
    // With nothing left to attempt, FastForward() gives the answer.
    if (candidate.landed() || !candidate.CheckBase().ok() || candidate.table->Head(staging.tag)) {
      return std::vector<Change>();
    }
    return std::vector<Change>{{.table = *std::move(candidate.table),
                                .kept_refs = {staging.tag},
                                .set_tags = {{staging.tag, *staging.sealed}}}};
  }));
  staging.SaveTo(version);
  return absl::OkStatus();
}

absl::Status FastForward(Catalog& catalog, std::span<Version> versions) {
  const auto decide = [&]() -> absl::StatusOr<std::vector<Change>> {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Candidate> candidates, LoadAll(catalog, versions));
    ABSL_RETURN_IF_ERROR(Failpoint("iceberg.before_commit"));
    return DecidePublish(candidates);
  };
  absl::Status status = CommitDecided(catalog, decide);
  // One lost request should not cost a whole load. A second try looks first, and both assert the
  // same refs, so at most one lands. If it fails too, the first one's outcome is still unknown.
  if (ReasonOf(status) == v1::BACKEND_UNAVAILABLE && CommitDecided(catalog, decide).ok()) {
    status = absl::OkStatus();
  }
  ABSL_RETURN_IF_ERROR(status);
  ABSL_RETURN_IF_ERROR(Failpoint("iceberg.after_commit"));
  MarkPublished(versions);
  return absl::OkStatus();
}

absl::StatusOr<bool> FenceAndLook(Catalog& catalog, std::span<Version> versions) {
  for (const Version& version : versions) {
    const Staging staging = Staging::Of(version);
    const auto is_fence = [&](const Table&, const std::string& ref) { return ref == staging.tag; };
    ABSL_RETURN_IF_ERROR(DropRefs(catalog, staging.table, is_fence).status());
  }
  bool landed = false;
  ABSL_RETURN_IF_ERROR(CommitDecided(catalog, [&]() -> absl::StatusOr<std::vector<Change>> {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Candidate> candidates, LoadAll(catalog, versions));
    landed = std::ranges::all_of(candidates, &Candidate::landed) ||
             std::ranges::any_of(candidates, &Candidate::committed);
    if (!landed) return std::vector<Change>();
    return DecideRemainder(candidates);
  }));
  if (landed) MarkPublished(versions);
  return landed;
}

}  // namespace tollkeeper::backends::iceberg
