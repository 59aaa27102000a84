#include "server/api/services.h"
#include "server/core/error.h"
#include "server/lineage/lineage.h"
#include "tollkeeper/v1/lineage_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

absl::StatusOr<v1::ExtractLineageResponse> Extract(const v1::ExtractLineageRequest& request) {
  const absl::StatusOr<lineage::Lineage> found = lineage::Extract(
      request.sql(), {request.dialect(), request.default_catalog(), request.default_schema()});
  if (!found.ok()) return Error(v1::INVALID_SQL, found.status().message());
  v1::ExtractLineageResponse response;
  response.mutable_sources()->Assign(found->sources.begin(), found->sources.end());
  response.mutable_sinks()->Assign(found->sinks.begin(), found->sinks.end());
  response.mutable_warnings()->Assign(found->warnings.begin(), found->warnings.end());
  for (const auto& [source, sink] : found->flows) {
    v1::ExtractLineageResponse::Flow& flow = *response.add_flows();
    flow.set_source(source);
    flow.set_sink(sink);
  }
  return response;
}

class LineageService : public v1::Lineage::CallbackService {
 public:
  explicit LineageService(const Wiring& wiring) : calls_(wiring.calls) {}

  grpc::ServerUnaryReactor* ExtractLineage(grpc::CallbackServerContext* context,
                                           const v1::ExtractLineageRequest* request,
                                           v1::ExtractLineageResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [request](std::string_view /*actor*/) { return Extract(*request); });
  }

 private:
  Calls& calls_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLineageService(const Wiring& wiring) {
  return std::make_unique<LineageService>(wiring);
}

}  // namespace tollkeeper::api
