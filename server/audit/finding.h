// What was measured for a check, before its thresholds are applied.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tollkeeper/v1/report.pb.h"

namespace tollkeeper::audit {

struct Finding {
  // The rows that `where` kept.
  int64_t rows = 0;
  // The offending rows, values or columns.
  int64_t count = 0;
  int64_t repeated_keys = 0;
  // A metric, or the newest time in seconds since 1970 began.
  std::optional<double> value;
  // For a schema, what is wrong.
  std::vector<std::string> remarks;
  std::vector<v1::CheckResult::Sample> samples;
};

}  // namespace tollkeeper::audit
