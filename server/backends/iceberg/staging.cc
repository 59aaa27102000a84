#include "server/backends/iceberg/staging.h"

#include <algorithm>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/backends/backend.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

constexpr std::string_view kRefPrefix = "tollkeeper-";
constexpr int kCommitTries = 20;
constexpr absl::Duration kLongestPause = absl::Milliseconds(500);

}  // namespace

std::string BranchOf(std::string_view session_id) { return absl::StrCat(kRefPrefix, session_id); }

std::string_view SessionOf(std::string_view ref) {
  if (!absl::ConsumePrefix(&ref, kRefPrefix)) return {};
  const std::string_view id = ref.substr(0, kIdDigits);
  ref.remove_prefix(id.size());
  const bool ours = IsId(id) && (ref.empty() || (absl::ConsumePrefix(&ref, "-") && IsId(ref)));
  return ours ? id : std::string_view();
}

Staging Staging::Of(const Version& version) {
  const auto text = [&](const char* key) {
    const auto found = version.state().find(key);
    return found == version.state().end() ? "" : found->second;
  };
  const auto number = [&](const char* key) {
    int64_t value = 0;
    return absl::SimpleAtoi(text(key), &value) ? std::optional(value) : std::nullopt;
  };
  return {.table = TableName::Parse(text("table")),
          .uuid = text("uuid"),
          .base = number("base"),
          .start = number("start"),
          .schema_id = number("schema"),
          .sealed = number("sealed"),
          .restores = !text("restores").empty(),
          .tag = text("tag")};
}

void Staging::SaveTo(Version& version) const {
  const auto text = [](std::optional<int64_t> value) { return value ? absl::StrCat(*value) : ""; };
  auto& state = *version.mutable_state();
  state["table"] = table.ToString();
  state["uuid"] = uuid;
  state["base"] = text(base);
  state["start"] = text(start);
  state["schema"] = text(schema_id);
  state["sealed"] = text(sealed);
  state["restores"] = restores ? "yes" : "";
  state["tag"] = tag;
}

absl::StatusOr<std::optional<Table>> LoadStaged(Catalog& catalog, const Staging& staging) {
  absl::StatusOr<Table> table = catalog.Load(staging.table);
  if (ReasonOf(table.status()) == v1::NOT_FOUND) return std::nullopt;
  if (!table.ok()) return table.status();
  if (!staging.uuid.empty() && table->uuid != staging.uuid) return std::nullopt;
  return *std::move(table);
}

absl::Status CommitDecided(Catalog& catalog,
                           absl::FunctionRef<absl::StatusOr<std::vector<Change>>()> decide) {
  absl::BitGen random;
  absl::Duration pause = absl::Milliseconds(10);
  for (int tries = 1;; ++tries) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Change> changes, decide());
    if (changes.empty()) return absl::OkStatus();
    absl::Status status = catalog.Commit(changes);
    if (ReasonOf(status) != v1::CONFLICT) return status;
    if (tries == kCommitTries) {
      return Error(v1::BACKEND_UNAVAILABLE,
                   absl::StrCat("a commit was turned away ", tries, " times: ", status.message()));
    }
    absl::SleepFor(pause * absl::Uniform(random, 0.0, 1.0));
    pause = std::min(pause * 2, kLongestPause);
  }
}

absl::StatusOr<std::vector<std::string>> DropRefs(
    Catalog& catalog, const TableName& name,
    absl::FunctionRef<bool(const Table&, const std::string& ref)> doomed) {
  std::vector<std::string> dropped;
  ABSL_RETURN_IF_ERROR(CommitDecided(catalog, [&]() -> absl::StatusOr<std::vector<Change>> {
    dropped.clear();
    ABSL_ASSIGN_OR_RETURN(std::optional<Table> table, LoadStaged(catalog, {.table = name}));
    if (!table) return std::vector<Change>();
    for (const auto& [ref, snapshot] : table->refs) {
      if (doomed(*table, ref)) dropped.push_back(ref);
    }
    if (dropped.empty()) return std::vector<Change>();
    return std::vector<Change>{
        {.table = *std::move(table), .kept_refs = dropped, .removed_refs = dropped}};
  }));
  return dropped;
}

}  // namespace tollkeeper::backends::iceberg
