#include <mutex>

#include "server/api/reader_stream.h"
#include "server/api/services.h"
#include "server/api/session_streams.h"
#include "server/core/error.h"
#include "server/core/time.h"
#include "server/sessions/lease.h"
#include "server/sessions/listing.h"
#include "server/sessions/open.h"
#include "server/sessions/publish.h"
#include "server/sessions/read.h"
#include "server/sessions/write.h"
#include "tollkeeper/v1/sessions_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

constexpr absl::Duration kDefaultTurnWait = absl::Seconds(30);

absl::StatusOr<v1::Session> OpenWithin(Quotas& quotas, const sessions::Parts& parts,
                                       const v1::OpenSessionRequest& request,
                                       std::string_view actor) {
  Quota::Share place(quotas.sessions);
  ABSL_RETURN_IF_ERROR(place.Take());
  // What a writer puts at its ref is seen only once sealed, so this is the time to refuse it.
  ABSL_RETURN_IF_ERROR(Quota::Share(quotas.staged_bytes).Take(1));
  ABSL_ASSIGN_OR_RETURN(v1::Session session, sessions::Open(parts, request, actor));
  place.Settle(1);
  return session;
}

// One AwaitTurn call. Unlike a ParkedCall, it may be cancelled before it is parked.
class TurnCall : public grpc::ServerUnaryReactor {
 public:
  TurnCall(const Wiring& wiring, grpc::CallbackServerContext& context,
           const v1::AwaitTurnRequest& request, v1::Session& reply)
      : wiring_(wiring), request_(request), reply_(reply), call_(wiring.calls.Begin(request)) {
    wiring.calls.Admit(context, request, [this](const Admission& caller) {
      if (const absl::Status parked = Park(caller); !parked.ok()) Finish(call_.End(parked));
    });
  }

 private:
  absl::Status Park(const Admission& caller) {
    ABSL_RETURN_IF_ERROR(caller.status());
    ABSL_RETURN_IF_ERROR(wiring_.calls.RoomAmong(wiring_.waiters));
    const std::scoped_lock lock(mutex_);
    if (cancelled_) return Error(v1::CANCELLED, "the caller went away");
    auto done = [this, caller = *caller](const absl::Status& status) {
      // The call must not end while Park() still holds its mutex.
      std::unique_lock{mutex_}.unlock();
      if (!status.ok()) return Finish(call_.End(status));
      wiring_.calls.Run(Lane::kBlocking, [this, caller] { TakeTurn(caller->name); });
    };
    ticket_ = wiring_.waiters.Park(
        sessions::MakeTurnWaiter(wiring_.parts, request_.session_id(), std::move(done)),
        request_.has_timeout() ? FromProto(request_.timeout()) : kDefaultTurnWait);
    return absl::OkStatus();
  }

  void TakeTurn(std::string_view actor) {
    absl::StatusOr<v1::Session> session =
        sessions::TakeTurn(wiring_.parts, request_.session_id(), actor);
    if (session.ok()) reply_.Swap(&*session);
    Finish(call_.End(session.status()));
  }

  void OnCancel() override {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    wiring_.waiters.Cancel(ticket_);
  }

  void OnDone() override { delete this; }

  const Wiring wiring_;
  const v1::AwaitTurnRequest& request_;
  v1::Session& reply_;
  const Call call_;

  std::mutex mutex_;
  bool cancelled_ = false;
  signals::Waiters::Ticket ticket_ = 0;
};

class SessionsService : public v1::Sessions::CallbackService {
 public:
  explicit SessionsService(const Wiring& wiring)
      : calls_(wiring.calls), parts_(wiring.parts), wiring_(wiring), audits_(wiring) {}

  grpc::ServerUnaryReactor* OpenSession(grpc::CallbackServerContext* context,
                                        const v1::OpenSessionRequest* request,
                                        v1::Session* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return OpenWithin(calls_.quotas(), parts_, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* AwaitTurn(grpc::CallbackServerContext* context,
                                      const v1::AwaitTurnRequest* request,
                                      v1::Session* reply) override {
    return new TurnCall(wiring_, *context, *request, *reply);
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
    return new ReaderStream<sessions::SealedReader>(wiring_, *context, *request, Lane::kBlocking);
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
