// Holding a session to its table's contract and backend.
#pragma once

#include "server/sessions/parts.h"
#include "tollkeeper/v1/contract.pb.h"

namespace tollkeeper::sessions {

// CONTRACT_VIOLATION unless the session has the contract's format and context keys.
absl::Status Fits(const v1::Contract& contract, const v1::Session& session,
                  bool context_may_follow);

// How to read a table. Under a stored contract, `asked` must be empty or the contract's own.
absl::StatusOr<v1::ReadOptions> ReadOptionsUnder(const v1::Contract& contract,
                                                 const v1::ReadOptions& asked);

// Whether the backend exists, and the table does not belong to another.
absl::Status CheckBackend(const Parts& parts, const TableRecord& table, std::string_view backend);

}  // namespace tollkeeper::sessions
