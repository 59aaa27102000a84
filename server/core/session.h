// The session state machine. It only decides: callers bring the time, and do the I/O.
//
//   QUEUED -> OPEN -> SEALED <-> AUDITED -> PUBLISHING -> PUBLISHED
//      \________\________\__________\___________\______-> ROLLED_BACK
#pragma once

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/core/records.pb.h"

namespace tollkeeper {

enum class Step { kWrite, kRenew, kAudit, kRead, kPublish, kRollBack };

// Ok if the session's state allows the step; else an error that says what to do instead. The
// harmless repeats, publishing the published and rolling back the rolled back, are allowed.
absl::Status Allows(const SessionRecord& record, Step step);

bool HasEnded(v1::Session::State state);

enum class Upkeep { kNone, kExpire, kReleaseClaim, kRecover };

// What a session needs that none of its callers will do. `claim_held` says whether the daemon that
// claimed it is still at work on it.
Upkeep UpkeepOf(const LiveSession& session, bool claim_held, absl::Time now);

// Whether publishing one target can change the other's data. Both are of one table.
bool Overlap(const Target& a, const Target& b);

}  // namespace tollkeeper
