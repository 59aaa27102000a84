#include "server/api/services.h"
#include "server/core/text.h"
#include "server/sessions/doctor.h"
#include "server/sessions/tables.h"
#include "tollkeeper/v1/admin_service.grpc.pb.h"

namespace tollkeeper::api {
namespace {

absl::StatusOr<v1::ListSettingsResponse> List(const settings::Settings& settings) {
  v1::ListSettingsResponse response;
  for (const auto& [key, effective] : settings.effective()) {
    v1::ListSettingsResponse::Setting& setting = *response.add_settings();
    setting.set_key(key);
    setting.set_value(AsUtf8(effective.value));
    setting.set_origin(AsUtf8(effective.origin));
  }
  return response;
}

class AdminService : public v1::Admin::CallbackService {
 public:
  explicit AdminService(const Wiring& wiring) : calls_(wiring.calls), wiring_(wiring) {}

  grpc::ServerUnaryReactor* ListSettings(grpc::CallbackServerContext* context,
                                         const v1::ListSettingsRequest* request,
                                         v1::ListSettingsResponse* reply) override {
    return calls_.Unary(Lane::kQuick, context, request, reply,
                        [this](std::string_view /*actor*/) { return List(wiring_.settings); });
  }

  grpc::ServerUnaryReactor* Diagnose(grpc::CallbackServerContext* context,
                                     const v1::DiagnoseRequest* request,
                                     v1::DiagnoseResponse* reply) override {
    return calls_.Unary(
        Lane::kBlocking, context, request, reply, [this](std::string_view /*actor*/) {
          absl::StatusOr<v1::DiagnoseResponse> response = sessions::Diagnose(wiring_.parts);
          calls_.gatekeeper().Diagnose(*response);
          return response;
        });
  }

  grpc::ServerUnaryReactor* MoveTable(grpc::CallbackServerContext* context,
                                      const v1::MoveTableRequest* request,
                                      v1::MoveTableResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::MoveTable(wiring_.parts, *request, actor);
                        });
  }

  grpc::ServerUnaryReactor* RetireTable(grpc::CallbackServerContext* context,
                                        const v1::RetireTableRequest* request,
                                        v1::RetireTableResponse* reply) override {
    return calls_.Unary(Lane::kBlocking, context, request, reply,
                        [this, request](std::string_view actor) {
                          return sessions::RetireTable(wiring_.parts.store, *request, actor);
                        });
  }

 private:
  Calls& calls_;
  const Wiring wiring_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAdminService(const Wiring& wiring) {
  return std::make_unique<AdminService>(wiring);
}

}  // namespace tollkeeper::api
