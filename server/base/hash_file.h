#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "server/base/crypto.h"

namespace tollkeeper {

// Feeds a file's bytes to each of `hashes`.
absl::Status HashFile(const std::filesystem::path& file, std::span<Sha256* const> hashes);

// In lower-case hexadecimal.
absl::StatusOr<std::string> Sha256OfFile(const std::filesystem::path& file);

}  // namespace tollkeeper
