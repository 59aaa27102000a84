// The gRPC server, with health checking and reflection.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/base/address.h"
#include "server/sessions/parts.h"
#include "server/signals/waiters.h"

namespace tollkeeper::api {

class Server {
 public:
  // `audits` is how many run at once. The rest must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Address& address, size_t audits,
                                                       const sessions::Parts& parts,
                                                       signals::Waiters& waiters);

  virtual ~Server() = default;

  // With the port that was picked, if 0 was asked for.
  virtual Address address() const = 0;

  // What the health service answers.
  virtual void SetServing(bool serving) = 0;

  // Takes no more calls, and cancels those still running after `grace`. It returns when all have
  // ended, which for a publish means that it has finished.
  virtual void Stop(absl::Duration grace) = 0;
};

}  // namespace tollkeeper::api
