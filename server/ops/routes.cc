#include "server/ops/routes.h"

#include "server/core/error.h"

namespace tollkeeper::ops {

HttpResponse Routes::Answer(const HttpRequest& request) {
  const std::string& path = request.path;
  if (path == "/healthz") return {.body = "ok\n"};
  if (path == "/readyz") {
    const absl::Status status = Readiness();
    if (status.ok()) return {.body = "ready\n"};
    return {.status = 503, .body = absl::StrCat(status.message(), "\n")};
  }
  if (path == "/metrics") {
    return {.body = metrics_.Scrape(store_, waiters_),
            .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == SignalRoute::kPath || path.starts_with(absl::StrCat(SignalRoute::kPath, "/"))) {
    return signals_.Answer(request);
  }
  return {.status = 404, .body = "try /healthz, /readyz, /metrics or /v1/signals/TABLE\n"};
}

absl::Status Routes::Readiness() {
  if (draining_) return Error(v1::SHUTTING_DOWN, "the daemon is stopping");
  return store_.Read([](store::Snapshot& snapshot) {
    return snapshot.head().has_newest() ? absl::OkStatus()
                                        : Error(v1::STORE_UNAVAILABLE, "the store was emptied");
  });
}

}  // namespace tollkeeper::ops
