#include "server/sessions/parts.h"

#include "absl/status/status_macros.h"

namespace tollkeeper::sessions {

absl::StatusOr<Options> Options::Read(settings::Settings& settings) {
  Options options;
  const std::tuple<const char*, const char*, absl::Duration&> keys[] = {
      {"sessions", "default_lease", options.default_lease},
      {"sessions", "max_lease", options.max_lease},
      {"audit", "timeout", options.audit_timeout},
      {"store", "retention", options.retention},
      {"store", "replica_timeout", options.replica_timeout},
      {"sweep", "older_than", options.sweep_age},
      {"sweep", "interval", options.sweep_interval},
      {"archive", "gc_interval", options.gc_interval},
  };
  for (const auto& [section, key, value] : keys) {
    ABSL_ASSIGN_OR_RETURN(value, settings[section].Duration(key, value));
  }
  ABSL_ASSIGN_OR_RETURN(options.versions_kept,
                        settings["archive"].Integer("keep", options.versions_kept, /*min=*/0));
  return options;
}

}  // namespace tollkeeper::sessions
