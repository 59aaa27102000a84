// Turns a plugin's word on where rows are into a source, without trusting it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/registry.h"
#include "tollkeeper/v1/plugin_service.pb.h"

namespace tollkeeper::backends::plugin {

// Where the settings let a plugin send an audit.
struct Bounds {
  // Reads `folders` and `connections`.
  static absl::StatusOr<Bounds> Read(const Configuration& configuration);

  std::vector<std::filesystem::path> folders;
  std::vector<std::string> connections;
};

// INVALID_DATA if any of the rows are out of bounds. `version` gives the mode, the context
// and the default format.
absl::StatusOr<std::unique_ptr<Source>> SourceOf(const v1::PluginLocation& location,
                                                 const v1::PluginVersion& version,
                                                 const Bounds& bounds);

}  // namespace tollkeeper::backends::plugin
