#include "server/backends/contract/contract.h"

#include <array>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/backends/contract/trial.h"
#include "server/base/crypto.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends {
namespace {

constexpr int kRaces = 4;

// Each rule gets a new, empty table. UNSUPPORTED skips the rule, and any other error breaks it.
using Table = const std::string&;

absl::Status PublishesRows(Trial& trial, Table table) {
  ABSL_RETURN_IF_ERROR(trial.Load(table, {1, 2}));
  return trial.ExpectRows(table, {1, 2}, "after a publish");
}

absl::Status Replaces(Trial& trial, Table table) {
  ABSL_RETURN_IF_ERROR(trial.Load(table, {1, 2}, v1::WRITE_MODE_REPLACE));
  ABSL_RETURN_IF_ERROR(trial.Load(table, {3}, v1::WRITE_MODE_REPLACE));
  return trial.ExpectRows(table, {3}, "after a replace");
}

absl::Status Appends(Trial& trial, Table table) {
  ABSL_RETURN_IF_ERROR(trial.Load(table, {1}, v1::WRITE_MODE_APPEND));
  ABSL_RETURN_IF_ERROR(trial.Load(table, {2}, v1::WRITE_MODE_APPEND));
  return trial.ExpectRows(table, {1, 2}, "after an append");
}

absl::Status HidesStagedRows(Trial& trial, Table table) {
  ABSL_RETURN_IF_ERROR(trial.Load(table, {1}));
  ABSL_RETURN_IF_ERROR(trial.Ready(table, {2}).status());
  return trial.ExpectRows(table, {1}, "before the second publish");
}

absl::Status RollsBack(Trial& trial, Table table) {
  ABSL_RETURN_IF_ERROR(trial.Load(table, {1}));
  ABSL_ASSIGN_OR_RETURN(const Version* version, trial.Ready(table, {2}));
  ABSL_RETURN_IF_ERROR(trial.backend().Discard(*version));
  ABSL_RETURN_IF_ERROR(trial.backend().Discard(*version));
  return trial.ExpectRows(table, {1}, "after a rollback");
}

absl::Status IgnoresLateWrites(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(Version * version, trial.Open(table));
  const Version unsealed = *version;
  ABSL_RETURN_IF_ERROR(trial.sampler().Write(unsealed, Ids{1}));
  ABSL_RETURN_IF_ERROR(trial.backend().Seal(*version, {}));
  // The late write and the second seal may be refused, or accepted and ignored.
  trial.sampler().Write(unsealed, Ids{66, 67}).IgnoreError();
  Version again = unsealed;
  trial.backend().Seal(again, {}).IgnoreError();

  ABSL_RETURN_IF_ERROR(trial.backend().Prepare(*version));
  ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  return trial.ExpectRows(table, {1}, "after a write that followed the seal");
}

absl::Status Locates(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(Version * version, trial.Stage(table, {1}));
  ABSL_ASSIGN_OR_RETURN(const auto source, trial.backend().Locate(*version));
  for (const v1::Scope scope : {v1::SCOPE_WRITTEN, v1::SCOPE_CONTEXT, v1::SCOPE_TARGET}) {
    const v1::Scope resolved = source->Resolve(scope);
    ABSL_RETURN_IF_ERROR(Expect(source->Resolve(resolved) == resolved,
                                absl::StrCat(v1::Scope_Name(scope), " does not resolve for good")));
    ABSL_RETURN_IF_ERROR(source->Open(resolved, "").status());
  }
  ABSL_RETURN_IF_ERROR(trial.backend().Prepare(*version));
  ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  ABSL_ASSIGN_OR_RETURN(const auto published, trial.backend().LocatePublished(table, {}));
  return published->Open(v1::SCOPE_TARGET, "").status();
}

absl::Status TakesUploads(Trial& trial, Table table) {
  constexpr std::string_view kBytes = "id\n1\n2\n";
  ABSL_ASSIGN_OR_RETURN(Version * version, trial.Open(table));
  const auto upload = [&](const Expected& expected) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const auto stream, trial.backend().StartUpload(*version));
    ABSL_RETURN_IF_ERROR(stream->Append(kBytes.substr(0, 4)));
    ABSL_RETURN_IF_ERROR(stream->Append(kBytes.substr(4)));
    return stream->Seal(*version, expected);
  };
  for (const Expected& wrong : {Expected{.size_bytes = 1}, Expected{.sha256 = Sha256Hex("")}}) {
    absl::Status status = upload(wrong);
    ABSL_RETURN_IF_ERROR(Expect(!status.ok(), "an upload of the wrong size or hash was sealed"));
    if (ReasonOf(status) != v1::INVALID_DATA) return status;
  }
  ABSL_RETURN_IF_ERROR(upload({kBytes.size(), Sha256Hex(kBytes)}));
  ABSL_RETURN_IF_ERROR(trial.backend().Prepare(*version));
  ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  return trial.ExpectRows(table, {1, 2}, "after an upload");
}

// The conflict may be seen while preparing.
absl::Status ExpectConflict(Trial& trial, std::span<Version> versions) {
  absl::Status status;
  for (Version& version : versions) status.Update(trial.backend().Prepare(version));
  if (status.ok()) status = trial.backend().Publish(versions);
  if (ReasonOf(status) == v1::CONFLICT) return absl::OkStatus();
  if (!status.ok()) return status;
  if (trial.backend().Describe().isolation() != v1::Backend::ISOLATION_SEALED) {
    return Error(v1::UNSUPPORTED, "only the daemon finds conflicts, among its own sessions");
  }
  return Expect(false, "a version was published over one that it had not seen");
}

absl::Status Conflicts(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(Version * late, trial.Stage(table, {2}));
  ABSL_RETURN_IF_ERROR(trial.Load(table, {1}));
  ABSL_RETURN_IF_ERROR(ExpectConflict(trial, {late, 1}));
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, {1}, "after a conflict"));

  // Once more, now that the table has a base.
  ABSL_ASSIGN_OR_RETURN(late, trial.Stage(table, {4}));
  ABSL_RETURN_IF_ERROR(trial.Load(table, {3}));
  ABSL_RETURN_IF_ERROR(ExpectConflict(trial, {late, 1}));
  const bool appended = late->mode() == v1::WRITE_MODE_APPEND;
  return trial.ExpectRows(table, appended ? Ids{1, 3} : Ids{3}, "after a conflict");
}

absl::Status LandsOnce(Trial& trial, Table table, v1::WriteMode mode) {
  ABSL_ASSIGN_OR_RETURN(Version * version, trial.Ready(table, {1}, mode));
  ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  ABSL_ASSIGN_OR_RETURN(const bool landed, trial.backend().Recover({version, 1}));
  ABSL_RETURN_IF_ERROR(Expect(landed, "recovery says that a finished publish did not land"));
  ABSL_RETURN_IF_ERROR(Expect(!version->published_ref().empty(), "recovery set no published_ref"));
  ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  return trial.ExpectRows(table, {1}, "after repeating a publish");
}

absl::Status PublishLandsOnce(Trial& trial, Table table) {
  return LandsOnce(trial, table, v1::WRITE_MODE_UNSPECIFIED);
}

absl::Status AppendLandsOnce(Trial& trial, Table table) {
  return LandsOnce(trial, table, v1::WRITE_MODE_APPEND);
}

absl::Status Fences(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(Version * version, trial.Ready(table, {1}));
  const Version paused = *version;
  ABSL_ASSIGN_OR_RETURN(const bool landed, trial.Recover(paused));
  if (landed) return trial.ExpectRows(table, {1}, "after recovery finished a publish");

  trial.backend().Prepare(*version).IgnoreError();
  ABSL_RETURN_IF_ERROR(Expect(!trial.Publish(paused).ok(), "a fenced attempt was published"));
  ABSL_ASSIGN_OR_RETURN(const bool later, trial.Recover(paused));
  ABSL_RETURN_IF_ERROR(Expect(!later, "recovery changed its answer"));
  return trial.ExpectRows(table, {}, "after recovery said that nothing landed");
}

absl::Status SurvivesRaces(Trial& trial, Table table) {
  Ids expected;
  for (int race = 0; race < kRaces; ++race) {
    ABSL_ASSIGN_OR_RETURN(const Version* version, trial.Ready(table, {race}));
    absl::Status published;
    std::jthread publisher([&] { published = trial.Publish(*version); });
    // Later each time, to meet the publish at another step.
    absl::SleepFor(absl::Microseconds(200) * race * race);
    const absl::StatusOr<bool> landed = trial.Recover(*version);
    publisher.join();
    ABSL_RETURN_IF_ERROR(landed.status());
    ABSL_RETURN_IF_ERROR(
        Expect(*landed || !published.ok(), "a publish succeeded after recovery ruled it out"));
    if (*landed && version->mode() != v1::WRITE_MODE_APPEND) expected.clear();
    if (*landed) expected.push_back(race);
    ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, expected, "after recovery raced a publish"));
  }
  return absl::OkStatus();
}

// What production holds once `version`, which wrote `written`, was published over `before`.
Ids RowsAfter(const Version& version, Ids before, int64_t written) {
  if (version.mode() != v1::WRITE_MODE_APPEND) before.clear();
  before.push_back(written);
  return before;
}

absl::Status Reverts(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(const Version* first, trial.Published(table, {1}));
  ABSL_ASSIGN_OR_RETURN(const Version* second, trial.Published(table, {2}));
  const Ids latest = RowsAfter(*second, {1}, 2);
  ABSL_ASSIGN_OR_RETURN(Version * back, trial.Restored(*first));
  ABSL_RETURN_IF_ERROR(trial.backend().Prepare(*back));
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, latest, "before a revert was published"));
  ABSL_RETURN_IF_ERROR(trial.Publish(*back));
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, {1}, "after a revert"));

  ABSL_ASSIGN_OR_RETURN(Version * forth, trial.Restored(*second));
  ABSL_RETURN_IF_ERROR(trial.backend().Prepare(*forth));
  ABSL_RETURN_IF_ERROR(trial.Publish(*forth));
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, latest, "after a revert was undone"));

  ABSL_ASSIGN_OR_RETURN(Version * late, trial.Restored(*first));
  ABSL_RETURN_IF_ERROR(trial.Load(table, {3}));
  const absl::Status conflict = ExpectConflict(trial, {late, 1});
  if (ReasonOf(conflict) == v1::UNSUPPORTED) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(conflict);
  return trial.ExpectRows(table, RowsAfter(*second, latest, 3), "after a revert's conflict");
}

absl::Status RecoversReverts(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(const Version* first, trial.Published(table, {1}));
  ABSL_ASSIGN_OR_RETURN(const Version* second, trial.Published(table, {2}));
  ABSL_ASSIGN_OR_RETURN(Version * paused, trial.Restored(*first));
  ABSL_RETURN_IF_ERROR(trial.backend().Prepare(*paused));
  ABSL_ASSIGN_OR_RETURN(const bool finished, trial.Recover(*paused));
  trial.Publish(*paused).IgnoreError();
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, finished ? Ids{1} : RowsAfter(*second, {1}, 2),
                                        "after a revert's recovery"));

  // Neither a publish that is undone nor a revert that is built on ceases to have landed.
  ABSL_ASSIGN_OR_RETURN(Version * back, trial.Restored(*first));
  ABSL_RETURN_IF_ERROR(trial.backend().Prepare(*back));
  ABSL_RETURN_IF_ERROR(trial.Publish(*back));
  ABSL_RETURN_IF_ERROR(trial.Load(table, {3}));
  for (const Version* version : {second, static_cast<const Version*>(back)}) {
    ABSL_ASSIGN_OR_RETURN(const bool landed, trial.Recover(*version));
    ABSL_RETURN_IF_ERROR(Expect(landed, "recovery says that a finished publish did not land"));
    ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  }
  return trial.ExpectRows(table, RowsAfter(*second, {1}, 3), "after repeating earlier publishes");
}

// Sealed versions that hold 1 for `table`, and 2 for another table.
absl::StatusOr<std::array<Version, 2>> StageGroup(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(const std::string other, trial.NewTable());
  ABSL_ASSIGN_OR_RETURN(const Version* first, trial.Stage(table, {1}));
  ABSL_ASSIGN_OR_RETURN(const Version* second, trial.Stage(other, {2}));
  return std::array{*first, *second};
}

absl::Status PublishesGroups(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(auto group, StageGroup(trial, table));
  for (Version& version : group) ABSL_RETURN_IF_ERROR(trial.backend().Prepare(version));
  ABSL_RETURN_IF_ERROR(trial.backend().Publish(group));
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, {1}, "after a group"));
  return trial.ExpectRows(group[1].table(), {2}, "after a group");
}

absl::Status GroupsConflictWhole(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(auto group, StageGroup(trial, table));
  ABSL_RETURN_IF_ERROR(trial.Load(group[1].table(), {3}));
  ABSL_RETURN_IF_ERROR(ExpectConflict(trial, group));
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, {}, "after a conflict in a group"));
  return trial.ExpectRows(group[1].table(), {3}, "after a conflict in a group");
}

absl::Status GroupsRecoverWhole(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(auto group, StageGroup(trial, table));
  for (Version& version : group) ABSL_RETURN_IF_ERROR(trial.backend().Prepare(version));
  auto paused = group;
  ABSL_ASSIGN_OR_RETURN(const bool landed, trial.backend().Recover(group));
  trial.backend().Publish(paused).IgnoreError();
  ABSL_RETURN_IF_ERROR(trial.ExpectRows(table, landed ? Ids{1} : Ids{}, "after recovery"));
  return trial.ExpectRows(group[1].table(), landed ? Ids{2} : Ids{}, "after recovery");
}

// Every session but `dead` counts as live, so nobody else's data is at risk.
absl::StatusOr<bool> SweepsAnything(Trial& trial, absl::Time before, std::string_view dead) {
  ABSL_ASSIGN_OR_RETURN(const auto removed, trial.backend().Sweep(before, [&](std::string_view id) {
    return id != dead;
  }));
  return !removed.empty();
}

absl::Status SweepSparesTheLiving(Trial& trial, Table table) {
  ABSL_ASSIGN_OR_RETURN(const Version* version, trial.Ready(table, {1}));
  ABSL_RETURN_IF_ERROR(SweepsAnything(trial, absl::Now() + absl::Hours(1), "").status());
  ABSL_RETURN_IF_ERROR(
      SweepsAnything(trial, absl::Now() - absl::Hours(1), version->session_id()).status());
  ABSL_RETURN_IF_ERROR(trial.Publish(*version));
  return trial.ExpectRows(table, {1}, "after a sweep and a publish");
}

absl::Status SweepsOrphans(Trial& trial, Table table) {
  ABSL_RETURN_IF_ERROR(trial.Load(table, {1}));
  ABSL_ASSIGN_OR_RETURN(const Version* orphan, trial.Ready(table, {2}));
  const absl::Time later = absl::Now() + absl::Hours(1);
  ABSL_ASSIGN_OR_RETURN(const bool swept, SweepsAnything(trial, later, orphan->session_id()));
  if (!swept) return Error(v1::UNSUPPORTED, "the backend does not sweep");
  ABSL_ASSIGN_OR_RETURN(const bool again, SweepsAnything(trial, later, orphan->session_id()));
  ABSL_RETURN_IF_ERROR(Expect(!again, "a sweep left what it said that it removed"));
  return trial.ExpectRows(table, {1}, "after a sweep");
}

// What a backend must claim for a rule to bind it.
enum class Claim {
  kNothing,
  kStages,
  kSeals,
  kUploads,
  kRecovers,
  kFences,
  kReverts,
  kRecoversReverts,
  kGroups
};

bool Claims(const v1::Backend& backend, Claim claim) {
  const bool stages = backend.isolation() != v1::Backend::ISOLATION_NONE;
  switch (claim) {
    case Claim::kNothing:
      return true;
    case Claim::kStages:
      return stages;
    case Claim::kSeals:
      return backend.isolation() == v1::Backend::ISOLATION_SEALED;
    case Claim::kUploads:
      return backend.accepts_uploads();
    case Claim::kRecovers:
      return backend.recovers();
    case Claim::kFences:
      return backend.recovers() && stages;
    case Claim::kReverts:
      return backend.reverts();
    case Claim::kRecoversReverts:
      return backend.reverts() && backend.recovers();
    case Claim::kGroups:
      return backend.publishes_groups() && stages;
  }
  std::unreachable();
}

struct Rule {
  std::string_view name;
  Claim claim;
  absl::Status (*run)(Trial&, Table);
};

constexpr Rule kRules[] = {
    {"a publish shows the written rows", Claim::kNothing, PublishesRows},
    {"a replace leaves only the new rows", Claim::kNothing, Replaces},
    {"an append keeps the old rows", Claim::kNothing, Appends},
    {"an audit can find the rows", Claim::kNothing, Locates},
    {"staged rows are hidden", Claim::kStages, HidesStagedRows},
    {"a rollback changes nothing", Claim::kStages, RollsBack},
    {"writes after the seal are ignored", Claim::kSeals, IgnoresLateWrites},
    {"an upload is verified and published", Claim::kUploads, TakesUploads},
    {"the second publisher from one base conflicts", Claim::kStages, Conflicts},
    {"a repeated publish lands once", Claim::kRecovers, PublishLandsOnce},
    {"a repeated append lands once", Claim::kRecovers, AppendLandsOnce},
    {"recovery fences what has not landed", Claim::kFences, Fences},
    {"recovery and a racing publish agree", Claim::kFences, SurvivesRaces},
    {"a revert restores the earlier rows", Claim::kReverts, Reverts},
    {"a revert is recovered like any publish", Claim::kRecoversReverts, RecoversReverts},
    {"a group publishes together", Claim::kGroups, PublishesGroups},
    {"one conflict stops a whole group", Claim::kGroups, GroupsConflictWhole},
    {"a group recovers whole", Claim::kGroups, GroupsRecoverWhole},
    {"a sweep spares live and recent sessions", Claim::kStages, SweepSparesTheLiving},
    {"a sweep removes orphans", Claim::kStages, SweepsOrphans},
};

absl::Status Try(const Rule& rule, const v1::Backend& claims, Backend& backend, Sampler* sampler) {
  if (!Claims(claims, rule.claim)) return Error(v1::UNSUPPORTED, "the backend does not claim it");
  if (sampler == nullptr) return Error(v1::UNSUPPORTED, "the backend cannot write sample rows");
  Trial trial(backend, *sampler);
  const absl::StatusOr<std::string> table = trial.NewTable();
  absl::Status status = table.ok() ? rule.run(trial, *table) : table.status();
  status.Update(trial.CleanUp());
  return status;
}

void Record(std::string_view name, const absl::Status& status, v1::TestBackendResponse& response) {
  v1::TestBackendResponse::Rule& rule = *response.add_rules();
  rule.set_name(name);
  rule.set_passed(status.ok());
  rule.set_skipped(ReasonOf(status) == v1::UNSUPPORTED);
  rule.set_details(AsUtf8(status.message()));
  if (!rule.passed() && !rule.skipped()) response.set_passed(false);
}

}  // namespace

v1::TestBackendResponse RunContract(Backend& backend) {
  v1::TestBackendResponse response;
  response.set_passed(true);
  Record("the storage can be reached", backend.Probe(), response);
  if (!response.passed()) return response;

  const v1::Backend claims = backend.Describe();
  const std::unique_ptr<Sampler> sampler = backend.NewSampler();
  for (const Rule& rule : kRules) {
    Record(rule.name, Try(rule, claims, backend, sampler.get()), response);
  }
  return response;
}

}  // namespace tollkeeper::backends
