#include "server/backends/iceberg/travel.h"

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/backends/iceberg/staging.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {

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
