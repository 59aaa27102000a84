// An audit's report, for people and for CI servers.
#pragma once

#include <string>
#include <string_view>

#include "tollkeeper/v1/report.pb.h"

namespace tollkeeper::cli {

// A line for each check, with its offending rows; then the notes and the tally.
void PrintReport(const v1::Report& report);

// "2 passed, 1 failed, on 48,210 rows".
std::string Tally(const v1::Report& report);

// One test suite, with a test case for each check.
std::string JunitXml(std::string_view suite, const v1::Report& report);

}  // namespace tollkeeper::cli
