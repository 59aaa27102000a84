// The work that no caller asks for: leases, recovery, the heartbeat, retention and the sweep.
// Every replica runs one, and they need no agreement about who does what.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "server/base/thread_pool.h"
#include "server/sessions/parts.h"
#include "tollkeeper/v1/backends_service.pb.h"

namespace tollkeeper::sessions {

absl::StatusOr<v1::SweepResponse> Sweep(const Parts& parts, const v1::SweepRequest& request);

class Janitor {
 public:
  // Gives abandoned publishes a few seconds to be finished before it returns. `predecessor` names a
  // daemon that is known to be dead, so that its work need not wait for its heartbeat to lapse.
  static absl::StatusOr<std::unique_ptr<Janitor>> Start(const Parts& parts,
                                                        std::string_view predecessor);

  ~Janitor();

 private:
  explicit Janitor(const Parts& parts) : parts_(parts) {}

  absl::Status Beat(std::string_view dead = {});
  void Tend();
  void KeepUp(const std::string& session_id);
  void Compact();
  // Runs a task off the janitor's threads, unless the one of that name is still running or failed
  // a moment ago. A slow backend thus delays only its own sessions.
  void Launch(const std::string& name, absl::AnyInvocable<absl::Status()> task);

  const Parts& parts_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::set<std::string> running_;
  std::map<std::string, absl::Time> resting_until_;
  ThreadPool pool_{32};
  std::vector<std::jthread> threads_;
};

}  // namespace tollkeeper::sessions
