// The contract's sample rows as a CSV file, for the samplers of kinds that keep files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::backends {

// Writes in place, so that a seal which only linked the file is caught.
inline absl::Status WriteSampleCsv(const std::filesystem::path& path,
                                   std::span<const int64_t> ids) {
  std::ofstream file(path);
  file << "id\n";
  for (const int64_t id : ids) file << id << "\n";
  if (file.flush()) return absl::OkStatus();
  return ErrnoError(errno, absl::StrCat("cannot write ", path.native()));
}

// Nothing, if there is no such file.
inline absl::StatusOr<std::vector<int64_t>> ReadSampleCsv(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<int64_t> ids;
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    if (!absl::SimpleAtoi(line, &ids.emplace_back())) {
      return Error(v1::INVALID_DATA, absl::StrCat(path.native(), " holds ", Quoted(line)));
    }
  }
  return ids;
}

}  // namespace tollkeeper::backends
