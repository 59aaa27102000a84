// A session's steps as a person sees them: with progress, warnings and a last word.
#pragma once

#include "absl/status/statusor.h"
#include "client/cli/invocation.h"
#include "tollkeeper/session.h"

namespace tollkeeper::cli {

// From here on, an interrupt rolls the session back before it ends the program.
absl::StatusOr<client::Session> Open(Invocation& in, v1::OpenSessionRequest request);

absl::Status Send(client::Upload& upload, client::Session& session);

// Prints the report unless the output is JSON, and writes the file of --junit. Returns whether the
// session may publish.
absl::StatusOr<bool> Audit(const Invocation& in, v1::AuditRequest request,
                           client::Session& session);

// The session as JSON, or else one line on where it stands. Its warnings go to standard error.
void PrintOutcome(const Invocation& in, const v1::Session& session);

}  // namespace tollkeeper::cli
