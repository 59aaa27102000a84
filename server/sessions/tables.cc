#include "server/sessions/tables.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "server/core/error.h"
#include "server/core/time.h"
#include "server/sessions/history.h"
#include "server/sessions/records.h"
#include "server/sessions/terms.h"
#include "server/signals/ledger.h"
#include "server/store/request.h"

namespace tollkeeper::sessions {
namespace {

namespace keys = store::keys;
using store::Transaction;

// The table's record, provided that nobody is writing it.
absl::StatusOr<TableRecord> LoadIdle(store::Snapshot& snapshot, std::string_view name) {
  std::optional<TableRecord> table = snapshot.Get(keys::Table(name));
  if (!table) return Error(v1::NOT_FOUND, absl::StrCat("there is no table ", Quoted(name)));
  const std::vector<LiveSession> live = snapshot.All(keys::Live(name));
  if (live.empty()) return *std::move(table);
  return Error(v1::WRONG_STATE,
               absl::StrCat("session ", live.front().id(), " of ", table->name(), " has not ended"),
               "let the table's sessions finish, or roll them back");
}

// Returns how many signals stood.
int64_t WithdrawAll(Transaction& transaction, const std::string& table, std::string_view details,
                    std::string_view actor) {
  const int64_t standing =
      std::ranges::count_if(transaction.All(keys::Signals(table)), &SignalRecord::has_signal);
  signals::WithdrawIncluding(transaction, table, {}, {},
                             {.details = std::string(details), .actor = std::string(actor)});
  return standing;
}

void AnnounceChange(Transaction& transaction, std::string_view table, std::string_view details,
                    std::string_view actor) {
  v1::Event event;
  event.set_kind(v1::Event::KIND_TABLE_CHANGED);
  event.set_table(table);
  event.set_details(details);
  event.set_actor(actor);
  transaction.Append(std::move(event));
}

template <typename Record>
void DeleteAll(Transaction& transaction, const store::Range<Record>& range) {
  transaction.Scan(range, [&](const std::string& key, Record& /*record*/) {
    transaction.Delete(store::Key<Record>{key});
    return true;
  });
}

// A retried job must publish afresh, and not be handed a session whose signal is gone.
void ForgetRuns(Transaction& transaction, std::string_view table) {
  DeleteAll(transaction, store::Range<SessionLink>{keys::Under("run", table)});
}

absl::StatusOr<v1::MoveTableResponse> Move(Transaction& transaction,
                                           const v1::MoveTableRequest& request,
                                           std::string_view actor) {
  ABSL_ASSIGN_OR_RETURN(TableRecord table, LoadIdle(transaction, request.table()));
  v1::MoveTableResponse response;
  response.set_table(table.name());
  response.set_backend(request.backend());
  response.set_previous_backend(table.backend());
  if (table.backend() == request.backend()) return response;

  std::string details = "it was moved to the backend " + request.backend();
  if (!request.keep_signals()) {
    response.set_withdrawn(WithdrawAll(transaction, table.name(), details, actor));
    ForgetRuns(transaction, table.name());
  }
  if (v1::Contract contract = ContractOf(transaction, table.name());
      !contract.backend().empty() && contract.backend() != request.backend()) {
    table.set_last_contract_version(table.last_contract_version() + 1);
    table.set_contract_version(table.last_contract_version());
    contract.set_backend(request.backend());
    contract.set_version(table.contract_version());
    *contract.mutable_apply_time() = ToProto(transaction.now());
    contract.set_applied_by(actor);
    transaction.Put(keys::Contract(table.name(), contract.version()), contract);
    absl::StrAppend(&details, ", and its contract is now version ", contract.version());
  }
  table.set_backend(request.backend());
  transaction.Put(keys::Table(table.name()), table);
  AnnounceChange(transaction, table.name(), details, actor);
  return response;
}

absl::StatusOr<v1::RetireTableResponse> Retire(Transaction& transaction, std::string_view name,
                                               std::string_view actor) {
  ABSL_ASSIGN_OR_RETURN(const TableRecord table, LoadIdle(transaction, name));
  if (!table.downstream().empty()) {
    return Error(v1::WRONG_STATE, absl::StrCat("other tables depend on ", table.name()),
                 "`tollkeeper deps list` shows them; remove those dependencies first");
  }
  constexpr std::string_view kDetails = "it was retired";
  v1::RetireTableResponse response;
  response.set_table(table.name());
  response.set_withdrawn(WithdrawAll(transaction, table.name(), kDetails, actor));

  for (const v1::Dependency& dependency : table.upstream()) {
    TableRecord upstream = signals::TableOf(transaction, dependency.upstream());
    google::protobuf::erase_if(*upstream.mutable_downstream(), [&](const v1::Dependency& edge) {
      return absl::EqualsIgnoreCase(edge.downstream(), name);
    });
    transaction.Put(keys::Table(upstream.name()), upstream);
  }
  DeleteAll(transaction, keys::Signals(name));
  for (PublishRecord& publish : transaction.All(keys::History(name))) {
    Release(transaction, *publish.mutable_version());
  }
  DeleteAll(transaction, keys::History(name));
  DeleteAll(transaction, keys::Targets(name));
  ForgetRuns(transaction, name);
  if (table.last_contract_version() == 0) {
    transaction.Delete(keys::Table(name));
  } else {
    // Earlier contracts stay readable, so their numbers must not be given out again.
    TableRecord remnant;
    remnant.set_name(table.name());
    remnant.set_last_contract_version(table.last_contract_version());
    transaction.Put(keys::Table(name), remnant);
  }
  AnnounceChange(transaction, table.name(), kDetails, actor);
  return response;
}

}  // namespace

absl::StatusOr<v1::MoveTableResponse> MoveTable(const Parts& parts,
                                                const v1::MoveTableRequest& request,
                                                std::string_view actor) {
  ABSL_RETURN_IF_ERROR(ValidateTable(request.table()));
  ABSL_RETURN_IF_ERROR(CheckBackend(parts, TableRecord(), request.backend()));
  return store::Request(actor, request.request_id(), request)
      .Once(parts.store,
            [&](Transaction& transaction) { return Move(transaction, request, actor); });
}

absl::StatusOr<v1::RetireTableResponse> RetireTable(store::Store& store,
                                                    const v1::RetireTableRequest& request,
                                                    std::string_view actor) {
  ABSL_RETURN_IF_ERROR(ValidateTable(request.table()));
  return store::Request(actor, request.request_id(), request)
      .Once(store,
            [&](Transaction& transaction) { return Retire(transaction, request.table(), actor); });
}

}  // namespace tollkeeper::sessions
