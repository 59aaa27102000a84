#include "server/api/parked_call.h"
#include "server/api/services.h"
#include "server/api/session_streams.h"
#include "server/core/time.h"
#include "server/sessions/lease.h"
#include "server/sessions/listing.h"
#include "server/sessions/open.h"
#include "server/sessions/publish.h"
#include "tollkeeper/v1/sessions_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

constexpr absl::Duration kDefaultTurnWait = absl::Seconds(30);

class SessionsService : public v1::Sessions::CallbackService {
 public:
  explicit SessionsService(const Wiring& wiring)
      : calls_(wiring.calls), parts_(wiring.parts), wiring_(wiring), audits_(wiring) {}

  grpc::ServerUnaryReactor* OpenSession(grpc::CallbackServerContext* context,
                                        const v1::OpenSessionRequest* request,
                                        v1::Session* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::Open(parts_, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* AwaitTurn(grpc::CallbackServerContext* context,
                                      const v1::AwaitTurnRequest* request,
                                      v1::Session* reply) override {
    auto* call = new ParkedCall(calls_.Begin(*request), wiring_.waiters);
    absl::StatusOr<std::string> actor = calls_.Admit(*context, *request);
    if (!actor.ok()) {
      call->End(actor.status());
      return call;
    }
    auto take_turn = [this, call, request, reply, actor = *std::move(actor)] {
      absl::StatusOr<v1::Session> session =
          sessions::TakeTurn(parts_, request->session_id(), actor);
      if (session.ok()) reply->Swap(&*session);
      call->End(session.status());
    };
    auto done = [this, call, take_turn](const absl::Status& status) {
      status.ok() ? calls_.Run(Lane::kBlocking, take_turn) : call->End(status);
    };
    call->Park(sessions::MakeTurnWaiter(parts_, request->session_id(), std::move(done)),
               request->has_timeout() ? FromProto(request->timeout()) : kDefaultTurnWait);
    return call;
  }

  grpc::ServerReadReactor<v1::WriteRequest>* Write(grpc::CallbackServerContext* context,
                                                   v1::Session* reply) override {
    return ServeWrite(wiring_, *context, *reply);
  }

  grpc::ServerUnaryReactor* RenewSession(grpc::CallbackServerContext* context,
                                         const v1::RenewSessionRequest* request,
                                         v1::Session* reply) override {
    return calls_.Unary(
        Lane::kBlocking, context, request, reply,
        [this, request](std::string_view /*actor*/) { return sessions::Renew(parts_, *request); });
  }

  grpc::ServerWriteReactor<v1::AuditResponse>* Audit(grpc::CallbackServerContext* context,
                                                     const v1::AuditRequest* request) override {
    return audits_.Serve(*context, *request);
  }

  grpc::ServerWriteReactor<v1::ReadSealedResponse>* ReadSealed(
      grpc::CallbackServerContext* context, const v1::ReadSealedRequest* request) override {
    return ServeReadSealed(wiring_, *context, *request);
  }

  grpc::ServerUnaryReactor* Publish(grpc::CallbackServerContext* context,
                                    const v1::PublishRequest* request,
                                    v1::Session* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::Publish(parts_, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* PublishGroup(grpc::CallbackServerContext* context,
                                         const v1::PublishGroupRequest* request,
                                         v1::PublishGroupResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::PublishGroup(parts_, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* Rollback(grpc::CallbackServerContext* context,
                                     const v1::RollbackRequest* request,
                                     v1::Session* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::Rollback(parts_, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* GetSession(grpc::CallbackServerContext* context,
                                       const v1::GetSessionRequest* request,
                                       v1::Session* reply) override {
    return calls_.Unary(Lane::kQuick, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return sessions::Get(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* ListSessions(grpc::CallbackServerContext* context,
                                         const v1::ListSessionsRequest* request,
                                         v1::ListSessionsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return sessions::List(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* ListAudits(grpc::CallbackServerContext* context,
                                       const v1::ListAuditsRequest* request,
                                       v1::ListAuditsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return sessions::ListAudits(parts_.store, *request);
                        });
  }

 private:
  Calls& calls_;
  const sessions::Parts& parts_;
  const Wiring wiring_;
  AuditStreams audits_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeSessionsService(const Wiring& wiring) {
  return std::make_unique<SessionsService>(wiring);
}

}  // namespace tollkeeper::api
