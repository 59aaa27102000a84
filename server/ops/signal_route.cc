#include "server/ops/signal_route.h"

#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "google/protobuf/struct.pb.h"
#include "server/base/json.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/signals/wait.h"

namespace tollkeeper::ops {
namespace {

constexpr char kJson[] = "application/json";

bool ParseInto(std::string_view text, google::protobuf::Duration& out) {
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration)) return false;
  out = ToProto(duration);
  return true;
}

// Says whether the parameter is known, and its value sound.
bool Apply(std::string_view name, const std::string& value, v1::WaitRequest& wait) {
  v1::Requirement& requirement = *wait.mutable_requirement();
  if (name == "wait") return ParseInto(value, *wait.mutable_timeout());
  if (name == "grace") return ParseInto(value, *wait.mutable_grace());
  if (int64_t revision = 0; name == "after_revision" && absl::SimpleAtoi(value, &revision)) {
    requirement.set_after_revision(revision);
    return true;
  }
  if (absl::Time time;
      name == "after_time" && absl::ParseTime(absl::RFC3339_full, value, &time, nullptr)) {
    *requirement.mutable_after_time() = ToProto(time);
    return true;
  }
  bool on = true;
  if (!value.empty() && !absl::SimpleAtob(value, &on)) return false;
  if (name == "any") {
    wait.set_any(on);
  } else if (name == "fail_fast") {
    wait.set_fail_fast(on);
  } else if (name == "accept_degraded") {
    requirement.set_accept_degraded(on);
  } else if (name == "refuse_stale") {
    requirement.set_refuse_stale(on);
  } else {
    return false;
  }
  return true;
}

// A mistyped parameter is refused, since ignoring it could give a wrong "ready".
absl::StatusOr<v1::WaitRequest> Parse(const HttpRequest& request, std::string_view table) {
  v1::WaitRequest wait;
  if (!table.empty()) wait.add_keys()->set_table(table);
  Context context;
  for (const auto& [name, value] : request.query) {
    bool sound = true;
    if (name == "table" && table.empty()) {
      wait.add_keys()->set_table(value);
    } else if (std::string_view key = name; absl::ConsumePrefix(&key, "ctx.")) {
      sound = context.emplace(key, value).second;
    } else {
      sound = Apply(name, value, wait);
    }
    if (!sound) {
      return Error(v1::INVALID_ARGUMENT, absl::StrCat("the parameter ", Quoted(name), " = ",
                                                      Quoted(value), " is unknown or malformed"));
    }
  }
  for (v1::SignalKey& key : *wait.mutable_keys()) *key.mutable_context() = context;
  return wait;
}

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

HttpResponse ErrorResponse(const absl::Status& status) {
  google::protobuf::Struct body;
  auto& error = *(*body.mutable_fields())["error"].mutable_struct_value()->mutable_fields();
  error["reason"].set_string_value(v1::ErrorReason_Name(ReasonOf(status)));
  error["message"].set_string_value(AsUtf8(status.message()));
  HttpResponse response{HttpStatusOf(status.code()), ToJson(body), kJson};
  if (response.status == 429 || response.status == 503) response.headers["Retry-After"] = "1";
  // It makes a browser ask for a token, as the password.
  if (response.status == 401) response.headers["WWW-Authenticate"] = R"(Basic realm="tollkeeper")";
  return response;
}

HttpResponse SignalRoute::Answer(const HttpRequest& request, const access::Caller& caller) {
  const std::string_view table =
      absl::StripPrefix(std::string_view(request.path).substr(kPath.size()), "/");
  const absl::StatusOr<v1::WaitRequest> wait = Parse(request, table);
  if (!wait.ok()) return ErrorResponse(wait.status());
  if (const absl::Status allowed = access::Authorize(parts_, caller, *wait); !allowed.ok()) {
    return ErrorResponse(allowed);
  }

  absl::Duration timeout = FromProto(wait->timeout());
  const absl::Cleanup leave = [this] { --waits_; };
  // With no thread to spare, a wait becomes a poll, which its caller will repeat.
  if (++waits_ > kMostWaits) timeout = absl::ZeroDuration();

  v1::WaitResponse response;
  std::promise<absl::Status> promise;
  std::future<absl::Status> done = promise.get_future();
  auto waiter = signals::MakeWaiter(*wait, response,
                                    [promise = std::move(promise)](absl::Status status) mutable {
                                      promise.set_value(std::move(status));
                                    });
  if (!waiter.ok()) return ErrorResponse(waiter.status());
  waiters_.Park(*std::move(waiter), timeout);
  if (const absl::Status status = done.get(); !status.ok()) return ErrorResponse(status);

  const int status = response.result() == v1::WaitResponse::RESULT_READY    ? 200
                     : response.result() == v1::WaitResponse::RESULT_FAILED ? 409
                                                                            : 404;
  return {status, table.empty() ? ToJson(response) : ToJson(response.signals(0)), kJson};
}

}  // namespace tollkeeper::ops
