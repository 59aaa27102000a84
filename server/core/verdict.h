// What an audit's results mean for the session.
#pragma once

#include <string>
#include <vector>

#include "tollkeeper/v1/report.pb.h"
#include "tollkeeper/v1/signal.pb.h"

namespace tollkeeper {

// Whether nothing failed or erred. An outcome that this version does not know is not a pass.
bool Passed(const v1::Report& report);

// Whether one audit's results roll the session back. `soft` lets the caller's own checks fail.
bool Stops(const v1::Report& report, bool soft);

// Adds the latest audit to a session's report. A result replaces only that of the identical check,
// and the results that a contract requires are those of the latest audit alone.
void Accumulate(const v1::Report& latest, v1::Report& total);

// The names of the checks that failed or erred.
std::vector<std::string> FailedChecks(const v1::Report& report);

v1::Signal::AuditSummary Summarize(const v1::Report& report);

void DropSamples(v1::Report& report);

}  // namespace tollkeeper
