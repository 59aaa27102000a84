// The streaming RPCs of a session. Each reactor deletes itself when its call is done.
#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "server/api/services.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::api {

grpc::ServerReadReactor<v1::WriteRequest>* ServeWrite(const Wiring& wiring,
                                                      grpc::CallbackServerContext& context,
                                                      v1::Session& reply);

// Serves Audit calls, and sends the progress of all of them from one thread.
class AuditStreams {
 public:
  explicit AuditStreams(const Wiring& wiring);

  grpc::ServerWriteReactor<v1::AuditResponse>* Serve(grpc::CallbackServerContext& context,
                                                     const v1::AuditRequest& request);

 private:
  class Stream;

  const Wiring wiring_;
  std::mutex mutex_;
  std::set<Stream*> running_;
  std::jthread ticker_;
};

}  // namespace tollkeeper::api
