// The gRPC server, with health checking and reflection.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/access/gatekeeper.h"
#include "server/api/quota.h"
#include "server/base/address.h"
#include "server/sessions/parts.h"
#include "server/signals/waiters.h"

namespace tollkeeper::api {

class Server {
 public:
  struct Options {
    Address address;
    Limits limits;
    const access::Gatekeeper& gatekeeper;
    // Only shown, and read by nobody any more.
    const settings::Settings& settings;
  };

  // Whatever it is given by reference must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Options& options,
                                                       const sessions::Parts& parts,
                                                       signals::Waiters& waiters);

  virtual ~Server() = default;

  // With the port that was picked, if 0 was asked for.
  virtual Address address() const = 0;

  // Has new connections use the gatekeeper's certificates. One thread calls it at a time.
  virtual absl::Status RefreshCertificates() = 0;

  // What the health service answers.
  virtual void SetServing(bool serving) = 0;

  // Takes no more calls, and cancels those still running after `grace`. It returns when all have
  // ended, which for a publish means that it has finished.
  virtual void Stop(absl::Duration grace) = 0;
};

}  // namespace tollkeeper::api
