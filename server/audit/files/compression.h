// Compressed files, recognised by their content.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "server/audit/workspace.h"

namespace tollkeeper::audit {

// `path` itself, or if it holds gzip or zstd, an expanded copy in the scratch folder.
// INVALID_DATA if it is damaged or cut short.
absl::StatusOr<std::filesystem::path> Expanded(const std::filesystem::path& path,
                                               const Workspace& workspace);

}  // namespace tollkeeper::audit
