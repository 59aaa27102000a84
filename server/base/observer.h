#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace tollkeeper {

// Told what this daemon does, from any thread. Every string comes from a small, fixed set, and so
// can be a metric's label.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void OnRpc(std::string_view /*method*/, absl::StatusCode /*code*/,
                     absl::Duration /*took*/) {}
  // `outcome` is passed, degraded, failed or interrupted.
  virtual void OnAudit(std::string_view /*outcome*/, absl::Duration /*took*/) {}
  virtual void OnPublish(std::string_view /*backend*/) {}
  // `reason` is a rollback reason in lower case, such as "conflict".
  virtual void OnRollback(std::string_view /*reason*/) {}
  // `operation` is read or commit.
  virtual void OnStore(std::string_view /*operation*/, bool /*ok*/, absl::Duration /*took*/) {}
};

}  // namespace tollkeeper
