#pragma once

#include <memory>
#include <optional>

#include "server/sessions/chunks.h"
#include "server/sessions/parts.h"
#include "tollkeeper/v1/history_service.pb.h"

namespace tollkeeper::history {

// One ReadData stream. Not thread-safe.
class DataReader {
 public:
  using Request = v1::ReadDataRequest;
  using Response = v1::ReadDataResponse;

  static absl::StatusOr<std::unique_ptr<DataReader>> Open(const sessions::Parts& parts,
                                                          const Request& request);

  // False at the end.
  absl::StatusOr<bool> Next(Response& message);

 private:
  // Until it has been sent.
  std::optional<Response::Header> header_;
  sessions::Chunks chunks_;
};

}  // namespace tollkeeper::history
