// The access file: callers, their roles, and the tokens and certificates that stand for them.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/access/caller.h"
#include "server/settings/settings.h"

namespace tollkeeper::access {

// It never changes, so threads may share it.
class Directory {
 public:
  // `file` names the text in errors.
  static absl::StatusOr<Directory> Parse(std::string_view text, const std::filesystem::path& file);

  // Both fail with UNAUTHENTICATED.
  absl::StatusOr<CallerPtr> ByToken(std::string_view token, absl::Time now) const;
  absl::StatusOr<CallerPtr> ByCertificate(std::span<const std::string> names) const;

  size_t size() const { return callers_.size(); }

 private:
  struct Token {
    CallerPtr caller;
    absl::Time expiry = absl::InfiniteFuture();
  };

  absl::Status AddCaller(const settings::Section& section);
  absl::Status AddToken(const settings::Section& section);

  absl::flat_hash_map<std::string, CallerPtr> callers_;
  absl::flat_hash_map<std::string, CallerPtr> certificates_;
  // By SHA-256. A token is 256 random bits, so a slower hash would add nothing, and the time that a
  // look-up takes tells only of hashes.
  absl::flat_hash_map<std::string, Token> tokens_;
};

}  // namespace tollkeeper::access
