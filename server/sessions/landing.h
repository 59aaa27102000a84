// The store's side of a publish. A single session is a group of one.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/sessions/parts.h"

namespace tollkeeper::sessions {

using Group = std::vector<SessionRecord>;

absl::StatusOr<Group> LoadGroup(store::Snapshot& snapshot, std::span<const std::string> ids);

// Ok if the group may publish now, or has. CONFLICT and INPUT_CHANGED mean that it never may.
absl::Status Admit(const Parts& parts, store::Snapshot& snapshot, const Group& group);

// Marks the sessions as published, and raises their signals in the same revision.
void Land(const Parts& parts, store::Transaction& transaction, Group& group);

// For a publish whose outcome will never be known: takes down the signals that it may have voided.
void WithdrawUnsure(store::Transaction& transaction, const Group& group);

// Rolls back those that are live. `why` is what publishing them fails with from then on.
void Refuse(store::Transaction& transaction, Group& group, const absl::Status& why,
            std::string_view actor);

}  // namespace tollkeeper::sessions
