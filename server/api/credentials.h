// TLS for the gRPC port.
#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <memory>

#include "server/access/gatekeeper.h"

namespace grpc::experimental {
class InMemoryCertificateProvider;
}  // namespace grpc::experimental

namespace tollkeeper::api {

// Who made the call, by its token or its connection's certificate. It does not block.
absl::StatusOr<access::CallerPtr> Identify(const access::Gatekeeper& gatekeeper,
                                           const grpc::CallbackServerContext& context);

// Not thread-safe.
class Credentials {
 public:
  explicit Credentials(const access::Gatekeeper& gatekeeper) : gatekeeper_(gatekeeper) {}

  // Call it once. They are plain if the gatekeeper has no certificate.
  absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Make();

  // Has new connections use the gatekeeper's certificates, if they changed.
  absl::Status Refresh();

 private:
  const access::Gatekeeper& gatekeeper_;
  std::shared_ptr<const access::Tls> current_;
  std::shared_ptr<grpc::experimental::InMemoryCertificateProvider> provider_;
};

}  // namespace tollkeeper::api
