// Storing contracts, and holding sessions to them. The contracts of the calls are in
// contracts_service.proto.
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

// CONTRACT_VIOLATION unless the session has the contract's format and context keys.
absl::Status Fits(const v1::Contract& contract, const v1::Session& session,
                  bool context_may_follow);

// How to read a table. Under a stored contract, `asked` must be empty or the contract's own.
absl::StatusOr<v1::ReadOptions> ReadOptionsUnder(const v1::Contract& contract,
                                                 const v1::ReadOptions& asked);

// Whether the backend exists, and the table does not belong to another.
absl::Status CheckBackend(const Parts& parts, const TableRecord& table, std::string_view backend);

}  // namespace tollkeeper::sessions
