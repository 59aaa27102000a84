// Readiness over HTTP, for orchestrators that can only poll. docs/signals.md has the reference.
#pragma once

#include <atomic>

#include "server/access/rules.h"
#include "server/ops/http_server.h"
#include "server/signals/waiters.h"

namespace tollkeeper::ops {

// An error as JSON, under the HTTP status that suits it.
HttpResponse ErrorResponse(const absl::Status& status);

// Safe to share between threads.
class SignalRoute {
 public:
  static constexpr std::string_view kPath = "/v1/signals";

  SignalRoute(const sessions::Parts& parts, signals::Waiters& waiters)
      : parts_(parts), waiters_(waiters) {}

  // Answers 200 only if the tables are ready, so a poller that reads no further is never misled.
  HttpResponse Answer(const HttpRequest& request, const access::Caller& caller);

 private:
  // An HTTP wait holds a thread, and some must be left for /healthz and /metrics.
  static constexpr size_t kMostWaits = HttpServer::kThreads - 32;

  const sessions::Parts& parts_;
  signals::Waiters& waiters_;
  std::atomic<size_t> waits_ = 0;
};

}  // namespace tollkeeper::ops
