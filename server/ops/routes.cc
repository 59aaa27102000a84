#include "server/ops/routes.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "server/core/error.h"

namespace tollkeeper::ops {

namespace {

std::string_view Header(const HttpRequest& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view() : found->second;
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace

HttpResponse Routes::Answer(const HttpRequest& request) {
  if (const absl::Status host = CheckHost(Header(request, "host")); !host.ok()) {
    return ErrorResponse(host);
  }
  // A load balancer's probes have no credential.
  if (request.path == "/healthz") return {.body = "ok\n"};
  if (request.path == "/readyz") return AnswerReadiness();
  const absl::StatusOr<access::CallerPtr> caller =
      gatekeeper_.Identify(Header(request, "authorization"), request.certificate);
  return caller.ok() ? AnswerCaller(request, **caller) : ErrorResponse(caller.status());
}

// A web page whose name is made to resolve to this machine could otherwise read everything. It
// cannot do that under an IP address, and would have no credential where one is needed.
absl::Status Routes::CheckHost(std::string_view header) const {
  if (gatekeeper_.authenticates() || header.empty()) return absl::OkStatus();
  const bool has_port = header.contains(':') && !header.ends_with(']');
  const std::string host =
      Address::Parse(absl::StrCat(header, has_port ? "" : ":80")).value_or(Address()).host;
  const auto is_host = [&](std::string_view name) { return absl::EqualsIgnoreCase(name, host); };
  if (IsIpAddress(host) || is_host("localhost") || std::ranges::any_of(hosts_, is_host)) {
    return absl::OkStatus();
  }
  return Error(v1::PERMISSION_DENIED,
               absl::StrCat("the host ", Quoted(header), " is not in the daemon's http_hosts"));
}

HttpResponse Routes::AnswerReadiness() {
  const absl::Status status = Readiness();
  if (status.ok()) return {.body = "ready\n"};
  // The store's own words would tell a stranger where it is.
  const bool discreet = gatekeeper_.authenticates() && ReasonOf(status) != v1::SHUTTING_DOWN;
  return {503, absl::StrCat(discreet ? "the store is unavailable" : status.message(), "\n")};
}

HttpResponse Routes::AnswerCaller(const HttpRequest& request, const access::Caller& caller) {
  const std::string& path = request.path;
  if (path == "/metrics") {
    const absl::Status allowed = caller.RequireEverywhere(access::Role::kRead);
    if (!allowed.ok()) return ErrorResponse(allowed);
    return {.body = metrics_.Scrape(store_, waiters_),
            .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == SignalRoute::kPath || path.starts_with(absl::StrCat(SignalRoute::kPath, "/"))) {
    return signals_.Answer(request, caller);
  }
  if (StatusPage::Serves(path)) return status_.Answer(request, caller);
  return {.status = 404, .body = "try /, /healthz, /readyz, /metrics or /v1/signals/TABLE\n"};
}

absl::Status Routes::Readiness() {
  if (draining_) return Error(v1::SHUTTING_DOWN, "the daemon is stopping");
  return store_.Read([](store::Snapshot& snapshot) {
    return snapshot.head().has_newest() ? absl::OkStatus()
                                        : Error(v1::STORE_UNAVAILABLE, "the store was emptied");
  });
}

}  // namespace tollkeeper::ops
