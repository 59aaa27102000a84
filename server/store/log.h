// Reading and trimming the event log.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "server/store/transaction.h"

namespace tollkeeper::store {

// Up to `limit` revisions that follow `after`, with no gap. CURSOR_EXPIRED or CURSOR_FOREIGN if the
// log does not continue from there.
absl::StatusOr<std::vector<LogEntry>> ReadLog(Snapshot& snapshot, const v1::Cursor& after,
                                              int limit);

// Removes some of the revisions older than `retention`, with the records that expire with them, and
// says whether more may be due. It spares what a webhook in use has yet to send.
bool CompactLog(Transaction& transaction, absl::Duration retention);

}  // namespace tollkeeper::store
