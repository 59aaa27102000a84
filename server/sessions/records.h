// What every step does with a session's record.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/core/session.h"
#include "server/sessions/parts.h"

namespace tollkeeper::sessions {

// NOT_FOUND if there is no such session.
absl::StatusOr<SessionRecord> Load(store::Snapshot& snapshot, std::string_view id);
absl::StatusOr<SessionRecord> Load(store::Store& store, std::string_view id);

// Also fails unless the session's state allows `step`.
template <typename From>
absl::StatusOr<SessionRecord> Load(From& from, std::string_view id, Step step) {
  absl::StatusOr<SessionRecord> record = Load(from, id);
  if (!record.ok()) return record;
  if (absl::Status allowed = Allows(*record, step); !allowed.ok()) return allowed;
  return record;
}

// The session that a run key already names. `run` is a session, or a request to open one.
template <typename Run>
std::optional<SessionRecord> EarlierRun(store::Snapshot& snapshot, const Run& run) {
  if (run.run_key().empty()) return std::nullopt;
  const auto link = snapshot.Get(store::keys::Run(run.table(), run.context(), run.run_key()));
  return link ? snapshot.Get(store::keys::Session(link->id())) : std::nullopt;
}

// Stores the record with its indexes, after bringing its session up to date with its version. The
// first Save() of one that has ended starts its retention.
void Save(store::Transaction& transaction, SessionRecord& record);

// Appends the session's event, unless it is a dry run.
void Announce(store::Transaction& transaction, const v1::Session& session, v1::Event::Kind kind,
              std::string_view actor, std::string_view details = {});

// Starts the lease afresh.
void ExtendLease(SessionRecord& record, absl::Time now);

// Another live session whose target overlaps.
struct Rival {
  LiveSession session;
  bool arrived_earlier = false;
};
std::vector<Rival> RivalsOf(store::Snapshot& snapshot, const SessionRecord& record);

// A publish that changed the session's target since its base, if there was one.
std::optional<PublishRecord> Overtaken(store::Snapshot& snapshot, const SessionRecord& record);

// For a session that writes in place, and starts or stops doing so: voids its rivals' audits.
void DisturbRivals(store::Transaction& transaction, const SessionRecord& record);

// For a session that writes in place: takes down the signals of what it overwrites.
void WithdrawOverwritten(store::Transaction& transaction, const SessionRecord& record,
                         std::string_view actor);

// Ends a live session, and saves it. Once that is committed, call CleanUp().
void RollBack(store::Transaction& transaction, SessionRecord& record,
              v1::Session::RollbackReason reason, std::string_view details, std::string_view actor);

// Reports a session that has just ended, and discards what it staged. What a failure or a crash
// leaves behind is for the sweep.
void CleanUp(const Parts& parts, const SessionRecord& record);

// The contract in force, or an empty one whose version is 0.
v1::Contract ContractOf(store::Snapshot& snapshot, std::string_view table);

}  // namespace tollkeeper::sessions
