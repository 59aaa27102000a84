#include "server/api/credentials.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>

#include "absl/status/status_macros.h"

namespace tollkeeper::api {
namespace {

namespace experimental = grpc::experimental;

std::vector<std::string> PeerNames(const grpc::CallbackServerContext& context) {
  std::vector<std::string> names;
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  if (peer == nullptr) return names;
  for (const char* property : {GRPC_X509_CN_PROPERTY_NAME, GRPC_PEER_DNS_PROPERTY_NAME,
                               GRPC_PEER_URI_PROPERTY_NAME, GRPC_PEER_EMAIL_PROPERTY_NAME}) {
    for (const grpc::string_ref& name : peer->FindPropertyValues(property)) {
      if (!name.empty()) names.emplace_back(name.data(), name.size());
    }
  }
  return names;
}

}  // namespace

absl::StatusOr<access::CallerPtr> Identify(const access::Gatekeeper& gatekeeper,
                                           const grpc::CallbackServerContext& context) {
  // Asking for the metadata would allocate a copy that lives as long as the call.
  if (!gatekeeper.authenticates()) return access::Anyone();
  std::string_view authorization;
  const auto& metadata = context.client_metadata();
  if (const auto header = metadata.find("authorization"); header != metadata.end()) {
    authorization = {header->second.data(), header->second.size()};
  }
  if (!authorization.empty() && !gatekeeper.requires_certificates()) {
    return gatekeeper.Identify(authorization, {});
  }
  return gatekeeper.Identify(authorization, PeerNames(context));
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials::Make() {
  if (gatekeeper_.tls() == nullptr) return grpc::InsecureServerCredentials();
  provider_ = std::make_shared<experimental::InMemoryCertificateProvider>();
  ABSL_RETURN_IF_ERROR(Refresh());
  auto options = experimental::TlsServerCredentialsOptions::Create(provider_);
  ABSL_RETURN_IF_ERROR(options.status());
  options->set_min_tls_version(grpc_tls_version::TLS1_2);
  if (!current_->pems().client_authorities.empty()) {
    options->set_root_certificate_provider(provider_);
    options->set_cert_request_type(gatekeeper_.requires_certificates()
                                       ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                       : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return experimental::TlsServerCredentials(*options);
}

absl::Status Credentials::Refresh() {
  std::shared_ptr<const access::Tls> tls = gatekeeper_.tls();
  if (tls == current_) return absl::OkStatus();
  const access::Pems& pems = tls->pems();
  if (!pems.client_authorities.empty()) {
    ABSL_RETURN_IF_ERROR(provider_->UpdateRoot(pems.client_authorities));
  }
  ABSL_RETURN_IF_ERROR(provider_->UpdateIdentityKeyCertPair(
      std::vector<experimental::IdentityKeyOrSignerCertPair>{{pems.key, pems.chain}}));
  current_ = std::move(tls);
  return absl::OkStatus();
}

}  // namespace tollkeeper::api
