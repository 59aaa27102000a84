#include "server/signals/board.h"

#include "absl/status/status_macros.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/signals/ledger.h"
#include "server/store/page.h"
#include "server/store/request.h"

namespace tollkeeper::signals {
namespace {

namespace keys = store::keys;

absl::StatusOr<v1::Signal> RaiseByHand(store::Transaction& transaction,
                                       const v1::EmitSignalRequest& request,
                                       std::string_view actor) {
  TableRecord table = TableOf(transaction, request.table());
  if (table.contract_version() != 0) {
    return Error(v1::CONTRACT_VIOLATION,
                 absl::StrCat(table.name(), " has a contract, so only a publish raises its signal"),
                 "publish it through a session, or remove the contract");
  }
  // A live session has paths in its own spelling already.
  if (!table.named() && table.name() != request.table() &&
      transaction.All(keys::Live(request.table())).empty()) {
    table.set_name(request.table());
    transaction.Put(keys::Table(table.name()), table);
  }
  v1::Signal signal;
  signal.set_table(request.table());
  *signal.mutable_context() = request.context();
  signal.set_status(request.degraded() ? v1::Signal::STATUS_DEGRADED : v1::Signal::STATUS_READY);
  signal.set_origin(v1::Signal::ORIGIN_EMITTED);
  *signal.mutable_metadata() = request.metadata();
  signal.set_actor(actor);
  Raise(transaction, {&signal, 1});
  if (request.degraded()) return Ask(transaction, request.table(), request.context(), {}).signal;
  signal.set_ready(true);
  return signal;
}

// Marks the publish that the standing signal vouches for, so that no revert picks it unasked.
void NoteWithdrawn(store::Transaction& transaction, std::string_view table,
                   const Context& context) {
  const v1::Signal signal = RecordOf(transaction, table, context).signal();
  if (signal.session_id().empty()) return;
  store::Key<PublishRecord> key;
  PublishRecord found;
  transaction.Scan(store::keys::History(table), [&](const std::string& at, PublishRecord& publish) {
    if (publish.session_id() != signal.session_id()) return publish.revision() >= signal.revision();
    key.bytes = at;
    found = std::move(publish);
    return false;
  });
  found.set_withdrawn(true);
  if (!key.bytes.empty()) transaction.Put(key, found);
}

}  // namespace

absl::Status ValidateKey(std::string_view table, const Context& context) {
  ABSL_RETURN_IF_ERROR(ValidateTable(table));
  return ValidateContext(context);
}

absl::Status ValidateKeys(const google::protobuf::RepeatedPtrField<v1::SignalKey>& keys) {
  if (std::cmp_greater(keys.size(), limits::kKeysPerCall)) {
    return Error(v1::LIMIT_EXCEEDED, absl::StrCat("a call names at most ", limits::kKeysPerCall,
                                                  " tables, and this one has ", keys.size()));
  }
  for (const v1::SignalKey& key : keys) {
    ABSL_RETURN_IF_ERROR(ValidateKey(key.table(), key.context()));
  }
  return absl::OkStatus();
}

absl::Status ValidateMetadata(const Context& metadata) {
  size_t bytes = 0;
  for (const auto& [key, value] : metadata) bytes += key.size() + value.size();
  if (bytes <= limits::kMetadataBytes) return absl::OkStatus();
  return Error(v1::LIMIT_EXCEEDED,
               absl::StrCat("the metadata is larger than ", limits::kMetadataBytes, " bytes"));
}

absl::Status ValidateDetails(std::string_view details) {
  if (details.size() <= limits::kDetailsBytes) return absl::OkStatus();
  return Error(v1::LIMIT_EXCEEDED,
               absl::StrCat("the details are longer than ", limits::kDetailsBytes, " bytes"));
}

absl::StatusOr<v1::Signal> Get(store::Store& store, const v1::GetSignalRequest& request) {
  ABSL_RETURN_IF_ERROR(ValidateKey(request.table(), request.context()));
  return store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<v1::Signal> {
    return Ask(snapshot, request.table(), request.context(), request.requirement()).signal;
  });
}

absl::StatusOr<v1::BatchGetSignalsResponse> BatchGet(store::Store& store,
                                                     const v1::BatchGetSignalsRequest& request) {
  ABSL_RETURN_IF_ERROR(ValidateKeys(request.keys()));
  return store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<v1::BatchGetSignalsResponse> {
    v1::BatchGetSignalsResponse response;
    for (Readiness& answer : Ask(snapshot, request.keys(), request.requirement())) {
      *response.add_signals() = std::move(answer.signal);
    }
    response.set_revision(snapshot.head().newest().revision());
    return response;
  });
}

absl::StatusOr<v1::ListSignalsResponse> List(store::Store& store,
                                             const v1::ListSignalsRequest& request) {
  if (!request.table().empty()) {
    ABSL_RETURN_IF_ERROR(ValidateTable(request.table()));
  }
  const auto range = request.table().empty() ? keys::SignalsByPrefix(request.table_prefix())
                                             : keys::Signals(request.table());
  v1::ListSignalsResponse response;
  ABSL_RETURN_IF_ERROR(store.Read([&](store::Snapshot& snapshot) {
    return store::FillPage(snapshot, range, request, response, [&](SignalRecord& record) {
      if (!Includes(record.context(), request.context())) return false;
      *response.add_signals() = Judge(std::move(record), {}).signal;
      return true;
    });
  }));
  return response;
}

void Emit(store::Store& store, const v1::EmitSignalRequest& request, std::string_view actor,
          v1::Signal& reply, absl::AnyInvocable<void(absl::Status)> done) {
  absl::Status valid = ValidateKey(request.table(), request.context());
  valid.Update(ValidateMetadata(request.metadata()));
  if (!valid.ok()) return done(valid);

  store::Request once(actor, request.request_id(), request);
  std::vector<std::string> prefetch = {keys::Table(request.table()).bytes,
                                       keys::Signal(request.table(), request.context()).bytes};
  if (once.has_id()) prefetch.push_back(once.key().bytes);
  auto apply = [&request, &reply, once = std::move(once),
                actor = std::string(actor)](store::Transaction& transaction) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(reply, once.Once(transaction, [&](store::Transaction& /*same*/) {
      return RaiseByHand(transaction, request, actor);
    }));
    return absl::OkStatus();
  };
  store.Submit({std::move(apply), std::move(done), std::move(prefetch)});
}

absl::StatusOr<v1::Signal> Withdraw(store::Store& store, const v1::WithdrawSignalRequest& request,
                                    std::string_view actor) {
  ABSL_RETURN_IF_ERROR(ValidateKey(request.table(), request.context()));
  ABSL_RETURN_IF_ERROR(ValidateDetails(request.details()));
  const Withdrawal withdrawal{
      .details = absl::StrCat("it was withdrawn", actor.empty() ? "" : " by ", actor,
                              request.details().empty() ? "" : ": ", request.details()),
      .actor = std::string(actor)};
  return store::Request(actor, request.request_id(), request)
      .Once(store, [&](store::Transaction& transaction) -> absl::StatusOr<v1::Signal> {
        const Context context = Project(TableOf(transaction, request.table()), request.context());
        NoteWithdrawn(transaction, request.table(), context);
        Withdraw(transaction, request.table(), context, withdrawal);
        return Ask(transaction, request.table(), context, {}).signal;
      });
}

}  // namespace tollkeeper::signals
