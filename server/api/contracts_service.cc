#include "server/api/services.h"
#include "server/contracts/parse.h"
#include "server/sessions/contracts.h"
#include "tollkeeper/v1/contracts_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

absl::StatusOr<v1::ParseContractsResponse> Parse(const v1::ParseContractsRequest& request) {
  ABSL_ASSIGN_OR_RETURN(
      const contracts::Declarations parsed,
      contracts::Parse(request.content(), request.file_name(), Sorted(request.variables())));
  v1::ParseContractsResponse response;
  response.mutable_contracts()->Assign(parsed.contracts.begin(), parsed.contracts.end());
  response.mutable_reads()->Assign(parsed.reads.begin(), parsed.reads.end());
  return response;
}

class ContractsService : public v1::Contracts::CallbackService {
 public:
  explicit ContractsService(const Wiring& wiring) : calls_(wiring.calls), parts_(wiring.parts) {}

  grpc::ServerUnaryReactor* ParseContracts(grpc::CallbackServerContext* context,
                                           const v1::ParseContractsRequest* request,
                                           v1::ParseContractsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [request](std::string_view /*actor*/) { return Parse(*request); });
  }

  grpc::ServerUnaryReactor* ApplyContracts(grpc::CallbackServerContext* context,
                                           const v1::ApplyContractsRequest* request,
                                           v1::ApplyContractsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::ApplyContracts(parts_, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* GetContract(grpc::CallbackServerContext* context,
                                        const v1::GetContractRequest* request,
                                        v1::Contract* reply) override {
    return calls_.Unary(Lane::kQuick, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return sessions::GetContract(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* ListContracts(grpc::CallbackServerContext* context,
                                          const v1::ListContractsRequest* request,
                                          v1::ListContractsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return sessions::ListContracts(parts_.store, *request);
                        });
  }

  grpc::ServerUnaryReactor* RemoveContract(grpc::CallbackServerContext* context,
                                           const v1::RemoveContractRequest* request,
                                           v1::Contract* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::RemoveContract(parts_.store, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* DraftContract(grpc::CallbackServerContext* context,
                                          const v1::DraftContractRequest* request,
                                          v1::DraftContractResponse* reply) override {
    return calls_.Unary(Lane::kAudit, context, request, reply,
                        [this, request](std::string_view /*actor*/) {
                          return sessions::DraftContract(parts_, *request);
                        });
  }

 private:
  Calls& calls_;
  const sessions::Parts& parts_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeContractsService(const Wiring& wiring) {
  return std::make_unique<ContractsService>(wiring);
}

}  // namespace tollkeeper::api
