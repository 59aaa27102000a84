// What each request asks of its caller. This is the only place that decides, for gRPC and HTTP
// alike, and a request that has no rule is refused. docs/access.md has the table.
#pragma once

#include "absl/status/status.h"
#include "google/protobuf/message.h"
#include "server/access/caller.h"
#include "server/sessions/parts.h"

namespace tollkeeper::access {

// Whether Authorize() may read the store or parse SQL for this request. If not, it never blocks.
bool MayBlock(const Caller& caller, const google::protobuf::Message& request);

// PERMISSION_DENIED unless the caller may make the request; NOT_FOUND for an unknown session.
absl::Status Authorize(const sessions::Parts& parts, const Caller& caller,
                       const google::protobuf::Message& request);

// Takes what the caller may not read out of a reply that can cover many tables.
void Screen(const Caller& caller, const google::protobuf::Message& request,
            google::protobuf::Message& reply);

}  // namespace tollkeeper::access
