// Reading back what a session has sealed.
#pragma once

#include <memory>

#include "server/sessions/chunks.h"
#include "server/sessions/parts.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::sessions {

// One ReadSealed stream. Not thread-safe.
class SealedReader {
 public:
  using Request = v1::ReadSealedRequest;
  using Response = v1::ReadSealedResponse;

  static absl::StatusOr<std::unique_ptr<SealedReader>> Open(const Parts& parts,
                                                            const Request& request);

  // False at the end. Every part gives at least one message.
  absl::StatusOr<bool> Next(Response& message);

 private:
  Claims::Hold hold_;
  Chunks chunks_;
};

}  // namespace tollkeeper::sessions
