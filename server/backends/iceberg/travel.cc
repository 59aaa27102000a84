#include "server/backends/iceberg/travel.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/backends/backend.h"
#include "server/backends/iceberg/staging.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

absl::StatusOr<int64_t> FindLabelled(const Table& table, std::string_view label) {
  const std::string name = table.name.ToString();
  if (label.empty()) {
    if (const std::optional<int64_t> main = table.Head(kMain)) return *main;
    return Error(v1::NOT_FOUND, absl::StrCat(name, " has not been loaded yet"));
  }
  int64_t id = 0;
  if (absl::SimpleAtoi(label, &id) && table.FindSnapshot(id) != nullptr) return id;
  return Error(v1::NOT_FOUND,
               absl::StrCat(name, " has no snapshot ", Quoted(label), "; it may have expired"));
}

// Whether each of the `earlier` fields is still there, under its name and with its type.
bool StillHas(std::span<const Field> now, std::span<const Field> earlier) {
  return std::ranges::all_of(earlier, [&](const Field& field) {
    const auto found = std::ranges::find(now, field.id, &Field::id);
    return found != now.end() && found->name == field.name && found->type == field.type &&
           StillHas(found->children, field.children);
  });
}

// Whether main has ever had the snapshot, or a ref keeps it that is no session's.
bool WasInProduction(const Table& table, int64_t id) {
  return std::ranges::contains(table.History(table.Head(kMain)), id, &Snapshot::id) ||
         std::ranges::any_of(table.json["snapshot-log"].Items(),
                             [&](const Json& at) { return at["snapshot-id"].Integer() == id; }) ||
         std::ranges::any_of(table.refs, [&](const auto& ref) {
           return ref.second == id && SessionOf(ref.first).empty();
         });
}

}  // namespace

absl::Status RestoreSnapshot(Catalog& catalog, Version& version, const Version& earlier) {
  Staging staging = Staging::Of(version);
  if (staging.sealed) return absl::OkStatus();
  const Staging then = Staging::Of(earlier);
  ABSL_ASSIGN_OR_RETURN(const std::optional<Table> table, LoadStaged(catalog, staging));
  if (!table || !then.sealed || then.uuid != staging.uuid) {
    return Error(v1::NOT_FOUND, absl::StrCat(staging.table.ToString(),
                                             " was dropped or replaced after that version"));
  }
  ABSL_ASSIGN_OR_RETURN(staging.sealed, FindLabelled(*table, absl::StrCat(*then.sealed)));
  if (then.schema_id != table->schema_id) {
    ABSL_ASSIGN_OR_RETURN(const Schema now, table->FindSchema(table->schema_id));
    const absl::StatusOr<Schema> audited = table->FindSchema(then.schema_id.value_or(-1));
    version.set_reshaped(!audited.ok() || !StillHas(now, *audited));
    version.add_warnings(
        "the table's schema has changed since that version; a revert does not undo that, so "
        "readers see the earlier rows in today's columns");
  }
  staging.schema_id = table->schema_id;
  staging.restores = true;
  staging.SaveTo(version);
  version.set_sealed_ref(absl::StrCat(*staging.sealed));
  version.set_label(version.sealed_ref());
  return absl::OkStatus();
}

absl::StatusOr<int64_t> FindPinnable(const Table& table, std::string_view label) {
  const std::string name = table.name.ToString();
  if (label.starts_with(kPinTagPrefix)) {
    if (const std::optional<int64_t> tagged = table.Head(std::string(label))) return *tagged;
    return Error(v1::NOT_FOUND, absl::StrCat(name, " has no tag ", Quoted(label)));
  }
  ABSL_ASSIGN_OR_RETURN(const int64_t id, FindLabelled(table, label));
  if (WasInProduction(table, id)) return id;
  return Error(v1::NOT_FOUND, absl::StrCat("snapshot ", id, " of ", name, " was never published"));
}

absl::Status SetPinTag(Catalog& catalog, const TableName& name, const std::string& tag,
                       std::string_view label) {
  if (label.empty()) {
    const auto is_tag = [&](const Table&, const std::string& ref) { return ref == tag; };
    return DropRefs(catalog, name, is_tag).status();
  }
  return CommitDecided(catalog, [&]() -> absl::StatusOr<std::vector<Change>> {
    ABSL_ASSIGN_OR_RETURN(Table table, catalog.Load(name));
    ABSL_ASSIGN_OR_RETURN(const int64_t snapshot, FindLabelled(table, label));
    if (table.Head(tag) == snapshot) return std::vector<Change>();
    return std::vector<Change>{{.table = std::move(table),
                                .kept_refs = {tag},
                                .set_tags = {{tag, snapshot}},
                                .tags_never_expire = true}};
  });
}

}  // namespace tollkeeper::backends::iceberg
