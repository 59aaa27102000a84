// The signals that a session reads, and whether they moved while it ran.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/store/transaction.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::sessions {

// Sets the session's inputs from those that the request lists and those that its SQL reads.
absl::Status DeclareInputs(const v1::OpenSessionRequest& request, v1::Session& session);

// Notes the revision at which each input stands.
void ReadInputs(store::Snapshot& snapshot, v1::Session& session);

// For a session that has just been given its context: follows its undated inputs in that context
// too, as they stood at `base_revision`.
void DateInputs(store::Snapshot& snapshot, int64_t base_revision, v1::Session& session);

// A sentence about an input that no longer stands there, if there is one.
std::optional<std::string> ChangedInput(store::Snapshot& snapshot, const v1::Session& session);

}  // namespace tollkeeper::sessions
