// The one test of readiness, which polls and waits share, and the rules that link contexts.
#pragma once

#include <optional>

#include "absl/time/time.h"
#include "server/core/names.h"
#include "server/core/records.pb.h"

namespace tollkeeper {

struct Readiness {
  // With `ready`, or else with the reason why not.
  v1::Signal signal;
  // When the latest attempt failed its audit, was degraded or lost its writer, provided that no
  // other is under way, and that the caller did not ask only about later ones.
  std::optional<absl::Time> failed_at;
};

Readiness Judge(SignalRecord record, const v1::Requirement& requirement);

// `context` without the keys that the table's contract does not declare.
Context Project(const TableRecord& table, const Context& context);

// Whether a change to the upstream table in one context reaches the downstream one in the other.
bool Links(const v1::Dependency& dependency, const Context& upstream, const Context& downstream);

}  // namespace tollkeeper
