#include "server/store/log.h"

#include "server/core/error.h"
#include "server/core/time.h"

namespace tollkeeper::store {
namespace {

// Few enough that a compaction never holds up other writers for long.
constexpr int kRevisionsPerCompaction = 500;

constexpr std::string_view kStartAgain = "read the current signals, and watch from now";

}  // namespace

absl::StatusOr<std::vector<LogEntry>> ReadLog(Snapshot& snapshot, const v1::Cursor& after,
                                              int limit) {
  const LogHead head = snapshot.head();
  if (after.revision() < head.compacted().revision()) {
    return Error(v1::CURSOR_EXPIRED,
                 absl::StrCat("the events after revision ", after.revision(),
                              " are past retention; the oldest that is kept is ",
                              head.compacted().revision() + 1),
                 kStartAgain);
  }
  const Key<LogEntry> start = keys::Log(after.revision());
  const auto epoch = [&] {
    if (after.revision() == head.newest().revision()) return head.newest().epoch();
    if (after.revision() == head.compacted().revision()) return head.compacted().epoch();
    return snapshot.Get(start).value_or(LogEntry()).cursor().epoch();
  };
  if (after.revision() > head.newest().revision() ||
      (!after.epoch().empty() && after.epoch() != epoch())) {
    return Error(v1::CURSOR_FOREIGN,
                 absl::StrCat("revision ", after.revision(),
                              " is not in this store's history: the cursor is from another store,"
                              " or from before a restore"),
                 kStartAgain);
  }

  std::vector<LogEntry> entries;
  if (after.revision() == head.newest().revision()) return entries;
  snapshot.Scan(
      keys::Log(),
      [&](const std::string& /*key*/, LogEntry& entry) {
        entries.push_back(std::move(entry));
        return std::ssize(entries) < limit;
      },
      start.bytes);
  return entries;
}

bool CompactLog(Transaction& transaction, absl::Duration retention) {
  const absl::Time horizon = transaction.now() - retention;
  LogHead head = transaction.head();
  int64_t last = head.newest().revision();
  for (const WebhookRecord& webhook : transaction.All(keys::Webhooks())) {
    if (FromProto(webhook.expire_time()) > horizon) {
      last = std::min(last, webhook.cursor().revision());
    }
  }

  int removed = 0;
  transaction.Scan(
      keys::Log(),
      [&](const std::string& key, const LogEntry& entry) {
        if (entry.cursor().revision() > last || FromProto(entry.time()) > horizon) return false;
        for (const std::string& expiring : entry.expiring()) {
          transaction.Delete(Key<void>{expiring});
        }
        transaction.Delete(Key<LogEntry>{key});
        *head.mutable_compacted() = entry.cursor();
        return ++removed < kRevisionsPerCompaction;
      },
      keys::Log(head.compacted().revision()).bytes);
  if (removed > 0) transaction.Put(keys::Head(), head);
  return removed == kRevisionsPerCompaction;
}

}  // namespace tollkeeper::store
