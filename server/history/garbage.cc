#include "server/history/garbage.h"

#include <set>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/archive/collect.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/history/holds.h"
#include "server/sessions/history.h"
#include "server/sessions/records.h"

namespace tollkeeper::history {
namespace {

// Whether the session is known to have ended without a use for the copy that it began.
bool LeftItsCopy(store::Store& store, std::string_view id) {
  const absl::StatusOr<SessionRecord> record = sessions::Load(store, id);
  if (!record.ok() || !HasEnded(record->session().state())) return false;
  return record->session().state() == v1::Session::STATE_ROLLED_BACK ||
         !sessions::HasCopy(record->version());
}

}  // namespace

absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(const sessions::Parts& parts,
                                                          bool dry_run, absl::Time older_than) {
  std::set<std::string, std::less<>> released;
  ABSL_RETURN_IF_ERROR(parts.store.Read([&](store::Snapshot& snapshot) {
    for (const SessionLink& link : snapshot.All(store::keys::Released()))
      released.insert(link.id());
    return absl::OkStatus();
  }));
  const auto is_released = [&](std::string_view root) {
    return absl::ConsumePrefix(&root, sessions::kVersionRoot) &&
           (released.contains(root) || LeftItsCopy(parts.store, root));
  };
  ABSL_ASSIGN_OR_RETURN(v1::CollectGarbageResponse response,
                        archive::Collect(parts.archive, {is_released, older_than, dry_run}));
  if (dry_run || released.empty()) return response;
  ABSL_RETURN_IF_ERROR(parts.store.Write([&](store::Transaction& transaction) {
    for (const std::string& id : released) transaction.Delete(store::keys::Released() / id);
    return absl::OkStatus();
  }));
  return response;
}

std::jthread StartCollecting(const sessions::Parts& parts) {
  return Periodically(parts.options.gc_interval, [&parts] {
    const absl::Status settled = SettleAbandoned(parts, parts.options.gc_interval);
    LOG_IF(WARNING, !settled.ok()) << "cannot settle a pin" << Field("error", settled.message());
    if (!parts.archive.CheckWritable().ok()) return;
    // A new object may belong to a sync whose roots have yet to arrive.
    const auto done =
        CollectGarbage(parts, /*dry_run=*/false, absl::Now() - parts.options.gc_interval);
    LOG_IF(WARNING, !done.ok()) << "cannot collect the archive's garbage"
                                << Field("error", done.status().message());
    LOG_IF(INFO, done.ok() && done->removed_count() > 0)
        << "collected" << Field("objects", absl::StrCat(done->removed_count()))
        << Field("bytes", absl::StrCat(done->removed_bytes()));
  });
}

}  // namespace tollkeeper::history
