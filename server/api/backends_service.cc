#include "server/api/services.h"
#include "server/backends/contract/contract.h"
#include "server/sessions/janitor.h"
#include "tollkeeper/v1/backends_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

absl::StatusOr<v1::ListBackendsResponse> List(const backends::Registry& registry) {
  v1::ListBackendsResponse response;
  for (v1::Backend& backend : registry.List()) *response.add_backends() = std::move(backend);
  return response;
}

absl::StatusOr<v1::TestBackendResponse> Test(const backends::Registry& registry,
                                             const v1::TestBackendRequest& request) {
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, registry.Find(request.backend()));
  return backends::RunContract(*backend);
}

class BackendsService : public v1::Backends::CallbackService {
 public:
  explicit BackendsService(const Wiring& wiring) : calls_(wiring.calls), parts_(wiring.parts) {}

  grpc::ServerUnaryReactor* ListBackends(grpc::CallbackServerContext* context,
                                         const v1::ListBackendsRequest* request,
                                         v1::ListBackendsResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this](std::string_view /*actor*/) { return List(parts_.backends); });
  }

  grpc::ServerUnaryReactor* Sweep(grpc::CallbackServerContext* context,
                                  const v1::SweepRequest* request,
                                  v1::SweepResponse* reply) override {
    return calls_.Unary(
        Lane::kBlocking, context, request, reply,
        [this, request](std::string_view /*actor*/) { return sessions::Sweep(parts_, *request); });
  }

  grpc::ServerUnaryReactor* TestBackend(grpc::CallbackServerContext* context,
                                        const v1::TestBackendRequest* request,
                                        v1::TestBackendResponse* reply) override {
    return calls_.Unary(
        Lane::kBlocking, context, request, reply,
        [this, request](std::string_view /*actor*/) { return Test(parts_.backends, *request); });
  }

 private:
  Calls& calls_;
  const sessions::Parts& parts_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeBackendsService(const Wiring& wiring) {
  return std::make_unique<BackendsService>(wiring);
}

}  // namespace tollkeeper::api
