#include "server/backends/iceberg/catalog/rest_client.h"

#include <optional>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg {
namespace {

constexpr int kTries = 4;
constexpr absl::Duration kFirstPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Seconds(10);
constexpr size_t kMaxReplyBytes = 256 << 20;

// How long to wait before sending the request again, if that is safe and may help.
std::optional<absl::Duration> PauseAfter(const absl::StatusOr<http::Response>& response,
                                         bool repeatable, absl::Duration usual) {
  if (!response.ok()) {
    if (ReasonOf(response.status()) != v1::BACKEND_UNAVAILABLE) return std::nullopt;
    if (!repeatable && http::MayHaveBeenSent(response.status())) return std::nullopt;
    return usual;
  }
  const int status = response->status;
  if (uint32_t seconds = 0; (status == 429 || status == 503) &&
                            absl::SimpleAtoi(response->Header("Retry-After"), &seconds)) {
    if (absl::Seconds(seconds) > kLongestPause) return std::nullopt;
    return absl::Seconds(seconds);
  }
  const bool passing = status == 500 || status == 502 || status == 503 || status == 504;
  if (status == 429 || (repeatable && passing)) return usual;
  return std::nullopt;
}

// The words of an Iceberg error, or of an OAuth one.
std::string WordsOf(const Json& body) {
  for (const Json& words : {body["error"]["message"], body["error_description"], body["error"]}) {
    if (!words.String().empty()) return absl::StrCat(": ", words.String());
  }
  return "";
}

}  // namespace

absl::StatusOr<RestClient::Reply> RestClient::Call(std::string method, std::string_view path,
                                                   std::string json) {
  const bool repeatable = method == "GET";
  const http::Request request{.method = std::move(method),
                              .url = absl::StrCat(options_.url, "/v1/", path),
                              .headers = {{"Content-Type", "application/json"}},
                              .body = std::move(json)};
  ABSL_ASSIGN_OR_RETURN(const std::string token, Token(""));
  ABSL_ASSIGN_OR_RETURN(Reply reply, Exchange(request, repeatable, token));
  // The protocol has 419 for a token that has expired.
  if (options_.client_secret.empty() || (reply.status != 401 && reply.status != 419)) return reply;
  ABSL_ASSIGN_OR_RETURN(const std::string fresh, Token(token));
  return Exchange(request, repeatable, fresh);
}

absl::StatusOr<RestClient::Reply> RestClient::Exchange(http::Request request, bool repeatable,
                                                       std::string_view token) {
  request.timeout = options_.timeout;
  request.ca_file = options_.ca_file;
  request.max_response_bytes = kMaxReplyBytes;
  if (!token.empty()) request.headers.emplace_back("Authorization", absl::StrCat("Bearer ", token));

  absl::StatusOr<http::Response> response = http::Send(request);
  for (int tries = 1; tries < kTries; ++tries) {
    const auto pause = PauseAfter(response, repeatable, kFirstPause * (1 << (tries - 1)));
    if (!pause) break;
    absl::SleepFor(*pause);
    response = http::Send(request);
  }
  if (!response.ok()) {
    return Error(v1::BACKEND_UNAVAILABLE,
                 absl::StrCat("the Iceberg catalog failed: ", response.status().message()));
  }

  Reply reply{response->status, Json::Parse(response->body, "").value_or(Json())};
  const std::string words = absl::StrReplaceAll(
      WordsOf(reply.body), {{token, "***"},
                            {options_.client_secret, "***"},
                            {http::PercentEncoded(options_.client_secret), "***"}});
  const bool denied = reply.status == 401 || reply.status == 403;
  reply.error =
      Error(v1::BACKEND_UNAVAILABLE,
            absl::StrCat("the Iceberg catalog answered ", reply.status, Shortened(words, 500)),
            denied ? "check the credentials in the backend's settings" : "");
  return reply;
}

absl::StatusOr<std::string> RestClient::Token(std::string_view refused) {
  if (options_.client_secret.empty()) return options_.token;
  const std::scoped_lock lock(mutex_);
  const absl::Time now = absl::Now();
  if (now < renew_at_ && token_ != refused) return token_;

  const http::Request request{
      .method = "POST",
      .url = options_.oauth_url,
      .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
      .body = absl::StrCat(
          "grant_type=client_credentials&client_id=", http::PercentEncoded(options_.client_id),
          "&client_secret=", http::PercentEncoded(options_.client_secret),
          "&scope=", http::PercentEncoded(options_.oauth_scope))};
  ABSL_ASSIGN_OR_RETURN(const Reply reply, Exchange(request, /*repeatable=*/true, ""));
  if (!reply.ok() || reply.body["access_token"].String().empty()) {
    return Error(v1::BACKEND_UNAVAILABLE,
                 absl::StrCat("no OAuth token was granted: ", reply.error.message()),
                 "check client_id, client_secret and oauth_url in the backend's settings");
  }
  token_ = reply.body["access_token"].String();
  const std::optional<int64_t> seconds = reply.body["expires_in"].Integer();
  renew_at_ = seconds ? now + absl::Seconds(*seconds) * 0.9 : absl::InfiniteFuture();
  return token_;
}

}  // namespace tollkeeper::backends::iceberg
