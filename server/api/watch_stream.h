#pragma once

#include "server/api/services.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace tollkeeper::api {

// Serves one Watch call. The reactor deletes itself when the call is done.
grpc::ServerWriteReactor<v1::WatchResponse>* ServeWatch(const Wiring& wiring,
                                                        grpc::CallbackServerContext& context,
                                                        const v1::WatchRequest& request);

}  // namespace tollkeeper::api
