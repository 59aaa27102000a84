#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper {

// A version's bytes on local disk: one file, or a folder's files by name, markers included.
struct FileSet {
  struct File {
    // Empty unless it is in a folder.
    std::string name;
    std::filesystem::path path;
    int64_t size = 0;
    // In lower-case hexadecimal, or empty if nobody has hashed it.
    std::string sha256;
  };

  v1::Format format = v1::FORMAT_CSV;
  // How the published name ends, such as ".csv.gz".
  std::string suffix;
  std::vector<File> files;
  // Held while the files are in use, such as a cache's pins.
  std::shared_ptr<void> hold;
};

}  // namespace tollkeeper
