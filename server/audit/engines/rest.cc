#include "server/audit/engines/rest.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "nlohmann/json.hpp"
#include "server/base/periodic.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

constexpr absl::Duration kRequestTime = absl::Seconds(30);
constexpr absl::Duration kCancelTimeout = absl::Seconds(2);
constexpr absl::Duration kFirstPause = absl::Milliseconds(50);
constexpr int kAttempts = 9;
constexpr int kDeepestJson = 200;

bool IsBusy(int status) { return status == 429 || (status >= 502 && status <= 504); }

std::string_view HintFor(int status) {
  if (status == 401 || status == 403) return "check the connection's user and credential";
  return status / 100 == 3 ? "redirects are not followed; name the final host in the settings" : "";
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Read(const settings::Section& section) {
  Endpoint endpoint{section.name()};
  ABSL_ASSIGN_OR_RETURN(const std::string url, section.String("url"));
  ABSL_ASSIGN_OR_RETURN(const bool tls, section.Bool("tls", true));
  ABSL_ASSIGN_OR_RETURN(endpoint.ca_file, section.Location("ca_file", ""));
  std::vector<std::string> parts = absl::StrSplit(url.substr(url.find("://") + 3), '/');
  if (const size_t at = parts[0].rfind('@'); at != std::string::npos) {
    endpoint.user = parts[0].substr(0, at);
    parts[0].erase(0, at + 1);
  }
  if (endpoint.user.contains(':')) return section.Invalid("url", "cannot hold a credential");
  const absl::StatusOr<std::string> origin =
      http::Origin(absl::StrCat(tls ? "https://" : "http://", parts[0]));
  if (!origin.ok() || parts.size() > 3 || url.find_first_of("?#") != url.npos) {
    return section.Invalid("url", "must end in HOST[:PORT][/CATALOG[/SCHEMA]]");
  }
  parts.resize(3);
  endpoint.origin = *origin;
  endpoint.catalog = parts[1];
  endpoint.schema = parts[2];
  return endpoint;
}

absl::Status Endpoint::Authorize(const settings::Section& section, std::string_view authorization) {
  if (!origin.starts_with("https:") && !http::IsLoopback(origin)) {
    return section.Invalid("tls", "must be on, to send a credential to another machine");
  }
  headers.emplace_back("Authorization", authorization);
  return absl::OkStatus();
}

http::Request RestConnection::RequestOf(std::string_view method, const std::string& url) const {
  return {.method = std::string(method),
          .url = url,
          .headers = endpoint_.headers,
          .ca_file = endpoint_.ca_file};
}

absl::StatusOr<Answer> RestConnection::Run(const std::string& select) {
  std::string cancel_url;
  absl::StatusOr<Answer> answer;
  try {
    answer = Execute(select, cancel_url);
  } catch (const Json::exception&) {
    answer = Failure(v1::ENGINE_UNAVAILABLE, "an answer does not follow the engine's protocol");
  }
  if (!answer.ok() && http::SameOrigin(cancel_url, endpoint_.origin)) {
    http::Request request = RequestOf(CancelMethod(), cancel_url);
    request.timeout = kCancelTimeout;
    http::Send(request).IgnoreError();
  }
  return answer;
}

absl::StatusOr<nlohmann::json> RestConnection::Call(std::string_view method, const std::string& url,
                                                    const std::string& body) const {
  if (!http::SameOrigin(url, endpoint_.origin)) {
    return Failure(v1::ENGINE_UNAVAILABLE,
                   absl::StrCat("the server points to ", http::Origin(url).value_or("no valid URL"),
                                ", but the settings name ", endpoint_.origin),
                   "behind a proxy, have the server honour forwarded headers");
  }
  http::Request request = RequestOf(method, url);
  request.body = body;
  request.stop = control().stop();
  for (int attempt = 1;; ++attempt) {
    ABSL_RETURN_IF_ERROR(control().Check());
    request.timeout = std::min(kRequestTime, control().deadline() - absl::Now() + kFirstPause);
    const absl::StatusOr<http::Response> response = http::Send(request);
    if (!response.ok()) return Failure(v1::ENGINE_UNAVAILABLE, response.status().message());
    if (response->ok()) {
      // The library prints by recursion, so depth is bounded here.
      bool deep = false;
      Json json = Json::parse(response->body, [&](int depth, Json::parse_event_t, Json&) {
        deep |= depth > kDeepestJson;
        return !deep;
      });
      if (deep) return Failure(v1::ENGINE_UNAVAILABLE, "an answer is nested too deeply");
      return json;
    }
    if (!IsBusy(response->status) || attempt == kAttempts) {
      // A refusal of the credential may repeat it.
      const std::string_view hint = HintFor(response->status);
      return Failure(v1::ENGINE_UNAVAILABLE,
                     absl::StrCat("the server answered HTTP ", response->status,
                                  hint.empty() ? " " + response->body : ""),
                     hint);
    }
    int seconds = 0;
    if (!absl::SimpleAtoi(response->Header("Retry-After"), &seconds)) seconds = 0;
    ABSL_RETURN_IF_ERROR(
        Pause(std::max(absl::Seconds(seconds), kFirstPause * (1 << (attempt - 1)))));
  }
}

absl::Status RestConnection::Pause(absl::Duration duration) const {
  SleepFor(std::min(duration, control().deadline() - absl::Now()), control().stop());
  return control().Check();
}

absl::Status RestConnection::AddRows(const Json& rows, Answer& answer) const {
  if (rows.is_null()) return absl::OkStatus();
  for (const Json& row : rows.get_ref<const Json::array_t&>()) {
    if (answer.rows.size() == kMostRows) {
      return Failure(v1::ENGINE_UNAVAILABLE, "the engine sent more rows than were asked for");
    }
    TextRow& values = answer.rows.emplace_back();
    for (const Json& value : row.get_ref<const Json::array_t&>()) {
      std::optional<std::string>& text = values.emplace_back();
      if (!value.is_null()) text = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return absl::OkStatus();
}

}  // namespace tollkeeper::audit
