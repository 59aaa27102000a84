#include "server/backends/iceberg/format/table.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/base/crypto.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

// Early writers numbered partition fields from here, and did not record it.
constexpr int64_t kFirstPartitionFieldId = 1000;

std::vector<PartitionField> ParseSpec(const Json& fields) {
  std::vector<PartitionField> spec;
  for (const Json& field : fields.Items()) {
    const std::string transform = field["transform"].String();
    spec.push_back({
        .id = field["field-id"].Integer().value_or(kFirstPartitionFieldId + std::ssize(spec)),
        .identity_of = transform == "identity" ? field["source-id"].Integer() : std::nullopt,
        .is_void = transform == "void",
    });
  }
  return spec;
}

}  // namespace

std::string RandomUuid() {
  const std::string id = RandomId() + RandomId();
  return absl::StrCat(id.substr(0, 8), "-", id.substr(8, 4), "-4", id.substr(12, 3), "-8",
                      id.substr(15, 3), "-", id.substr(18, 12));
}

TableName TableName::Parse(std::string_view dotted) {
  const size_t dot = dotted.rfind('.');
  if (dot == std::string_view::npos) return {.name = std::string(dotted)};
  return {std::string(dotted.substr(0, dot)), std::string(dotted.substr(dot + 1))};
}

std::string TableName::ToString() const { return absl::StrCat(space, ".", name); }

absl::StatusOr<Table> Table::Parse(TableName name, std::string metadata_location, Json json) {
  Table table{std::move(name), std::move(metadata_location), std::move(json)};
  const Json& root = table.json;
  const auto invalid = [&](std::string_view key) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat("the metadata of ", table.name.ToString(), " has no valid ", key));
  };
  table.format_version = root["format-version"].Integer().value_or(0);
  if (table.format_version < 1) return invalid("format-version");
  table.uuid = root["table-uuid"].String();
  table.schema_id = root["current-schema-id"].Integer().value_or(
      root["schema"]["schema-id"].Integer().value_or(0));

  for (const Json& snapshot : root["snapshots"].Items()) {
    const std::optional<int64_t> id = snapshot["snapshot-id"].Integer();
    if (!id) return invalid("snapshot-id");
    table.snapshots[*id] = {*id, snapshot["parent-snapshot-id"].Integer(),
                            snapshot["schema-id"].Integer(), snapshot["manifest-list"].String(),
                            snapshot["summary"]};
  }

  for (const auto& [ref, value] : root["refs"].Members()) {
    if (!value["snapshot-id"].Integer()) return invalid("refs");
    table.refs[ref] = *value["snapshot-id"].Integer();
  }
  // Writers that know no refs keep main here alone, and -1 means none.
  const Json current = root["current-snapshot-id"];
  if (!current.is_null() && current.Integer() != -1) {
    if (!current.Integer()) return invalid("current-snapshot-id");
    table.refs.emplace(kMain, *current.Integer());
    if (table.Head(kMain) != current.Integer()) return invalid("current-snapshot-id");
  }

  for (const Json& spec : root["partition-specs"].Items()) {
    table.specs[spec["spec-id"].Integer().value_or(0)] = ParseSpec(spec["fields"]);
  }
  if (table.specs.empty()) table.specs[0] = ParseSpec(root["partition-spec"]);
  return table;
}

std::optional<int64_t> Table::Head(const std::string& ref) const {
  const auto found = refs.find(ref);
  return found == refs.end() ? std::nullopt : std::optional(found->second);
}

const Snapshot* Table::FindSnapshot(std::optional<int64_t> id) const {
  const auto found = id ? snapshots.find(*id) : snapshots.end();
  return found == snapshots.end() ? nullptr : &found->second;
}

std::vector<const Snapshot*> Table::History(std::optional<int64_t> id) const {
  std::vector<const Snapshot*> history;
  // The count stops a cycle.
  for (const Snapshot* next = FindSnapshot(id);
       next != nullptr && history.size() < snapshots.size(); next = FindSnapshot(next->parent)) {
    history.push_back(next);
  }
  return history;
}

absl::StatusOr<Schema> Table::FindSchema(int64_t id) const {
  for (const Json& schema : json["schemas"].Items()) {
    if (schema["schema-id"].Integer() == id) return ParseSchema(schema);
  }
  if (id == schema_id && json["schemas"].is_null()) return ParseSchema(json["schema"]);
  return Error(v1::INVALID_DATA, absl::StrCat(name.ToString(), " has no schema ", id));
}

std::string Table::MetadataUrl(std::string_view file_name) const {
  std::string folder = Property("write.metadata.path");
  if (folder.empty()) {
    folder = absl::StrCat(absl::StripSuffix(json["location"].String(), "/"), "/metadata");
  }
  return absl::StrCat(absl::StripSuffix(folder, "/"), "/", file_name);
}

}  // namespace tollkeeper::backends::iceberg
