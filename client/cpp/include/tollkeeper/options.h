// Where the daemons are, and how to talk to them.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tollkeeper::client {

struct Options {
  // Replicas that share one store, each as HOST:PORT. When one fails, the next is tried.
  std::vector<std::string> servers = {"127.0.0.1:7433"};

  // A bearer token, or else a file that holds one. The file is read for each call, so that the
  // token can be rotated. Without TLS, a token is only ever sent to this machine.
  std::string token;
  std::filesystem::path token_file;

  // By default, TLS is on if one of the files below is named.
  std::optional<bool> tls;
  // The authorities to trust, in place of the system's.
  std::filesystem::path ca_file;
  // The client's own certificate and key, for mutual TLS.
  std::filesystem::path cert_file;
  std::filesystem::path key_file;

  // How long a call is repeated after it first fails in a way that may pass.
  absl::Duration retry_for = absl::Seconds(20);
  // The same while no daemon has ever been reached, when a wrong address is the likelier cause.
  absl::Duration connect_for = absl::Seconds(2);

  // Where fetched data is kept. `LoadOptions` makes it data-cache in the home folder by default.
  std::filesystem::path data_cache;

  // Where `LoadOptions` found each key that is not at its default: a file and line, a variable or
  // a flag. It has no effect.
  std::map<std::string, std::string> origins;
};

struct OptionSources {
  // Values that beat every other layer, by their key in `[client]`.
  std::map<std::string, std::string> overrides;
  // Read in place of settings.toml in the home folder.
  std::filesystem::path settings_file;
  // Hears of a fault in the organisation's file, which is then left out.
  std::function<void(std::string_view)> warn;
};

// Reads `[client]` from the layered settings: the overrides, then TOLLKEEPER_* variables, then the
// user's file, then the organisation's. An error names the file, line and key at fault.
absl::StatusOr<Options> LoadOptions(const OptionSources& sources = {});

// Reads a length of time such as "500ms", "30s", "5m", "1h30m" or "7d".
absl::StatusOr<absl::Duration> ParseDuration(std::string_view text);

}  // namespace tollkeeper::client
