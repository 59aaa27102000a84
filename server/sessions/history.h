// A table's publishes: the record of each, and the copy in the archive of those that are retained.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/sessions/parts.h"

namespace tollkeeper::sessions {

// Starts the name of a published version's root in the archive. Its session's id follows.
inline constexpr std::string_view kVersionRoot = "version-";

// What names the version in signals and in the history.
const std::string& LabelOf(const Version& version);

// For messages: `version 5f3a of sales [ds=2026-01-15]`.
std::string DescribeVersion(const Version& version);

// Whether versions that are published now get a copy.
bool Archives(const Parts& parts);

// Copies a sealed version's files to the archive, and sets its `archive_id`. Trouble with the
// archive must not hold up production, so it only adds a warning.
void KeepCopy(const Parts& parts, backends::Backend& backend, Version& version);

// Notes a publish for later conflicts and in the table's history, and lets go of the versions of
// its target that are older than the newest `kept` different ones.
void NotePublish(store::Transaction& transaction, const SessionRecord& record, int64_t kept);

// The contexts whose signals an earlier revert raised, for rows that `revert` has as well.
std::vector<Context> StillRestored(store::Snapshot& snapshot, const v1::Session& revert);

// Whether retention keeps a copy of the version.
bool HasCopy(const Version& version);

// Lets go of a version's copy, if it has one.
void Release(store::Transaction& transaction, Version& version);

}  // namespace tollkeeper::sessions
