#include "server/api/calls.h"

#include "absl/log/log.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/base/log.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::api {
namespace {

// The message travels twice in the trailers, which clients cap at 8 KB.
constexpr size_t kMessageBytes = 1500;
constexpr size_t kHintBytes = 500;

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
  return {static_cast<grpc::StatusCode>(status.code()), details.message(),
          details.SerializeAsString()};
}

absl::StatusOr<std::string> Calls::Admit(const grpc::CallbackServerContext& /*context*/,
                                         const google::protobuf::Message& /*request*/) const {
  return "";
}

void Calls::Run(Lane lane, absl::AnyInvocable<void()> task) {
  if (lane == Lane::kQuick && !reads_block_) return task();
  (lane == Lane::kAudit ? audits_ : blocking_).Run(std::move(task));
}

grpc::ServerUnaryReactor* Calls::Serve(Lane lane, grpc::CallbackServerContext& context,
                                       const google::protobuf::Message& request,
                                       absl::AnyInvocable<absl::Status(std::string_view)> work) {
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  const Call call = Begin(request);
  absl::StatusOr<std::string> actor = Admit(context, request);
  if (!actor.ok()) {
    reactor->Finish(call.End(actor.status()));
    return reactor;
  }
  Run(lane, [reactor, call, actor = *std::move(actor), work = std::move(work)] mutable {
    reactor->Finish(call.End(work(actor)));
  });
  return reactor;
}

}  // namespace tollkeeper::api
