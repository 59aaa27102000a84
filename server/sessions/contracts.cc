#include "server/sessions/contracts.h"

#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "server/contracts/draft.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/sessions/production.h"
#include "server/sessions/records.h"
#include "server/sessions/terms.h"
#include "server/signals/ledger.h"
#include "server/store/page.h"
#include "server/store/request.h"

namespace tollkeeper::sessions {
namespace {

namespace keys = store::keys;
using store::Transaction;
using v1::Contract;

absl::Status Validate(const Contract& contract, bool acknowledged) {
  ABSL_RETURN_IF_ERROR(ValidateTable(contract.table()));
  const auto invalid = [&](std::string_view why, std::string_view hint = {}) {
    return Error(v1::INVALID_CONTRACT,
                 absl::StrCat("the contract of ", contract.table(), ": ", why), hint);
  };
  if (std::cmp_greater(contract.checks_size(), limits::kChecksPerAudit)) {
    return invalid(absl::StrCat("it has more than ", limits::kChecksPerAudit, " checks"));
  }
  if (!v1::Format_IsValid(contract.format())) return invalid("its format is unknown");
  Context context;
  for (const std::string& key : contract.context_keys().keys()) {
    if (!context.try_emplace(key).second) return invalid("a context key is repeated");
  }
  absl::Status status = ValidateContext(context);
  status.Update(audit::Validate(contract.read_options()));
  for (const v1::Check& check : contract.checks()) status.Update(audit::Validate(check));
  if (!status.ok()) return invalid(status.message());
  if (contract.unsupported().empty() || acknowledged) return absl::OkStatus();
  const std::string rules =
      absl::StrJoin(contract.unsupported(), "; ", [](std::string* out, const auto& rule) {
        absl::StrAppend(out, rule.name(), " (", rule.reason(), ")");
      });
  return invalid("these rules cannot run: " + Shortened(rules, 2000),
                 "mend them, or acknowledge that they are left out (--acknowledge)");
}

// Without the fields that the daemon sets.
Contract Terms(Contract contract) {
  contract.clear_version();
  contract.clear_apply_time();
  contract.clear_applied_by();
  return contract;
}

void PutInForce(Transaction& transaction, TableRecord& table, const Contract& contract,
                std::string_view actor) {
  table.set_contract_version(contract.version());
  table.clear_context_keys();
  if (contract.has_context_keys()) *table.mutable_context_keys() = contract.context_keys();
  transaction.Put(keys::Table(table.name()), table);

  v1::Event event;
  event.set_kind(v1::Event::KIND_CONTRACT_CHANGED);
  event.set_table(table.name());
  event.set_details(contract.version() == 0
                        ? "its contract was removed"
                        : absl::StrCat("its contract is now version ", contract.version()));
  event.set_actor(actor);
  transaction.Append(std::move(event));
}

absl::StatusOr<Contract> Apply(const Parts& parts, Transaction& transaction, Contract contract,
                               std::string_view actor) {
  TableRecord table = signals::TableOf(transaction, contract.table());
  if (!contract.backend().empty()) {
    ABSL_RETURN_IF_ERROR(CheckBackend(parts, table, contract.backend()));
  }
  const Contract current = ContractOf(transaction, contract.table());
  if (store::Fingerprint(Terms(current)) == store::Fingerprint(contract)) return current;
  table.set_last_contract_version(table.last_contract_version() + 1);
  contract.set_version(table.last_contract_version());
  *contract.mutable_apply_time() = ToProto(transaction.now());
  contract.set_applied_by(actor);
  transaction.Put(keys::Contract(contract.table(), contract.version()), contract);
  PutInForce(transaction, table, contract, actor);
  return contract;
}

absl::StatusOr<Contract> Find(store::Snapshot& snapshot, std::string_view table, int64_t version) {
  ABSL_RETURN_IF_ERROR(ValidateTable(table));
  Contract contract = version == 0
                          ? ContractOf(snapshot, table)
                          : snapshot.Get(keys::Contract(table, version)).value_or(Contract());
  if (contract.version() != 0) return contract;
  return Error(v1::NOT_FOUND, absl::StrCat(table, " has no contract",
                                           version == 0 ? "" : absl::StrCat(" version ", version)));
}

}  // namespace

absl::StatusOr<v1::ApplyContractsResponse> ApplyContracts(const Parts& parts,
                                                          const v1::ApplyContractsRequest& request,
                                                          std::string_view actor) {
  std::set<std::string> tables;
  for (const Contract& contract : request.contracts()) {
    ABSL_RETURN_IF_ERROR(Validate(contract, request.acknowledge_unsupported()));
    if (!tables.insert(TableKey(contract.table())).second) {
      return Error(v1::INVALID_CONTRACT, absl::StrCat(contract.table(), " has two contracts"));
    }
  }
  if (tables.empty()) return Error(v1::INVALID_CONTRACT, "there is no contract to apply");
  return store::Request(actor, request.request_id(), request)
      .Once(parts.store,
            [&](Transaction& transaction) -> absl::StatusOr<v1::ApplyContractsResponse> {
              v1::ApplyContractsResponse response;
              for (const Contract& contract : request.contracts()) {
                ABSL_ASSIGN_OR_RETURN(*response.add_contracts(),
                                      Apply(parts, transaction, Terms(contract), actor));
              }
              return response;
            });
}

absl::StatusOr<Contract> RemoveContract(store::Store& store,
                                        const v1::RemoveContractRequest& request,
                                        std::string_view actor) {
  return store::Request(actor, request.request_id(), request)
      .Once(store, [&](Transaction& transaction) -> absl::StatusOr<Contract> {
        ABSL_ASSIGN_OR_RETURN(Contract contract, Find(transaction, request.table(), 0));
        TableRecord table = signals::TableOf(transaction, request.table());
        PutInForce(transaction, table, Contract(), actor);
        return contract;
      });
}

absl::StatusOr<Contract> GetContract(store::Store& store, const v1::GetContractRequest& request) {
  return store.Read([&](store::Snapshot& snapshot) {
    return Find(snapshot, request.table(), request.version());
  });
}

absl::StatusOr<v1::ListContractsResponse> ListContracts(store::Store& store,
                                                        const v1::ListContractsRequest& request) {
  v1::ListContractsResponse response;
  ABSL_RETURN_IF_ERROR(store.Read([&](store::Snapshot& snapshot) {
    return store::FillPage(snapshot, keys::Tables(request.table_prefix()), request, response,
                           [&](const TableRecord& table) {
                             if (table.contract_version() == 0) return false;
                             *response.add_contracts() = ContractOf(snapshot, table.name());
                             return true;
                           });
  }));
  return response;
}

absl::StatusOr<v1::DraftContractResponse> DraftContract(const Parts& parts,
                                                        const v1::DraftContractRequest& request) {
  const Claims::Hold hold = parts.claims.Take(request.session_id());
  ABSL_ASSIGN_OR_RETURN(const SessionRecord record,
                        Load(parts.store, request.session_id(), Step::kRead));
  const v1::Session& session = record.session();
  const std::string& table = request.table().empty() ? session.table() : request.table();
  ABSL_RETURN_IF_ERROR(ValidateTable(table));
  ABSL_RETURN_IF_ERROR(audit::Validate(request.read_options()));
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, parts.backends.Find(session.backend()));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, backend->Locate(record.version()));

  audit::Job job{.source = source.get(), .table = session.table(), .now = absl::Now()};
  job.read_options = request.read_options();
  job.deadline = job.now + parts.options.audit_timeout;
  OfferProduction(parts, session, job);
  v1::DraftContractResponse response;
  ABSL_ASSIGN_OR_RETURN(*response.mutable_manifest(),
                        contracts::Draft(parts.auditor, std::move(job), table));
  return response;
}

}  // namespace tollkeeper::sessions
