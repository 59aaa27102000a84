// Folders and databases that last for one test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "gtest/gtest.h"

namespace tollkeeper::test {

class ScratchFolder {
 public:
  explicit ScratchFolder(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path()) {
    std::string pattern = parent / "tollkeeper-test-XXXXXX";
    CHECK(mkdtemp(pattern.data()) != nullptr);
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  // Writes a file inside the folder, and returns its path.
  std::filesystem::path Write(std::string_view name, std::string_view content) const {
    const std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
    return file;
  }

 private:
  std::filesystem::path path_;
};

inline std::string ReadFile(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

// The superuser's URL on the server that tests/support/postgres.py runs, without a database:
// append "/postgres", or the name of one that the test creates. Empty if there is no server.
inline std::string PostgresUrl() {
  const char* url = std::getenv("TOLLKEEPER_TEST_POSTGRES");
  return url == nullptr ? "" : url;
}

}  // namespace tollkeeper::test

// Leaves a test that lacks a part: skipped, or in CI failed.
#define REQUIRE_PART(present, what)                              \
  if (!(present)) {                                              \
    if (std::getenv("CI") != nullptr) FAIL() << "no " << (what); \
    GTEST_SKIP() << "no " << (what);                             \
  }
