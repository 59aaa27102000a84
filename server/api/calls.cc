#include "server/api/calls.h"

#include "absl/log/log.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/api/credentials.h"
#include "server/base/log.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::api {
namespace {

// The message travels twice in the trailers, which clients cap at 8 KB.
constexpr size_t kMessageBytes = 1500;
constexpr size_t kHintBytes = 500;

// A google.rpc.RetryInfo whose `retry_delay` is one second.
constexpr std::string_view kRetryInASecond = "\x0a\x02\x08\x01";

}  // namespace

Call::Call(Observer& observer, const google::protobuf::Descriptor& request)
    : observer_(&observer),
      method_(absl::StripSuffix(request.name(), "Request")),
      start_(absl::Now()) {}

grpc::Status Call::End(const absl::Status& status) const {
  observer_->OnRpc(method_, status.code(), absl::Now() - start_);
  if (status.ok()) return grpc::Status::OK;
  const v1::ErrorReason reason = ReasonOf(status);
  LOG_IF(ERROR, reason == v1::INTERNAL) << status.message() << Field("method", method_);

  v1::RpcErrorInfo info;
  info.set_reason(v1::ErrorReason_Name(reason));
  info.set_domain("tollkeeper");
  if (const std::string hint = HintOf(status); !hint.empty()) {
    (*info.mutable_metadata())["hint"] = Shortened(AsUtf8(hint), kHintBytes);
  }
  v1::RpcStatus details;
  details.set_code(status.raw_code());
  details.set_message(Shortened(AsUtf8(status.message()), kMessageBytes));
  google::protobuf::Any& detail = *details.add_details();
  detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  detail.set_value(info.SerializeAsString());
  if (reason == v1::OVERLOADED) {
    google::protobuf::Any& retry = *details.add_details();
    retry.set_type_url("type.googleapis.com/google.rpc.RetryInfo");
    retry.set_value(kRetryInASecond);
  }
  return {static_cast<grpc::StatusCode>(status.code()), details.message(),
          details.SerializeAsString()};
}

Admission Calls::Identify(const grpc::CallbackServerContext& context) const {
  return api::Identify(gatekeeper_, context);
}

Admission Calls::Authorized(Admission caller, const google::protobuf::Message& request) const {
  ABSL_RETURN_IF_ERROR(caller.status());
  const absl::Status status = access::Authorize(parts_, **caller, request);
  LOG_IF_EVERY_N_SEC(WARNING, absl::IsPermissionDenied(status), 0.1)
      << "denied" << Field("caller", (*caller)->name) << Field("request", request.GetTypeName())
      << Field("why", status.message());
  ABSL_RETURN_IF_ERROR(status);
  return caller;
}

absl::Status Calls::RoomAmong(const signals::Waiters& waiters) const {
  if (std::cmp_less(waiters.size(), most_waiters_)) return absl::OkStatus();
  return Overloaded("waiters", most_waiters_);
}

void Calls::Run(Lane lane, absl::AnyInvocable<void()> task) {
  if (RunsInline(lane)) return task();
  (lane == Lane::kAudit ? audits_ : blocking_).Run(std::move(task));
}

grpc::ServerUnaryReactor* Calls::Serve(
    Lane lane, grpc::CallbackServerContext& context, const google::protobuf::Message& request,
    absl::AnyInvocable<absl::Status(const access::Caller&)> work) {
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  const Call call = Begin(request);
  Quota::Share share(lane == Lane::kAudit ? quotas_.audits : quotas_.calls);
  if (const absl::Status room = RunsInline(lane) ? absl::OkStatus() : share.Take(); !room.ok()) {
    reactor->Finish(call.End(room));
    return reactor;
  }
  auto finish = [reactor, call, share = std::move(share),
                 work = std::move(work)](const Admission& caller) mutable {
    const absl::Status status = caller.ok() ? work(**caller) : caller.status();
    share.Release();
    reactor->Finish(call.End(status));
  };
  Admit(context, request, [this, lane, finish = std::move(finish)](Admission caller) mutable {
    if (!caller.ok() || RunsInline(lane)) return finish(caller);
    Run(lane, [finish = std::move(finish), caller = std::move(caller)] mutable { finish(caller); });
  });
  return reactor;
}

}  // namespace tollkeeper::api
