// The reader's side: pinned or current data, as verified files on this machine.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "tollkeeper/client.h"

namespace tollkeeper::client {

struct Data {
  // What was read. Its id is empty for current data.
  v1::Pin pin;

  // For a copy: a read-only file or a folder of parts, and what it holds.
  std::filesystem::path path;
  v1::FileList files;

  // For a tag or a Delta version: what to select from, such as `sales VERSION AS OF 3`.
  std::string sql;
};

// Brings a copy into the folder `cache`, unless it is there. Either way, every byte has just been
// hashed. Any number of processes may share a cache, and the Python client has the same layout.
//
// ARCHIVE_DAMAGED: the daemon sent other bytes than it listed, and none of them were kept.
absl::StatusOr<Data> Fetch(const Client& client, v1::ReadDataRequest request,
                           const std::filesystem::path& cache);

}  // namespace tollkeeper::client
