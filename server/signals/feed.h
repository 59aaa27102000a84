// Following the event log. A reader pulls from the store at its own pace, so a slow one never
// stalls a writer, and holds no more than one batch.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "server/signals/waiters.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace tollkeeper::signals {

// Where the log ends now.
absl::StatusOr<v1::Cursor> NewestCursor(store::Store& store);

// The next few revisions with events for tables that start with `prefix`; with no prefix, the next
// few of all. It moves `cursor` past all that it read, which may be more than it returns.
absl::StatusOr<std::vector<v1::WatchResponse>> ReadFeed(store::Store& store, v1::Cursor& cursor,
                                                        std::string_view prefix);

// A waiter that ends once the log no longer ends at `cursor`.
std::unique_ptr<Waiter> MakeFeedWaiter(v1::Cursor cursor,
                                       absl::AnyInvocable<void(absl::Status)> done);

}  // namespace tollkeeper::signals
