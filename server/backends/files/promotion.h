// Moves sealed data into production by one rename, however many daemons try and wherever they stop.
//
// An attempt has a folder of its own, on the target's file system. Its source starts there under
// the name "0", and can leave in two ways only: renamed to the target, or renamed to "fenced".
// Whichever comes second finds nothing to rename.
//
// A folder cannot be renamed over another, so the two are exchanged, and a second exchange would
// undo the first. So whoever means to exchange first claims the source, by renaming it to the next
// number. Nobody else will exchange that name.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "server/backends/files/layout.h"
#include "server/backends/files/sealing.h"

namespace tollkeeper::backends::files {

// Records what the version's target holds now.
absl::Status NoteBase(const Layout& layout, Version& version);

// Starts a new attempt, whose source is linked to the sealed data, or else a durable copy of it.
absl::Status PrepareAttempt(const Layout& layout, const Data& sealed, Version& version);

// Whether this machine sees the version's attempt.
absl::StatusOr<bool> SeesAttempt(const Layout& layout, const Version& version);

// As Backend::Publish() and Backend::Recover(). A group is decided by the rename of the member with
// the lowest session id. After it, the others are rolled forward.
absl::Status Promote(const Layout& layout, std::span<Version> versions);
absl::StatusOr<bool> Settle(const Layout& layout, std::span<Version> versions);

}  // namespace tollkeeper::backends::files
