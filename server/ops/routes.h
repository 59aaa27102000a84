// Everything that the daemon serves over HTTP.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "server/ops/http_server.h"
#include "server/ops/metrics.h"
#include "server/ops/signal_route.h"
#include "server/ops/status/page.h"

namespace tollkeeper::ops {

// Safe to share between threads.
class Routes {
 public:
  // `hosts` are the names, beside localhost, that the daemon goes by.
  Routes(const sessions::Parts& parts, signals::Waiters& waiters, Metrics& metrics,
         const access::Gatekeeper& gatekeeper, std::vector<std::string> hosts)
      : store_(parts.store),
        waiters_(waiters),
        metrics_(metrics),
        gatekeeper_(gatekeeper),
        hosts_(std::move(hosts)),
        signals_(parts, waiters),
        status_(parts.store, waiters) {}

  HttpResponse Answer(const HttpRequest& request);

  // Ok if this daemon should be sent calls: the store answers, and it is not stopping.
  absl::Status Readiness();

  void Drain() { draining_ = true; }

 private:
  absl::Status CheckHost(std::string_view header) const;
  HttpResponse AnswerReadiness();
  HttpResponse AnswerCaller(const HttpRequest& request, const access::Caller& caller);

  store::Store& store_;
  signals::Waiters& waiters_;
  Metrics& metrics_;
  const access::Gatekeeper& gatekeeper_;
  const std::vector<std::string> hosts_;
  SignalRoute signals_;
  StatusPage status_;
  std::atomic<bool> draining_ = false;
};

}  // namespace tollkeeper::ops
