// Who is at work on which session: this daemon by what it holds, and the others by their heartbeat.
//
// A claim is not mutual exclusion, since a daemon that was taken for dead may wake up. It only says
// when another may step in. Fencing, and a check of the token at each commit, keep that safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "server/store/store.h"

namespace tollkeeper::sessions {

// Safe to share between threads.
class Claims {
 public:
  // While it lives, the session's lease is kept up, and the claim counts as held.
  using Hold = std::shared_ptr<const Claim>;

  // `shared` says whether other daemons may be using the store.
  Claims(std::string daemon, bool shared) : daemon_(std::move(daemon)), shared_(shared) {}

  Hold Take(std::string_view session_id);

  // Whether this daemon has any hold on the session.
  bool Holding(std::string_view session_id) const;

  // Whether the daemon that made `claim` is still at work on it.
  bool Held(store::Snapshot& snapshot, std::string_view session_id, const Claim& claim) const;

  const std::string& daemon() const { return daemon_; }

 private:
  const std::string daemon_;
  const bool shared_;
  mutable std::mutex mutex_;
  // Tokens by session.
  std::multimap<std::string, std::string, std::less<>> holds_;
};

}  // namespace tollkeeper::sessions
