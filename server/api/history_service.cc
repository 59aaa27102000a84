#include "server/api/long_call.h"
#include "server/api/reader_stream.h"
#include "server/api/services.h"
#include "server/archive/verify.h"
#include "server/history/garbage.h"
#include "server/history/pins.h"
#include "server/history/reader.h"
#include "server/history/revert.h"
#include "server/history/versions.h"
#include "tollkeeper/v1/history_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

// A call that may export a table costs what an audit does, and so shares the audits' lane.
class HistoryService : public v1::History::CallbackService {
 public:
  explicit HistoryService(const Wiring& wiring)
      : calls_(wiring.calls), parts_(wiring.parts), wiring_(wiring) {}

  grpc::ServerUnaryReactor* ListVersions(grpc::CallbackServerContext* context,
                                         const v1::ListVersionsRequest* request,
                                         v1::ListVersionsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return history::ListVersions(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* Revert(grpc::CallbackServerContext* context,
                                   const v1::RevertRequest* request, v1::Session* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return history::Revert(parts_, *request, actor);
                        });
  }

  grpc::ServerWriteReactor<v1::Pin>* CreatePin(grpc::CallbackServerContext* context,
                                               const v1::CreatePinRequest* request) override {
    return LongCall<v1::Pin>::Start(calls_, Lane::kAudit, *context, *request,
                                    [this, request](std::string_view actor) {
                                      return history::CreatePin(parts_, *request, actor);
                                    });
  }

  grpc::ServerWriteReactor<v1::CheckPinResponse>* CheckPin(
      grpc::CallbackServerContext* context, const v1::CheckPinRequest* request) override {
    return LongCall<v1::CheckPinResponse>::Start(calls_, Lane::kAudit, *context, *request,
                                                 [this, request](std::string_view /*actor*/) {
                                                   return history::CheckPin(parts_, request->pin());
                                                 });
  }

  grpc::ServerUnaryReactor* ListPins(grpc::CallbackServerContext* context,
                                     const v1::ListPinsRequest* request,
                                     v1::ListPinsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return history::ListPins(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* DeletePin(grpc::CallbackServerContext* context,
                                      const v1::DeletePinRequest* request,
                                      v1::Pin* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return history::DeletePin(parts_, *request, actor);
                        });
  }

  grpc::ServerWriteReactor<v1::ReadDataResponse>* ReadData(
      grpc::CallbackServerContext* context, const v1::ReadDataRequest* request) override {
    return new ReaderStream<history::DataReader>(
        wiring_, *context, *request, request->has_current() ? Lane::kAudit : Lane::kBlocking);
  }

  grpc::ServerWriteReactor<v1::VerifyArchiveResponse>* VerifyArchive(
      grpc::CallbackServerContext* context, const v1::VerifyArchiveRequest* request) override {
    return LongCall<v1::VerifyArchiveResponse>::Start(
        calls_, Lane::kBlocking, *context, *request, [this, request](std::string_view /*actor*/) {
          return archive::Verify(parts_.archive, *request);
        });
  }

  grpc::ServerWriteReactor<v1::CollectGarbageResponse>* CollectGarbage(
      grpc::CallbackServerContext* context, const v1::CollectGarbageRequest* request) override {
    return LongCall<v1::CollectGarbageResponse>::Start(
        calls_, Lane::kBlocking, *context, *request, [this, request](std::string_view /*actor*/) {
          return history::CollectGarbage(parts_, request->dry_run());
        });
  }

 private:
  Calls& calls_;
  const sessions::Parts& parts_;
  const Wiring wiring_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHistoryService(const Wiring& wiring) {
  return std::make_unique<HistoryService>(wiring);
}

}  // namespace tollkeeper::api
