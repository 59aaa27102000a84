// Feeds Extract any bytes, in the dialect that the last of them picks, and checks what it promises.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "server/lineage/diagnostics.h"
#include "server/lineage/lineage.h"
#include "simdutf.h"

namespace tollkeeper::lineage {
namespace {

void CheckText(std::string_view text) {
  CHECK(!text.empty() && simdutf::validate_utf8(text.data(), text.size()));
}

template <typename T>
void CheckRising(const std::vector<T>& items) {
  CHECK(std::ranges::adjacent_find(items, std::greater_equal()) == items.end());
}

void Check(std::string_view sql, const Options& options) {
  const absl::StatusOr<Lineage> lineage = Extract(sql, options);
  if (!lineage.ok()) {
    CHECK(absl::IsInvalidArgument(lineage.status()));
    CheckText(lineage.status().message());
    return;
  }
  std::ranges::for_each(lineage->sources, CheckText);
  std::ranges::for_each(lineage->sinks, CheckText);
  std::ranges::for_each(lineage->warnings, CheckText);
  CheckRising(lineage->sources);
  CheckRising(lineage->sinks);
  CheckRising(lineage->flows);
  CHECK_LE(lineage->warnings.size(), kMaxWarnings + 1);
  for (const Flow& flow : lineage->flows) {
    CHECK(flow.source != flow.sink);
    CHECK(std::ranges::binary_search(lineage->sinks, flow.sink));
    CHECK(std::ranges::binary_search(lineage->sources, flow.source) ||
          std::ranges::binary_search(lineage->sinks, flow.source));
  }
}

}  // namespace
}  // namespace tollkeeper::lineage

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr const char* kDialects[] = {"generic",  "spark",    "hive",   "trino",   "snowflake",
                                       "postgres", "redshift", "duckdb", "bigquery"};
  if (size == 0) return 0;
  const uint8_t choice = data[size - 1];
  // A copy of the exact size, so that ASan sees a read past its end.
  const std::vector<char> sql(data, data + size - 1);
  tollkeeper::lineage::Check({sql.data(), sql.size()},
                             {.dialect = kDialects[choice % std::size(kDialects)],
                              .default_catalog = choice & 0x40 ? "c" : "",
                              .default_schema = choice & 0x80 ? "s" : ""});
  return 0;
}
