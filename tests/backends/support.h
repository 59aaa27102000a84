// What the tests of every kind of backend share.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "gmock/gmock.h"
#include "server/backends/contract/contract.h"
#include "server/backends/registry.h"
#include "server/base/crypto.h"

namespace tollkeeper::backends {

// The backends that `toml` configures, for a daemon in `home`.
inline absl::StatusOr<Registry> OpenRegistry(const std::filesystem::path& home,
                                             std::string_view toml = "") {
  settings::Settings settings;
  ABSL_RETURN_IF_ERROR(settings.AddToml(toml, home / "settings.toml"));
  return Registry::Open(settings, home);
}

// A version as the daemon hands it to TargetOf().
inline Version NewVersion(std::string_view table,
                          const std::map<std::string, std::string>& context = {},
                          v1::WriteMode mode = v1::WRITE_MODE_UNSPECIFIED) {
  Version version;
  version.set_session_id(RandomId());
  version.set_table(table);
  version.mutable_context()->insert(context.begin(), context.end());
  version.set_format(v1::FORMAT_CSV);
  version.set_mode(mode);
  return version;
}

// Every rule must pass, except that exactly the rules named in `skipped` are skipped.
inline void ExpectContractHolds(Backend& backend, const std::vector<std::string>& skipped = {}) {
  const v1::TestBackendResponse response = RunContract(backend);
  std::vector<std::string> found;
  for (const v1::TestBackendResponse::Rule& rule : response.rules()) {
    EXPECT_TRUE(rule.passed() || rule.skipped()) << rule.name() << ": " << rule.details();
    if (rule.skipped()) found.push_back(rule.name());
  }
  EXPECT_EQ(found, skipped);
  EXPECT_TRUE(response.passed());
}

}  // namespace tollkeeper::backends
