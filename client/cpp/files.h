// Reading the files that the client is pointed at.
#pragma once

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tollkeeper/status.h"

namespace tollkeeper::client {

inline absl::Status CannotRead(std::string_view what, int error) {
  return Invalid(absl::StrCat("cannot read ", what, ": ", std::generic_category().message(error)));
}

// Reads settings, a credential or a script whole. `what` names it in errors.
inline absl::StatusOr<std::string> ReadSmallFile(std::FILE* file, std::string_view what) {
  constexpr size_t kMostMegabytes = 64;
  std::string text;
  std::array<char, 1 << 16> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file)) {
    text.append(block.data(), size);
    if (text.size() > kMostMegabytes << 20) {
      return Invalid(absl::StrCat("cannot read ", what, ": it is over ", kMostMegabytes, " MB"));
    }
  }
  if (std::ferror(file) != 0) return CannotRead(what, errno);
  return text;
}

inline absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path,
                                                 std::string_view what) {
  const std::string name = absl::StrCat(what, " in ", path.string());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             &std::fclose);
  if (file == nullptr) return CannotRead(name, errno);
  return ReadSmallFile(file.get(), name);
}

}  // namespace tollkeeper::client
