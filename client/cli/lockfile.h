// tollkeeper.lock. The Python client's _lockfile.py writes the same bytes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "tollkeeper/v1/history.pb.h"

namespace tollkeeper::cli {

// Equal for two reads of one table and context, and in the order of a lockfile.
using ReadKey = std::pair<std::string, std::map<std::string, std::string>>;
ReadKey KeyOf(const v1::Read& read);

struct Lockfile {
  // Names the holder of the pins.
  std::string project;
  std::map<ReadKey, v1::Pin> pins;

  // With no pins, and a random project.
  static Lockfile New();
  // Nothing if there is no such file. A fault, or a newer format, is an error that names the file.
  static absl::StatusOr<std::optional<Lockfile>> Read(const std::filesystem::path& file);

  v1::Lockfile ToProto() const;
  // Replaces the file in one step.
  absl::Status Write(const std::filesystem::path& file) const;
};

}  // namespace tollkeeper::cli
