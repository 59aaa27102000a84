#include "server/sessions/claims.h"

#include <algorithm>

#include "server/base/crypto.h"
#include "server/core/time.h"

namespace tollkeeper::sessions {

Claims::Hold Claims::Take(std::string_view session_id) {
  auto claim = std::make_unique<Claim>();
  claim->set_daemon(daemon_);
  claim->set_token(RandomId());
  const std::scoped_lock lock(mutex_);
  const auto entry = holds_.emplace(session_id, claim->token());
  return {claim.release(), [this, entry](const Claim* released) {
            delete released;
            const std::scoped_lock lock(mutex_);
            holds_.erase(entry);
          }};
}

bool Claims::Holding(std::string_view session_id) const {
  const std::scoped_lock lock(mutex_);
  return holds_.contains(session_id);
}

bool Claims::Held(store::Snapshot& snapshot, std::string_view session_id,
                  const Claim& claim) const {
  if (claim.daemon() == daemon_) {
    const std::scoped_lock lock(mutex_);
    const auto [first, last] = holds_.equal_range(session_id);
    return std::any_of(first, last, [&](const auto& hold) { return hold.second == claim.token(); });
  }
  if (!shared_ || claim.daemon().empty()) return false;
  const std::optional<DaemonRecord> other = snapshot.Get(store::keys::Daemons() / claim.daemon());
  return other && FromProto(other->expire_time()) > snapshot.now();
}

}  // namespace tollkeeper::sessions
