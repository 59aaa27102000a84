#include "server/backends/iceberg/sweeper.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/backends/iceberg/staging.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg {

absl::StatusOr<std::vector<std::string>> Sweeper::Sweep(
    Catalog& catalog, absl::Time before, absl::FunctionRef<bool(std::string_view)> is_live) {
  const std::scoped_lock lock(mutex_);
  ABSL_ASSIGN_OR_RETURN(const std::vector<TableName> names, catalog.List());
  std::map<std::string, absl::Time> seen;
  const auto is_orphan = [&](const Table& table, const std::string& ref) {
    const std::string_view session = SessionOf(ref);
    if (session.empty()) return false;
    absl::Time made = seen[ref] = first_seen_.try_emplace(ref, absl::Now()).first->second;
    if (const std::optional<int64_t> updated = table.json["last-updated-ms"].Integer()) {
      made = std::min(made, absl::FromUnixMillis(*updated));
    }
    return made < before && !is_live(session);
  };

  std::vector<std::string> swept;
  for (const TableName& name : names) {
    const absl::StatusOr<std::vector<std::string>> dropped = DropRefs(catalog, name, is_orphan);
    if (dropped.ok()) {
      for (const std::string& ref : *dropped) {
        swept.push_back(absl::StrCat(ref, " of ", AsUtf8(name.ToString())));
      }
    } else if (ReasonOf(dropped.status()) != v1::UNSUPPORTED) {
      // UNSUPPORTED is a table that no session could have opened, as in another team's warehouse.
      LOG(WARNING) << "cannot sweep " << Quoted(name.ToString()) << ": "
                   << dropped.status().message();
    }
  }
  first_seen_ = std::move(seen);
  return swept;
}

}  // namespace tollkeeper::backends::iceberg
