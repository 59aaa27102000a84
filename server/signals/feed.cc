#include "server/signals/feed.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "server/store/log.h"

namespace tollkeeper::signals {
namespace {

constexpr int kRevisionsPerRead = 200;

class FeedWaiter : public Waiter {
 public:
  FeedWaiter(v1::Cursor cursor, absl::AnyInvocable<void(absl::Status)> done)
      : cursor_(std::move(cursor)), done_(std::move(done)) {}

  std::optional<Interest> Check(store::Snapshot& snapshot, bool /*last*/) override {
    const v1::Cursor newest = snapshot.head().newest();
    if (newest.revision() != cursor_.revision() || newest.epoch() != cursor_.epoch()) return {};
    return Interest{.topics = {kLogTopic}};
  }

  void Finish(absl::Status status) override { done_(std::move(status)); }

 private:
  v1::Cursor cursor_;
  absl::AnyInvocable<void(absl::Status)> done_;
};

}  // namespace

absl::StatusOr<v1::Cursor> NewestCursor(store::Store& store) {
  return store.Read([](store::Snapshot& snapshot) -> absl::StatusOr<v1::Cursor> {
    return snapshot.head().newest();
  });
}

absl::StatusOr<std::vector<v1::WatchResponse>> ReadFeed(store::Store& store, v1::Cursor& cursor,
                                                        std::string_view prefix) {
  v1::Cursor newest;
  ABSL_ASSIGN_OR_RETURN(std::vector<LogEntry> entries, store.Read([&](store::Snapshot& snapshot) {
    newest = snapshot.head().newest();
    return store::ReadLog(snapshot, cursor, kRevisionsPerRead);
  }));
  cursor = entries.empty() ? newest : entries.back().cursor();

  std::vector<v1::WatchResponse> revisions;
  for (LogEntry& entry : entries) {
    v1::WatchResponse revision;
    *revision.mutable_cursor() = entry.cursor();
    for (v1::Event& event : *entry.mutable_events()) {
      if (absl::StartsWithIgnoreCase(event.table(), prefix)) {
        *revision.add_events() = std::move(event);
      }
    }
    if (prefix.empty() || !revision.events().empty()) revisions.push_back(std::move(revision));
  }
  return revisions;
}

std::unique_ptr<Waiter> MakeFeedWaiter(v1::Cursor cursor,
                                       absl::AnyInvocable<void(absl::Status)> done) {
  return std::make_unique<FeedWaiter>(std::move(cursor), std::move(done));
}

}  // namespace tollkeeper::signals
