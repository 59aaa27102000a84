#include "server/api/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "absl/time/clock.h"
#include "server/api/health.pb.h"
#include "server/api/services.h"
#include "server/core/error.h"
#include "server/lineage/lineage.h"

namespace tollkeeper::api {
namespace {

// The largest request is a script for lineage.
constexpr int kMessageBytes = lineage::kMaxSqlBytes + (1 << 20);

class GrpcServer : public Server {
 public:
  GrpcServer(size_t audits, const sessions::Parts& parts, signals::Waiters& waiters)
      : calls_(parts.observer, parts.store.shared(), audits) {
    for (const auto make : {MakeSessionsService, MakeSignalsService, MakeContractsService,
                            MakeBackendsService, MakeLineageService}) {
      services_.push_back(make({calls_, parts, waiters}));
    }
  }

  absl::Status Listen(const Address& address) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();

    grpc::ServerBuilder builder;
    address_ = address;
    builder.AddListeningPort(address.ToString(), grpc::InsecureServerCredentials(), &address_.port);
    builder.SetMaxReceiveMessageSize(kMessageBytes);
    // Otherwise a second daemon would silently share the port.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // Clients ping to notice a frozen daemon, and the daemon pings to notice a vanished client.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
    return server_ != nullptr ? absl::OkStatus() : CannotListen(address, "--listen");
  }

  Address address() const override { return address_; }

  void SetServing(bool serving) override {
    server_->GetHealthCheckService()->SetServingStatus(serving);
  }

  void Stop(absl::Duration grace) override {
    server_->Shutdown(absl::ToChronoTime(absl::Now() + grace));
  }

 private:
  Calls calls_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  Address address_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Address& address, size_t audits,
                                                      const sessions::Parts& parts,
                                                      signals::Waiters& waiters) {
  auto server = std::make_unique<GrpcServer>(audits, parts, waiters);
  ABSL_RETURN_IF_ERROR(server->Listen(address));
  return server;
}

}  // namespace tollkeeper::api
