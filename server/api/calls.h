// What every RPC goes through: admission, a thread to run on, and the translation of its status.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <string>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "server/access/gatekeeper.h"
#include "server/access/rules.h"
#include "server/api/quota.h"
#include "server/base/observer.h"
#include "server/base/thread_pool.h"
#include "server/signals/waiters.h"

namespace tollkeeper::api {

// A stream that is at work is never silent for longer.
inline constexpr absl::Duration kHeartbeatInterval = absl::Seconds(5);

// Where work runs. gRPC's own threads must never block for long.
enum class Lane {
  // A read of a few records: on gRPC's thread, unless the store is across a network.
  kQuick,
  // Whatever waits for a commit or a backend.
  kBlocking,
  // Audits. The lane is narrow, and holds up no other.
  kAudit,
};

// One RPC, from its arrival to its status.
class Call {
 public:
  // The method is named after its request's type.
  Call(Observer& observer, const google::protobuf::Descriptor& request);

  // Records the call, and gives its status with the standard error details.
  grpc::Status End(const absl::Status& status) const;

 private:
  Observer* observer_;
  std::string_view method_;
  absl::Time start_;
};

using Admission = absl::StatusOr<access::CallerPtr>;

// Safe to share between threads.
class Calls {
 public:
  Calls(const sessions::Parts& parts, const access::Gatekeeper& gatekeeper, const Limits& limits)
      : parts_(parts),
        gatekeeper_(gatekeeper),
        most_waiters_(limits.waiters),
        quotas_(limits, parts.store),
        audits_(limits.running_audits) {}

  Call Begin(const google::protobuf::Message& request) const {
    return {parts_.observer, *request.GetDescriptor()};
  }

  // Decides whether the call may go ahead, and tells `then`. Every RPC asks, a client stream with
  // its first message. It does not block: where the rule may, and only there, `then` runs later and
  // on the blocking lane.
  template <typename Then>
  void Admit(const grpc::CallbackServerContext& context, const google::protobuf::Message& request,
             Then then) {
    Admission caller = Identify(context);
    if (!caller.ok() || !access::MayBlock(**caller, request)) {
      return then(Authorized(std::move(caller), request));
    }
    blocking_.Run([this, &request, caller = std::move(caller), then = std::move(then)] mutable {
      then(Authorized(std::move(caller), request));
    });
  }

  // Likewise, for a request whose rule never blocks.
  Admission AdmitNow(const grpc::CallbackServerContext& context,
                     const google::protobuf::Message& request) const {
    return Authorized(Identify(context), request);
  }

  // The first half of Admit(), for a stream that has yet to send its request.
  Admission Identify(const grpc::CallbackServerContext& context) const;

  // OVERLOADED if no more calls may be parked.
  absl::Status RoomAmong(const signals::Waiters& waiters) const;

  Quotas& quotas() { return quotas_; }
  const access::Gatekeeper& gatekeeper() const { return gatekeeper_; }

  void Run(Lane lane, absl::AnyInvocable<void()> task);

  // Serves a unary RPC. `work` takes the caller's name, and returns an absl::StatusOr<Reply>.
  template <typename Reply, typename Work>
  grpc::ServerUnaryReactor* Unary(Lane lane, grpc::CallbackServerContext* context,
                                  const google::protobuf::Message* request, Reply* reply,
                                  Work work) {
    return Serve(lane, *context, *request,
                 [request, reply, work](const access::Caller& caller) -> absl::Status {
                   ABSL_ASSIGN_OR_RETURN(*reply, work(caller.name));
                   access::Screen(caller, *request, *reply);
                   return absl::OkStatus();
                 });
  }

 private:
  static constexpr size_t kBlockingThreads = 128;

  bool RunsInline(Lane lane) const { return lane == Lane::kQuick && !parts_.store.shared(); }
  Admission Authorized(Admission caller, const google::protobuf::Message& request) const;
  grpc::ServerUnaryReactor* Serve(Lane lane, grpc::CallbackServerContext& context,
                                  const google::protobuf::Message& request,
                                  absl::AnyInvocable<absl::Status(const access::Caller&)> work);

  const sessions::Parts& parts_;
  const access::Gatekeeper& gatekeeper_;
  const int64_t most_waiters_;
  Quotas quotas_;
  ThreadPool audits_;
  ThreadPool blocking_{kBlockingThreads};
};

}  // namespace tollkeeper::api
