// The calls on pins. The store lists a pin only once its storage holds it.
#pragma once

#include "server/sessions/parts.h"
#include "tollkeeper/v1/history_service.pb.h"

namespace tollkeeper::history {

absl::StatusOr<v1::Pin> CreatePin(const sessions::Parts& parts, const v1::CreatePinRequest& request,
                                  std::string_view actor);

absl::StatusOr<v1::CheckPinResponse> CheckPin(const sessions::Parts& parts, const v1::Pin& pin);

absl::StatusOr<v1::ListPinsResponse> ListPins(store::Store& store,
                                              const v1::ListPinsRequest& request);

absl::StatusOr<v1::Pin> DeletePin(const sessions::Parts& parts, const v1::DeletePinRequest& request,
                                  std::string_view actor);

// INVALID_ARGUMENT unless a pin from a lockfile has what its kind needs.
absl::Status Validate(const v1::Pin& pin);

// Ok if the version of a pin that is no copy can still be read, and else NOT_FOUND.
absl::Status CheckTravel(const sessions::Parts& parts, const v1::Pin& pin);

}  // namespace tollkeeper::history
