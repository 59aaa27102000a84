// A small read-only HTTP server. It keeps the library, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access/gatekeeper.h"
#include "server/base/address.h"

namespace tollkeeper::ops {

struct HttpRequest {
  // Percent-decoded, as is the query.
  std::string path;
  std::multimap<std::string, std::string> query;
  // By name in lower case.
  std::map<std::string, std::string> headers;
  // The names in the client's verified certificate, if it sent one.
  std::vector<std::string> certificate;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
};

// Destroying it waits for the requests in progress.
class HttpServer {
 public:
  // Each request has a thread to itself while it is handled.
  static constexpr size_t kThreads = 288;

  // `handler` answers every GET and HEAD, on many threads at once. It speaks HTTPS if `gatekeeper`,
  // which must outlive it, has a certificate.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const Address& address, const access::Gatekeeper& gatekeeper,
      std::function<HttpResponse(const HttpRequest&)> handler);

  virtual ~HttpServer() = default;

  // With the port that was picked, if 0 was asked for.
  virtual Address address() const = 0;
};

}  // namespace tollkeeper::ops
