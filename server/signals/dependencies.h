// The graph of tables that are made from other tables. The contracts of these calls are in
// signals_service.proto; ledger.h is what acts on the graph.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "server/store/store.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace tollkeeper::signals {

absl::StatusOr<v1::Dependencies> AddDependencies(store::Store& store,
                                                 const v1::AddDependenciesRequest& request,
                                                 std::string_view actor);

absl::StatusOr<v1::Dependencies> RemoveDependency(store::Store& store,
                                                  const v1::RemoveDependencyRequest& request,
                                                  std::string_view actor);

absl::StatusOr<v1::ListDependenciesResponse> ListDependencies(
    store::Store& store, const v1::ListDependenciesRequest& request);

absl::StatusOr<v1::ExplainResponse> Explain(store::Store& store, const v1::ExplainRequest& request);

}  // namespace tollkeeper::signals
