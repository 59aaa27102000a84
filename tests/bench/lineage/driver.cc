// Times Extract in process for bench.py. For each line {"sql", "dialect", "seconds"} of its input,
// it extracts for that long, at least once, and prints the answer and the mean time.
#include <chrono>
#include <iostream>
#include <string>

#include "nlohmann/json.hpp"
#include "server/lineage/lineage.h"

int main() {
  using Clock = std::chrono::steady_clock;
  for (std::string line; std::getline(std::cin, line);) {
    const auto request = nlohmann::json::parse(line);
    const std::string sql = request["sql"];
    const tollkeeper::lineage::Options options = {.dialect = request["dialect"]};
    const double wanted_seconds = request["seconds"];

    absl::StatusOr<tollkeeper::lineage::Lineage> lineage;
    double seconds = 0;
    int runs = 0;
    const auto start = Clock::now();
    do {
      lineage = tollkeeper::lineage::Extract(sql, options);
      ++runs;
      seconds = std::chrono::duration<double>(Clock::now() - start).count();
    } while (seconds < wanted_seconds);

    nlohmann::json reply = {{"seconds", seconds / runs}};
    if (lineage.ok()) {
      reply["sources"] = lineage->sources;
      reply["sinks"] = lineage->sinks;
      reply["warnings"] = lineage->warnings;
    } else {
      reply["error"] = lineage.status().message();
    }
    std::cout << reply << '\n' << std::flush;
  }
}
