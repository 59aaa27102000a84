// What holds a pin in its storage: a root in the archive, or a tag. The store lists the pins, and
// has the last word on which are held.
#pragma once

#include "absl/functional/function_ref.h"
#include "server/history/data.h"
#include "server/store/keys.h"

namespace tollkeeper::history {

store::Key<v1::Pin> KeyOf(std::string_view table, std::string_view pin_id);

std::string TagOf(const v1::Pin& pin);

// For a copy, it adds what the archive lacks, and checks every hash.
absl::Status Hold(const sessions::Parts& parts, Data& data);

absl::Status LetGo(const sessions::Parts& parts, const v1::Pin& pin);

absl::StatusOr<bool> IsHeld(const sessions::Parts& parts, const v1::Pin& pin);

// Holds the pin or lets it go, until the storage agrees with the store. The two cannot change as
// one, so whoever changes either calls this afterwards.
absl::Status Settle(const sessions::Parts& parts, Data& data);

// Runs `change`, and sees that the pin is settled even if `change` fails or the daemon dies.
absl::Status ChangeAndSettle(const sessions::Parts& parts, Data& data,
                             absl::FunctionRef<absl::Status()> change);

// Settles the pins whose change began more than `age` ago and has not ended.
absl::Status SettleAbandoned(const sessions::Parts& parts, absl::Duration age);

}  // namespace tollkeeper::history
