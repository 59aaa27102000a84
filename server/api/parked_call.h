#pragma once

#include "server/api/calls.h"
#include "server/signals/waiters.h"

namespace tollkeeper::api {

// A unary RPC that waits with no thread, and lets go when its caller does. It deletes itself.
class ParkedCall : public grpc::ServerUnaryReactor {
 public:
  ParkedCall(Call call, signals::Waiters& waiters) : call_(call), waiters_(waiters) {}

  // Call it before the RPC's handler returns. The waiter's end must lead to End().
  void Park(absl::StatusOr<std::unique_ptr<signals::Waiter>> waiter, absl::Duration timeout) {
    if (!waiter.ok()) return End(waiter.status());
    ticket_ = waiters_.Park(*std::move(waiter), timeout);
  }

  void End(const absl::Status& status) { Finish(call_.End(status)); }

 private:
  void OnCancel() override { waiters_.Cancel(ticket_); }
  void OnDone() override { delete this; }

  Call call_;
  signals::Waiters& waiters_;
  signals::Waiters::Ticket ticket_ = 0;
};

}  // namespace tollkeeper::api
