// The calls that ask about signals, and that raise or withdraw them by hand. Their contracts are in
// signals_service.proto.
#pragma once

#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "server/core/names.h"
#include "server/store/store.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace tollkeeper::signals {

absl::Status ValidateKey(std::string_view table, const Context& context);
absl::Status ValidateKeys(const google::protobuf::RepeatedPtrField<v1::SignalKey>& keys);
absl::Status ValidateMetadata(const Context& metadata);
// A caller's own sentence.
absl::Status ValidateDetails(std::string_view details);

absl::StatusOr<v1::Signal> Get(store::Store& store, const v1::GetSignalRequest& request);

absl::StatusOr<v1::BatchGetSignalsResponse> BatchGet(store::Store& store,
                                                     const v1::BatchGetSignalsRequest& request);

absl::StatusOr<v1::ListSignalsResponse> List(store::Store& store,
                                             const v1::ListSignalsRequest& request);

// Returns at once, so that many callers can share a commit. `request` and `reply` must last until
// `done` is called.
void Emit(store::Store& store, const v1::EmitSignalRequest& request, std::string_view actor,
          v1::Signal& reply, absl::AnyInvocable<void(absl::Status)> done);

absl::StatusOr<v1::Signal> Withdraw(store::Store& store, const v1::WithdrawSignalRequest& request,
                                    std::string_view actor);

}  // namespace tollkeeper::signals
