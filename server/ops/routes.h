// Everything that the daemon serves over HTTP.
#pragma once

#include <atomic>

#include "server/ops/http_server.h"
#include "server/ops/metrics.h"
#include "server/ops/signal_route.h"

namespace tollkeeper::ops {

// Safe to share between threads.
class Routes {
 public:
  Routes(store::Store& store, signals::Waiters& waiters, Metrics& metrics)
      : store_(store), waiters_(waiters), metrics_(metrics), signals_(waiters) {}

  HttpResponse Answer(const HttpRequest& request);

  // Ok if this daemon should be sent calls: the store answers, and it is not stopping.
  absl::Status Readiness();

  void Drain() { draining_ = true; }

 private:
  store::Store& store_;
  signals::Waiters& waiters_;
  Metrics& metrics_;
  SignalRoute signals_;
  std::atomic<bool> draining_ = false;
};

}  // namespace tollkeeper::ops
