#include "server/api/parked_call.h"
#include "server/api/services.h"
#include "server/api/watch_stream.h"
#include "server/core/time.h"
#include "server/signals/board.h"
#include "server/signals/dependencies.h"
#include "server/signals/wait.h"
#include "tollkeeper/v1/signals_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

class SignalsService : public v1::Signals::CallbackService {
 public:
  explicit SignalsService(const Wiring& wiring)
      : calls_(wiring.calls), parts_(wiring.parts), wiring_(wiring) {}

  grpc::ServerUnaryReactor* GetSignal(grpc::CallbackServerContext* context,
                                      const v1::GetSignalRequest* request,
                                      v1::Signal* reply) override {
    return calls_.Unary(Lane::kQuick, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return signals::Get(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* BatchGetSignals(grpc::CallbackServerContext* context,
                                            const v1::BatchGetSignalsRequest* request,
                                            v1::BatchGetSignalsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return signals::BatchGet(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* ListSignals(grpc::CallbackServerContext* context,
                                        const v1::ListSignalsRequest* request,
                                        v1::ListSignalsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return signals::List(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* EmitSignal(grpc::CallbackServerContext* context,
                                       const v1::EmitSignalRequest* request,
                                       v1::Signal* reply) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    Quota::Share share(calls_.quotas().calls);
    const absl::Status room = share.Take();
    auto done = [reactor, call = calls_.Begin(*request),
                 share = std::move(share)](const absl::Status& status) mutable {
      share.Release();
      reactor->Finish(call.End(status));
    };
    const Admission caller = room.ok() ? calls_.AdmitNow(*context, *request) : room;
    caller.ok() ? signals::Emit(parts_.store, *request, (*caller)->name, *reply, std::move(done))
                : done(caller.status());
    return reactor;
  }

  grpc::ServerUnaryReactor* WithdrawSignal(grpc::CallbackServerContext* context,
                                           const v1::WithdrawSignalRequest* request,
                                           v1::Signal* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return signals::Withdraw(parts_.store, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* Wait(grpc::CallbackServerContext* context,
                                 const v1::WaitRequest* request, v1::WaitResponse* reply) override {
    auto* call = new ParkedCall(calls_.Begin(*request), wiring_.waiters);
    const auto done = [call](const absl::Status& status) { call->End(status); };
    const absl::Duration timeout = FromProto(request->timeout());
    absl::Status status = calls_.AdmitNow(*context, *request).status();
    if (timeout > absl::ZeroDuration()) status.Update(calls_.RoomAmong(wiring_.waiters));
    status.ok() ? call->Park(signals::MakeWaiter(*request, *reply, done), timeout) : done(status);
    return call;
  }

  grpc::ServerWriteReactor<v1::WatchResponse>* Watch(grpc::CallbackServerContext* context,
                                                     const v1::WatchRequest* request) override {
    return ServeWatch(wiring_, *context, *request);
  }

  grpc::ServerUnaryReactor* AddDependencies(grpc::CallbackServerContext* context,
                                            const v1::AddDependenciesRequest* request,
                                            v1::Dependencies* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return signals::AddDependencies(parts_.store, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* RemoveDependency(grpc::CallbackServerContext* context,
                                             const v1::RemoveDependencyRequest* request,
                                             v1::Dependencies* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return signals::RemoveDependency(parts_.store, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* ListDependencies(grpc::CallbackServerContext* context,
                                             const v1::ListDependenciesRequest* request,
                                             v1::ListDependenciesResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return signals::ListDependencies(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* Explain(grpc::CallbackServerContext* context,
                                    const v1::ExplainRequest* request,
                                    v1::ExplainResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return signals::Explain(parts_.store, *request);
                        });
  }

 private:
  Calls& calls_;
  const sessions::Parts& parts_;
  const Wiring wiring_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSignalsService(const Wiring& wiring) {
  return std::make_unique<SignalsService>(wiring);
}

}  // namespace tollkeeper::api
