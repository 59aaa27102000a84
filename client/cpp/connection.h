// The transport: channels, credentials, fail-over, and the one retry loop.
//
// Calls are made by descriptor and not through generated stubs, so that every RPC shares this code,
// and only connection.cc compiles gRPC.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"
#include "tollkeeper/options.h"

namespace tollkeeper::client {

// One attempt at a call. Each method blocks, and returns false once its direction has ended.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual bool Write(const google::protobuf::Message& message) = 0;
  virtual bool WriteLast(const google::protobuf::Message& message) = 0;
  virtual bool Read(google::protobuf::Message& message) = 0;
};

struct CallOptions {
  // Ends the call with kCancelled.
  std::stop_token stop;
  // A stop lets an attempt under way finish, so that the caller learns what it did.
  bool finish_attempt = false;
  // An attempt that takes longer counts as a lost daemon.
  absl::Duration attempt_timeout = absl::InfiniteDuration();
  // At most this, where the connection's options would allow more.
  absl::Duration retry_for = absl::InfiniteDuration();
  // When set, it is asked before each repeat.
  std::function<bool()> can_repeat;
};

// Safe to share between threads.
class Connection {
 public:
  static absl::StatusOr<std::shared_ptr<Connection>> Create(Options options);
  virtual ~Connection() = default;

  // Calls the method that takes `request_type`, and repeats it while it fails in a way that may
  // pass. `attempt` writes and reads the messages; if it returns an error, the call is cancelled
  // and ends with that error.
  virtual absl::Status Run(const google::protobuf::Descriptor& request_type,
                           const CallOptions& options,
                           absl::FunctionRef<absl::Status(Stream&)> attempt) = 0;

  // Whether any call has ever got through to a daemon.
  virtual bool reached() const = 0;

  // Runs a call that does not stream. A request with an empty request id is given one.
  absl::Status Unary(google::protobuf::Message& request, google::protobuf::Message& response,
                     const CallOptions& options);
};

// The method whose request has this type, or null. Each request belongs to one method.
const google::protobuf::MethodDescriptor* MethodTaking(const google::protobuf::Descriptor& request);

// Whether repeating the call unchanged is safe, and may succeed.
bool MayPass(const absl::Status& status);

std::string NewRequestId();

// Refuses a message with text that is not UTF-8, which no daemon could parse.
absl::Status CheckText(const google::protobuf::Message& message);

// Sleeps, and returns false if it was stopped first.
bool Pause(absl::Duration duration, const std::stop_token& stop);

absl::Status Stopped();

}  // namespace tollkeeper::client
