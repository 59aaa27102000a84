// What a Read stands for: a version in a storage with time travel, or files.
#pragma once

#include <optional>

#include "server/archive/copies.h"
#include "server/sessions/parts.h"
#include "tollkeeper/v1/history.pb.h"

namespace tollkeeper::history {

struct Data {
  // With its read, kind, version and archive id.
  v1::Pin pin;
  // A private, hashed copy of files that did not come from the archive.
  std::optional<FileSet> files;
};

absl::Status Validate(const v1::Read& read);

// The data at `version`, or else the current data. It writes nothing to the archive, and does not
// look whether a copy there is whole. Errors: as the CreatePin call.
absl::StatusOr<Data> FindData(const sessions::Parts& parts, const v1::Read& read,
                              std::string_view version);

// The files in production, if they are the pin's, for when its copy is damaged or out of reach.
std::optional<FileSet> FindInProduction(const sessions::Parts& parts, const v1::Pin& pin);

// The backend that has the table, or would get it.
absl::StatusOr<backends::Backend*> BackendOf(const sessions::Parts& parts, std::string_view table);

// For a pin of KIND_COPY.
archive::Copy CopyOf(const v1::Pin& pin);

}  // namespace tollkeeper::history
