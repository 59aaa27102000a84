// Storing and drafting contracts. contracts_service.proto describes each call.
#pragma once

#include "server/sessions/parts.h"
#include "tollkeeper/v1/contracts_service.pb.h"

namespace tollkeeper::sessions {

absl::StatusOr<v1::ApplyContractsResponse> ApplyContracts(const Parts& parts,
                                                          const v1::ApplyContractsRequest& request,
                                                          std::string_view actor);

absl::StatusOr<v1::Contract> RemoveContract(store::Store& store,
                                            const v1::RemoveContractRequest& request,
                                            std::string_view actor);

absl::StatusOr<v1::Contract> GetContract(store::Store& store,
                                         const v1::GetContractRequest& request);

absl::StatusOr<v1::ListContractsResponse> ListContracts(store::Store& store,
                                                        const v1::ListContractsRequest& request);

absl::StatusOr<v1::DraftContractResponse> DraftContract(const Parts& parts,
                                                        const v1::DraftContractRequest& request);

}  // namespace tollkeeper::sessions
