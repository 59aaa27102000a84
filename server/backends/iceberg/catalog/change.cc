#include "server/backends/iceberg/catalog/change.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

using nlohmann::json;

constexpr size_t kDefaultPreviousVersions = 100;

// Never before the last change, whose writer's clock may be ahead of ours.
int64_t TimeOf(const Change& change, absl::Time now) {
  return std::max(absl::ToUnixMillis(now),
                  change.table.json["last-updated-ms"].Integer().value_or(0));
}

json SnapshotOf(const Change& change, absl::Time now) {
  const Table& table = change.table;
  json summary = {{"operation", "append"}};
  // Writers keep these totals only if the parent has them.
  for (const char* total : {"records", "files-size", "data-files", "delete-files",
                            "position-deletes", "equality-deletes"}) {
    summary[absl::StrCat("total-", total)] = "0";
  }
  json snapshot = {{"snapshot-id", change.snapshot->id},
                   {"timestamp-ms", TimeOf(change, now)},
                   {"manifest-list", change.snapshot->manifest_list},
                   {"schema-id", table.schema_id},
                   {"summary", std::move(summary)}};
  if (table.format_version >= 2) {
    const auto last = table.json["last-sequence-number"].Integer().value_or(0);
    snapshot["sequence-number"] = static_cast<uint64_t>(last) + 1;
  }
  if (table.format_version >= 3) {
    snapshot["first-row-id"] = table.json["next-row-id"].Integer().value_or(0);
    snapshot["added-rows"] = 0;
  }
  return snapshot;
}

std::map<std::string, json> RefsOf(const Change& change) {
  std::map<std::string, json> refs;
  const auto set = [&](const std::string& name, int64_t snapshot, const char* type) {
    const Json old = change.table.json["refs"][name];
    json& ref = refs[name] = old.is_null() ? json::object() : old.value();
    ref["snapshot-id"] = snapshot;
    ref["type"] = type;
  };
  for (const auto& [name, snapshot] : change.set_branches) set(name, snapshot, "branch");
  for (const auto& [name, snapshot] : change.set_tags) {
    set(name, snapshot, "tag");
    if (change.tags_never_expire)
      refs[name]["max-ref-age-ms"] = std::numeric_limits<int64_t>::max();
  }
  return refs;
}

json RequirementsOf(const Change& change) {
  const Table& table = change.table;
  json list = json::array();
  if (!table.uuid.empty()) list.push_back({{"type", "assert-table-uuid"}, {"uuid", table.uuid}});
  for (const std::string& ref : change.kept_refs) {
    const std::optional<int64_t> head = table.Head(ref);
    list.push_back({{"type", "assert-ref-snapshot-id"},
                    {"ref", ref},
                    {"snapshot-id", head ? json(*head) : json()}});
  }
  if (change.keeps_schema) {
    list.push_back({{"type", "assert-current-schema-id"}, {"current-schema-id", table.schema_id}});
  }
  return list;
}

json UpdatesOf(const Change& change, absl::Time now) {
  json list = json::array();
  if (change.snapshot) {
    list.push_back({{"action", "add-snapshot"}, {"snapshot", SnapshotOf(change, now)}});
  }
  for (auto& [name, ref] : RefsOf(change)) {
    ref["action"] = "set-snapshot-ref";
    ref["ref-name"] = name;
    list.push_back(std::move(ref));
  }
  for (const std::string& name : change.removed_refs) {
    list.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});
  }
  if (!change.properties.empty()) {
    list.push_back({{"action", "set-properties"}, {"updates", change.properties}});
  }
  return list;
}

// Throws if a key that it changes has the wrong type.
NextMetadata Rewrite(const Change& change, absl::Time now) {
  const Table& table = change.table;
  const int64_t time = TimeOf(change, now);
  json root = table.json.value();

  if (change.snapshot) {
    const json snapshot = SnapshotOf(change, now);
    if (table.format_version >= 2) root["last-sequence-number"] = snapshot["sequence-number"];
    root["snapshots"].push_back(snapshot);
  }
  json& refs = root["refs"];
  if (const std::optional<int64_t> main = table.Head(kMain); main && !refs.contains(kMain)) {
    refs[kMain] = {{"snapshot-id", *main}, {"type", "branch"}};
  }
  for (auto& [name, ref] : RefsOf(change)) refs[name] = std::move(ref);
  for (const std::string& name : change.removed_refs) refs.erase(name);
  if (const auto main = change.set_branches.find(kMain); main != change.set_branches.end()) {
    root["current-snapshot-id"] = main->second;
    root["snapshot-log"].push_back({{"snapshot-id", main->second}, {"timestamp-ms", time}});
  }
  for (const auto& [key, value] : change.properties) root["properties"][key] = value;

  NextMetadata next;
  json& log = root["metadata-log"];
  log.push_back({{"metadata-file", table.metadata_location},
                 {"timestamp-ms", root.value("last-updated-ms", time)}});
  size_t kept = 0;
  if (!absl::SimpleAtoi(table.Property("write.metadata.previous-versions-max"), &kept)) {
    kept = kDefaultPreviousVersions;
  }
  while (log.size() > std::max<size_t>(kept, 1)) {
    next.forgotten.push_back(log.front().value("metadata-file", ""));
    log.erase(0);
  }
  root["last-updated-ms"] = time;
  next.text = root.dump();
  return next;
}

}  // namespace

std::string CommitRequest(std::span<const Change> changes, absl::Time now) {
  json requests = json::array();
  for (const Change& change : changes) {
    const std::vector<std::string> levels = absl::StrSplit(change.table.name.space, '.');
    requests.push_back({{"identifier", {{"namespace", levels}, {"name", change.table.name.name}}},
                        {"requirements", RequirementsOf(change)},
                        {"updates", UpdatesOf(change, now)}});
  }
  const json request = changes.size() == 1 ? requests.front() : json{{"table-changes", requests}};
  return request.dump(-1, ' ', false, json::error_handler_t::replace);
}

absl::StatusOr<NextMetadata> Apply(const Change& change, absl::Time now) {
  const std::string name = change.table.name.ToString();
  if (change.table.format_version > kNewestFormat) {
    return Error(v1::UNSUPPORTED,
                 absl::StrCat(name, " has format version ", change.table.format_version,
                              ", whose metadata this daemon cannot write"),
                 "reach it through a REST catalog, which writes the metadata itself");
  }
  try {
    return Rewrite(change, now);
  } catch (const json::exception& error) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat("the metadata of ", name, " is malformed: ", Quoted(error.what())));
  }
}

}  // namespace tollkeeper::backends::iceberg
