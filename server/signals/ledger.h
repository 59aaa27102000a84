// Reads and changes signals inside a caller's transaction. Names are already valid.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "server/core/readiness.h"
#include "server/store/transaction.h"

namespace tollkeeper::signals {

// The table's record, or a new one that holds only its name.
TableRecord TableOf(store::Snapshot& snapshot, std::string_view table);

// The record for exactly this context, or a new one.
SignalRecord RecordOf(store::Snapshot& snapshot, std::string_view table, const Context& context);

// Answers a caller's question, in which a contract may leave some keys ignored.
Readiness Ask(store::Snapshot& snapshot, std::string_view table, const Context& context,
              const v1::Requirement& requirement);

// Answers several, in two round trips.
std::vector<Readiness> Ask(store::Snapshot& snapshot,
                           const google::protobuf::RepeatedPtrField<v1::SignalKey>& keys,
                           const v1::Requirement& requirement);

// Raises signals together, and sets their revision and time. A signal that was raised before acts
// on its dependants, other than those raised with it.
void Raise(store::Transaction& transaction, std::span<v1::Signal> signals);

// Why a signal is taken down, and by whom.
struct Withdrawal {
  v1::Signal::Reason reason = v1::Signal::REASON_WITHDRAWN;
  std::string details;
  std::string actor;
  std::string session_id;
};

// Takes a signal down, if it stands, and acts on its dependants.
void Withdraw(store::Transaction& transaction, std::string_view table, const Context& context,
              const Withdrawal& withdrawal);

// Likewise for every context that includes `entries`, except those in `spared` and those that were
// raised no later than `since_revision`.
void WithdrawIncluding(store::Transaction& transaction, std::string_view table,
                       const Context& entries, std::span<const Context> spared,
                       const Withdrawal& withdrawal, int64_t since_revision = 0);

// Keeps count of the sessions that write a (table, context), so that "not ready" can say why. When
// one that is rolled back leaves, that becomes the reason.
void AddWriter(store::Transaction& transaction, const v1::Session& session);
void RemoveWriter(store::Transaction& transaction, const v1::Session& session);

}  // namespace tollkeeper::signals
