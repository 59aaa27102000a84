// Calls to a plugin, bounded in time, size and number so that a bad one cannot take the daemon
// along.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"
#include "server/settings/settings.h"

namespace grpc {
class Channel;
}

namespace tollkeeper::backends::plugin {

// Safe to share between threads. It connects when first used.
class Channel {
 public:
  // Reads `address`, `ca_file`, `insecure`, the secret `token`, `timeout` and `max_calls`.
  static absl::StatusOr<std::unique_ptr<Channel>> Open(const settings::Section& section);

  const std::string& name() const { return name_; }

  // OVERLOADED if `max_calls` calls are waiting for the plugin.
  absl::Status Admit() const;

  // Calls a method of BackendPlugin, admitted or not, for at most `limit` and `timeout`. An error
  // has gRPC's own code, and a message that names the plugin.
  absl::Status Call(std::string_view method, const google::protobuf::Message& request,
                    google::protobuf::Message& response,
                    absl::Duration limit = absl::InfiniteDuration());

 private:
  Channel() = default;

  std::string name_;
  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
  absl::Duration timeout_;
  int64_t max_calls_ = 0;
  std::atomic<int64_t> calls_ = 0;
};

}  // namespace tollkeeper::backends::plugin
