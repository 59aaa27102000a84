#include "server/flags.h"

#include <cstdlib>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/core/error.h"

namespace tollkeeper {
namespace {

constexpr std::string_view kUsage =
    R"(Audits a table's new version, and publishes it only if it passes.

Usage: tollkeeperd [OPTIONS]

  --home DIR          Holds the store, the default backend and settings.toml.
                      Default: $TOLLKEEPER_HOME, or ~/.tollkeeper
  --settings FILE     Read instead of HOME/settings.toml.
  --listen HOST:PORT  For gRPC. Port 0 picks a free one. Default: 127.0.0.1:7433
  --http HOST:PORT    For /metrics, /healthz, /readyz and /v1. Default: 127.0.0.1:7434
  --store URL         postgresql://... or a SQLite file. Default: HOME/tollkeeper.db
  --insecure          Allow listening beyond loopback without TLS and authentication.
  --help, --version

Flags override TOLLKEEPER_* variables, which override settings.toml, which overrides
/etc/tollkeeper/settings.toml.
)";

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::Status Usage(std::string_view problem) {
  return Error(v1::INVALID_ARGUMENT, problem, "tollkeeperd --help lists the flags");
}

// A file that was asked for by name must exist.
absl::Status AddLayer(settings::Settings& settings, const std::string& named,
                      const std::filesystem::path& usual) {
  if (!named.empty()) return settings.AddFile(named);
  std::error_code error;
  const bool absent = !std::filesystem::exists(usual, error) && !error;
  return absent ? absl::OkStatus() : settings.AddFile(usual);
}

}  // namespace

absl::StatusOr<Invocation> ParseFlags(std::span<char* const> arguments) {
  // The setting that each flag with a value stands for.
  const std::map<std::string, std::string> keys = {{"--home", ""},
                                                   {"--settings", ""},
                                                   {"--listen", "listen"},
                                                   {"--http", "http"},
                                                   {"--store", "store.url"}};
  Invocation invocation;
  std::map<std::string, std::string> values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (argument == "--help" || argument == "-h") return Invocation{std::string(kUsage)};
    if (argument == "--version") return Invocation{"tollkeeperd " TOLLKEEPER_VERSION "\n"};
    if (argument == "--insecure") {
      invocation.settings.AddFlag(argument, "insecure", "true");
      continue;
    }
    auto [flag, value] =
        std::pair<std::string, std::string>(absl::StrSplit(argument, absl::MaxSplits('=', 1)));
    const auto key = keys.find(flag);
    if (key == keys.end()) return Usage(absl::StrCat("there is no flag ", Quoted(flag)));
    if (flag == argument && i + 1 < arguments.size()) value = arguments[++i];
    if (value.empty()) return Usage(absl::StrCat(flag, " needs a value"));
    if (!key->second.empty()) invocation.settings.AddFlag(flag, key->second, value);
    values[flag] = value;
  }

  std::string home = values["--home"].empty() ? Variable("TOLLKEEPER_HOME") : values["--home"];
  if (home.empty() && Variable("HOME").empty()) return Usage("HOME is not set, so give --home");
  if (home.empty()) home = Variable("HOME") + "/.tollkeeper";
  invocation.home = std::filesystem::absolute(home).lexically_normal();

  ABSL_RETURN_IF_ERROR(AddLayer(invocation.settings, Variable("TOLLKEEPER_SYSTEM_SETTINGS"),
                                "/etc/tollkeeper/settings.toml"));
  ABSL_RETURN_IF_ERROR(
      AddLayer(invocation.settings, values["--settings"], invocation.home / "settings.toml"));
  invocation.settings.UseEnvironment();
  return invocation;
}

}  // namespace tollkeeper
