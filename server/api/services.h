// The gRPC services. They translate, and decide nothing.
#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "server/api/calls.h"
#include "server/sessions/parts.h"
#include "server/signals/waiters.h"

namespace tollkeeper::api {

// All of it outlives the services.
struct Wiring {
  Calls& calls;
  const sessions::Parts& parts;
  signals::Waiters& waiters;
  const settings::Settings& settings;
};

std::unique_ptr<grpc::Service> MakeSessionsService(const Wiring& wiring);
std::unique_ptr<grpc::Service> MakeSignalsService(const Wiring& wiring);
std::unique_ptr<grpc::Service> MakeContractsService(const Wiring& wiring);
std::unique_ptr<grpc::Service> MakeHistoryService(const Wiring& wiring);
std::unique_ptr<grpc::Service> MakeBackendsService(const Wiring& wiring);
std::unique_ptr<grpc::Service> MakeLineageService(const Wiring& wiring);
std::unique_ptr<grpc::Service> MakeAdminService(const Wiring& wiring);

}  // namespace tollkeeper::api
