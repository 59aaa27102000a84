#include "server/api/watch_stream.h"

#include <algorithm>
#include <mutex>

#include "absl/time/clock.h"
#include "server/core/error.h"
#include "server/signals/feed.h"

namespace tollkeeper::api {
namespace {

constexpr absl::Duration kWatchHeartbeat = absl::Seconds(15);

// Goes round: read a batch, write it out, wait for more. It does one of these at a time.
class WatchStream : public grpc::ServerWriteReactor<v1::WatchResponse> {
 public:
  WatchStream(const Wiring& wiring, grpc::CallbackServerContext& context,
              const v1::WatchRequest& request)
      : wiring_(wiring), context_(context), request_(request), call_(wiring.calls.Begin(request)) {
    Refill(stream_.Take());
  }

 private:
  static absl::Status Gone() { return Error(v1::CANCELLED, "the caller went away"); }

  void Refill(const absl::Status& status) {
    if (!status.ok()) return Finish(call_.End(status));
    // Asked each time round, since a watch can outlive its caller's token or roles.
    const Admission caller = wiring_.calls.AdmitNow(context_, request_);
    if (!caller.ok()) return Finish(call_.End(caller.status()));
    wiring_.calls.Run(Lane::kBlocking, [this, caller = *caller] {
      const absl::Status read = Read(*caller);
      read.ok() ? Continue() : Finish(call_.End(read));
    });
  }

  absl::Status Read(const access::Caller& caller) {
    store::Store& store = wiring_.parts.store;
    const bool first = !cursor_;
    if (first) {
      ABSL_ASSIGN_OR_RETURN(cursor_,
                            request_.has_after() ? request_.after() : signals::NewestCursor(store));
    }
    const v1::Cursor start = *cursor_;
    ABSL_ASSIGN_OR_RETURN(unsent_, signals::ReadFeed(store, *cursor_, request_.table_prefix()));
    std::erase_if(unsent_, [&](v1::WatchResponse& revision) {
      const bool had_events = !revision.events().empty();
      access::Screen(caller, request_, revision);
      return had_events && revision.events().empty();
    });
    std::ranges::reverse(unsent_);
    if (first || (unsent_.empty() && absl::Now() >= heartbeat_due_)) {
      const bool ahead = !unsent_.empty();
      *unsent_.emplace_back().mutable_cursor() = ahead ? start : *cursor_;
    }
    return absl::OkStatus();
  }

  void Continue() {
    if (!unsent_.empty()) {
      message_ = std::move(unsent_.back());
      unsent_.pop_back();
      heartbeat_due_ = absl::Now() + kWatchHeartbeat;
      return StartWrite(&message_);
    }
    std::unique_lock lock(mutex_);
    if (cancelled_) {
      lock.unlock();
      return Finish(call_.End(Gone()));
    }
    const auto done = [this](const absl::Status& status) {
      // The call must not end while Continue() still holds its mutex.
      std::unique_lock{mutex_}.unlock();
      Refill(status);
    };
    ticket_ =
        wiring_.waiters.Park(signals::MakeFeedWaiter(*cursor_, done), heartbeat_due_ - absl::Now());
  }

  void OnWriteDone(bool ok) override { ok ? Continue() : Finish(call_.End(Gone())); }

  void OnCancel() override {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    wiring_.waiters.Cancel(ticket_);
  }

  void OnDone() override { delete this; }

  const Wiring wiring_;
  const grpc::CallbackServerContext& context_;
  const v1::WatchRequest& request_;
  const Call call_;
  Quota::Share stream_{wiring_.calls.quotas().streams};
  std::optional<v1::Cursor> cursor_;
  // Last first.
  std::vector<v1::WatchResponse> unsent_;
  v1::WatchResponse message_;
  absl::Time heartbeat_due_;

  std::mutex mutex_;
  bool cancelled_ = false;
  signals::Waiters::Ticket ticket_ = 0;
};

}  // namespace

grpc::ServerWriteReactor<v1::WatchResponse>* ServeWatch(const Wiring& wiring,
                                                        grpc::CallbackServerContext& context,
                                                        const v1::WatchRequest& request) {
  return new WatchStream(wiring, context, request);
}

}  // namespace tollkeeper::api
