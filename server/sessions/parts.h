// What the steps of a session work with.
//
// Each step is a function in this folder that takes a request and returns its reply, under the
// contract in sessions_service.proto. They block, and are safe to call from any thread. `actor`
// names the caller for the record; whether it is allowed to call is the API's business.
#pragma once

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/audit/auditor.h"
#include "server/backends/registry.h"
#include "server/base/observer.h"
#include "server/sessions/claims.h"
#include "server/settings/settings.h"
#include "server/store/store.h"

namespace tollkeeper::archive {
class Archive;
}  // namespace tollkeeper::archive

namespace tollkeeper::sessions {

// docs/settings.md explains each.
struct Options {
  static absl::StatusOr<Options> Read(settings::Settings& settings);

  absl::Duration default_lease = absl::Hours(1);
  absl::Duration max_lease = absl::Hours(7 * 24);
  absl::Duration audit_timeout = absl::Hours(1);
  absl::Duration retention = absl::Hours(30 * 24);
  absl::Duration replica_timeout = absl::Seconds(10);
  absl::Duration sweep_age = absl::Hours(24);
  absl::Duration sweep_interval = absl::Hours(1);
  absl::Duration gc_interval = absl::Hours(1);
  int64_t versions_kept = 3;
};

struct Parts {
  store::Store& store;
  const backends::Registry& backends;
  audit::Auditor& auditor;
  archive::Archive& archive;
  Claims& claims;
  Observer& observer;
  Options options;
};

}  // namespace tollkeeper::sessions
