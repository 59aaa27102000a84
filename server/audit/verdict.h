// Turns findings into results: names, thresholds and sentences. No I/O.
#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/audit/finding.h"
#include "tollkeeper/v1/checks.pb.h"
#include "tollkeeper/v1/report.pb.h"

namespace tollkeeper::audit {

// The name given, or one made from the kind and its columns or SQL.
std::string NameOf(const v1::Check& check);

// How many earlier reports the check looks at.
int HistoryNeeded(const v1::Check& check);

// `finding` is as in Evaluation. `history` is newest first. The scope is left unset.
v1::CheckResult Judge(const v1::Check& check, const absl::StatusOr<Finding>& finding,
                      absl::Time now, std::span<const v1::Report> history);

}  // namespace tollkeeper::audit
