#include "server/api/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "absl/time/clock.h"
#include "server/api/credentials.h"
#include "server/api/health.pb.h"
#include "server/api/services.h"
#include "server/core/error.h"

namespace tollkeeper::api {
namespace {

class GrpcServer : public Server {
 public:
  GrpcServer(const Options& options, const sessions::Parts& parts, signals::Waiters& waiters)
      : calls_(parts, options.gatekeeper, options.limits), credentials_(options.gatekeeper) {
    for (const auto make :
         {MakeSessionsService, MakeSignalsService, MakeContractsService, MakeHistoryService,
          MakeBackendsService, MakeLineageService, MakeAdminService}) {
      services_.push_back(make({calls_, parts, waiters, options.settings}));
    }
  }

  absl::Status Listen(const Address& address, int64_t message_bytes) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();

    ABSL_ASSIGN_OR_RETURN(const auto credentials, credentials_.Make());
    grpc::ServerBuilder builder;
    address_ = address;
    builder.AddListeningPort(address.ToString(), credentials, &address_.port);
    builder.SetMaxReceiveMessageSize(static_cast<int>(message_bytes));
    // Otherwise a second daemon would silently share the port.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // Its bookkeeping costs every call, and nothing here serves it.
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    // Clients ping to notice a frozen daemon, and the daemon pings to notice a vanished client.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
    return server_ != nullptr ? absl::OkStatus() : CannotListen(address, "--listen");
  }

  Address address() const override { return address_; }

  absl::Status RefreshCertificates() override { return credentials_.Refresh(); }

  void SetServing(bool serving) override {
    server_->GetHealthCheckService()->SetServingStatus(serving);
  }

  void Stop(absl::Duration grace) override {
    server_->Shutdown(absl::ToChronoTime(absl::Now() + grace));
  }

 private:
  Calls calls_;
  Credentials credentials_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  Address address_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Options& options,
                                                      const sessions::Parts& parts,
                                                      signals::Waiters& waiters) {
  auto server = std::make_unique<GrpcServer>(options, parts, waiters);
  ABSL_RETURN_IF_ERROR(server->Listen(options.address, options.limits.message_bytes));
  return server;
}

}  // namespace tollkeeper::api
