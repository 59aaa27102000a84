// Requests to a REST catalog: who we are, and when to try again.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/backends/iceberg/format/json.h"
#include "server/http/client.h"

namespace tollkeeper::backends::iceberg {

struct RestOptions {
  // Without "/v1".
  std::string url;
  std::string ca_file;
  absl::Duration timeout = absl::Seconds(30);
  // A bearer token, or OAuth client credentials, or neither.
  std::string token;
  std::string client_id;
  std::string client_secret;
  std::string oauth_url;
  std::string oauth_scope;
};

// Safe to share between threads.
class RestClient {
 public:
  struct Reply {
    bool ok() const { return status >= 200 && status < 300; }

    int status = 0;
    // Null unless it is JSON.
    Json body;
    // For a status that the caller has no better use for: BACKEND_UNAVAILABLE, in the server's
    // words, less any credential.
    absl::Status error;
  };

  explicit RestClient(RestOptions options) : options_(std::move(options)) {}

  // `path` follows "/v1/". A GET is repeated after any passing trouble. A POST is repeated only if
  // the server cannot have acted on it, or invites the repeat with Retry-After.
  absl::StatusOr<Reply> Get(std::string_view path) { return Call("GET", path, ""); }
  absl::StatusOr<Reply> Post(std::string_view path, std::string json) {
    return Call("POST", path, std::move(json));
  }

 private:
  absl::StatusOr<Reply> Call(std::string method, std::string_view path, std::string json);
  absl::StatusOr<Reply> Exchange(http::Request request, bool repeatable, std::string_view token);
  // A token other than `refused`, if one can be had.
  absl::StatusOr<std::string> Token(std::string_view refused);

  const RestOptions options_;
  std::mutex mutex_;
  std::string token_;
  absl::Time renew_at_ = absl::InfinitePast();
};

}  // namespace tollkeeper::backends::iceberg
