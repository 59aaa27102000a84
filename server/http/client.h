// A blocking HTTP client. It speaks http and https only, and never follows a redirect, so a request
// goes to the host that its caller named and to no other.
#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/http/url.h"  // IWYU pragma: export

namespace tollkeeper::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;
  // For the whole exchange.
  absl::Duration timeout = absl::Seconds(30);
  std::stop_token stop;
  // Of the body, once decompressed.
  size_t max_response_bytes = 64 << 20;
  // The authorities to trust, in PEM. By default, SystemCaFile().
  std::string ca_file;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }

  // The first header of that name in any letter case, or empty.
  std::string_view Header(std::string_view name) const;
};

// Any answer is a Response, whatever its status. Only a GET is ever sent twice, when a kept
// connection turns out to be dead. The proxy variables of the environment apply, except to
// loopback. Safe to call from any thread.
//
// Errors name the URL's origin and nothing else of the request:
//   INVALID_ARGUMENT     the URL, the method or a header is malformed
//   BACKEND_UNAVAILABLE  no connection, or no whole answer within the timeout
//   LIMIT_EXCEEDED       the answer is larger than `max_response_bytes`
//   CANCELLED            a stop was requested
absl::StatusOr<Response> Send(const Request& request);

// For an error from Send(): false only if the server certainly saw nothing of the request.
bool MayHaveBeenSent(const absl::Status& status);

// The file that SSL_CERT_FILE names, else the operating system's bundle, else empty. The default
// built into libcurl is a path on the machine that built it.
std::string SystemCaFile();

}  // namespace tollkeeper::http
