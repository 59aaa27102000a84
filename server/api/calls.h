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
#include "server/base/observer.h"
#include "server/base/thread_pool.h"

namespace tollkeeper::api {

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

// Safe to share between threads.
class Calls {
 public:
  Calls(Observer& observer, bool reads_block, size_t audits)
      : observer_(observer), reads_block_(reads_block), audits_(audits) {}

  Call Begin(const google::protobuf::Message& request) const {
    return {observer_, *request.GetDescriptor()};
  }

  // Decides whether the call may go ahead, and returns the caller's name. Every RPC asks, a client
  // stream with its first message. It does not block.
  absl::StatusOr<std::string> Admit(const grpc::CallbackServerContext& context,
                                    const google::protobuf::Message& request) const;

  void Run(Lane lane, absl::AnyInvocable<void()> task);

  // Serves a unary RPC. `work` takes the caller's name, and returns an absl::StatusOr<Reply>.
  template <typename Reply, typename Work>
  grpc::ServerUnaryReactor* Unary(Lane lane, grpc::CallbackServerContext* context,
                                  const google::protobuf::Message* request, Reply* reply,
                                  Work work) {
    return Serve(lane, *context, *request, [reply, work](std::string_view actor) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(*reply, work(actor));
      return absl::OkStatus();
    });
  }

 private:
  static constexpr size_t kBlockingThreads = 128;

  grpc::ServerUnaryReactor* Serve(Lane lane, grpc::CallbackServerContext& context,
                                  const google::protobuf::Message& request,
                                  absl::AnyInvocable<absl::Status(std::string_view actor)> work);

  Observer& observer_;
  const bool reads_block_;
  ThreadPool audits_;
  ThreadPool blocking_{kBlockingThreads};
};

}  // namespace tollkeeper::api
