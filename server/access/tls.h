// The daemon's certificate and key, and the authorities that vouch for its clients.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

struct ssl_st;

namespace tollkeeper::access {

// In PEM form.
struct Pems {
  std::string chain;
  std::string key;
  // Empty without mutual TLS.
  std::string client_authorities;

  bool operator==(const Pems&) const = default;
};

// A set that is known to work together. It never changes, so threads may share it.
class Tls {
 public:
  // INVALID_ARGUMENT names the setting at fault.
  static absl::StatusOr<std::shared_ptr<const Tls>> Parse(Pems pems);

  virtual ~Tls() = default;

  virtual const Pems& pems() const = 0;
  virtual absl::Time expiry() const = 0;

  // Sets up one OpenSSL connection during its handshake. A client's certificate is verified if it
  // sends one.
  virtual bool Configure(ssl_st& connection) const = 0;
};

// The common name of the peer's verified certificate, then its DNS, URI and email names.
std::vector<std::string> PeerNames(const ssl_st& connection);

}  // namespace tollkeeper::access
