// Moving a session's data in, and sealing it.
#pragma once

#include <memory>
#include <optional>

#include "server/sessions/parts.h"
#include "tollkeeper/v1/sessions_service.pb.h"

struct XXH3_state_s;

namespace tollkeeper::sessions {

// One Write stream. Destroying it before its completion seals nothing. Not thread-safe.
class Writer {
 public:
  Writer(const Parts& parts, std::string actor);
  ~Writer();

  // Returns the sealed session after the completion, and nothing before it. An error ends it too.
  absl::StatusOr<std::optional<v1::Session>> Take(const v1::WriteRequest& message);

 private:
  absl::Status Start(const v1::WriteRequest::Start& start);
  absl::Status Append(const v1::WriteRequest& message);
  absl::StatusOr<v1::Session> Complete(const v1::WriteRequest::Completion& completion);

  const Parts& parts_;
  const std::string actor_;
  v1::WriteRequest::Start start_;
  Claims::Hold hold_;
  Version version_;
  bool dry_run_ = false;
  backends::Backend* backend_ = nullptr;
  std::unique_ptr<backends::Upload> upload_;
  // The request id has an answer already, so the stream is read only to compare it.
  bool repeated_ = false;
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> content_;
};

}  // namespace tollkeeper::sessions
