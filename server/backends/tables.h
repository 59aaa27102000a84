// What the kinds share whose tables live in one piece, in a database or the like.
#pragma once

#include "absl/status/statusor.h"
#include "server/core/version.pb.h"
#include "server/settings/settings.h"

namespace tollkeeper::backends {

// The key `mode`: "replace", which is the default, "append" or "replace-context".
absl::StatusOr<v1::WriteMode> ReadMode(const settings::Section& section);

// The mode that the session asked for, else `configured`.
v1::WriteMode ModeOf(const Version& version, v1::WriteMode configured);

// Makes ModeOf() give the same answer for as long as the version lasts, even if the settings
// change.
void KeepMode(Version& version, v1::WriteMode configured);

// What a publish in that mode changes.
Target TableTarget(const Version& version, v1::WriteMode configured);

// Refuses replace-context with no context, which would replace the whole table. A session can get
// its context as late as its first audit, so ask no earlier.
absl::Status CheckHasContext(const Version& version, v1::WriteMode configured);

// The section of [connections] that `key` of `section` names.
absl::StatusOr<settings::Section> FindConnection(const settings::Section& section,
                                                 std::string_view key, std::string_view name,
                                                 const settings::Section& connections);

}  // namespace tollkeeper::backends
