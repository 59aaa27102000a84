// Each Hide() takes the tables that the caller may not read out of one kind of reply.
#pragma once

#include "server/access/caller.h"
#include "tollkeeper/v1/contracts_service.pb.h"
#include "tollkeeper/v1/history_service.pb.h"
#include "tollkeeper/v1/sessions_service.pb.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace tollkeeper::access {

// A page may become short or empty. Its token then leads on to what the caller may read.
void Hide(const Caller& caller, const v1::ListSessionsRequest& request,
          v1::ListSessionsResponse& reply);
void Hide(const Caller& caller, const v1::ListSignalsRequest& request,
          v1::ListSignalsResponse& reply);
void Hide(const Caller& caller, const v1::ListContractsRequest& request,
          v1::ListContractsResponse& reply);
void Hide(const Caller& caller, const v1::ListDependenciesRequest& request,
          v1::ListDependenciesResponse& reply);

void Hide(const Caller& caller, const v1::ListPinsRequest& request, v1::ListPinsResponse& reply);
void Hide(const Caller& caller, const v1::WatchRequest& request, v1::WatchResponse& reply);

// A hidden table keeps its place in the walk, so that the root cause is never a wrong one.
void Hide(const Caller& caller, const v1::ExplainRequest& request, v1::ExplainResponse& reply);

}  // namespace tollkeeper::access
