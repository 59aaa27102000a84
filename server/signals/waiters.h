// Parks any number of callers on one thread, until the store shows what they wait for.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "server/store/store.h"

namespace tollkeeper::signals {

// What a waiter listens for. It is a hash: a collision costs only a needless check.
using Topic = uint64_t;

// Every event of a (table, context); the end of any of a table's sessions; every revision.
Topic SignalTopic(std::string_view table, const Context& context);
Topic QueueTopic(std::string_view table);
inline constexpr Topic kLogTopic = 0;

// How long a call may be parked. Proxies cut one that is idle for a minute.
inline constexpr absl::Duration kLongestWait = absl::Seconds(50);

// Both methods run on the waiters' thread, and must not block.
class Waiter {
 public:
  struct Interest {
    std::vector<Topic> topics;
    // Check again after this long, even if nothing happens.
    absl::Duration recheck = absl::InfiniteDuration();
  };

  virtual ~Waiter() = default;

  // Says what to listen for, or nothing if the wait is over. When `last`, it is over regardless.
  virtual std::optional<Interest> Check(store::Snapshot& snapshot, bool last) = 0;

  // Called once. Ok means that the latest Check() ended the wait.
  virtual void Finish(absl::Status status) = 0;

  // The signals that it waits for, to show to operators.
  virtual std::vector<v1::SignalKey> Awaited() const { return {}; }
};

// Safe to share between threads. A waiter judges the stored state, and events only say when to look
// again. So a missed event can delay an answer, but never make it wrong.
class Waiters {
 public:
  using Ticket = uint64_t;

  explicit Waiters(store::Store& store);
  ~Waiters();

  Ticket Park(std::unique_ptr<Waiter> waiter, absl::Duration timeout);

  // Finishes a waiter with CANCELLED, unless it has finished.
  void Cancel(Ticket ticket);

  // Finishes every waiter, present and future, with SHUTTING_DOWN.
  void Drain();

  size_t size() const { return size_; }

  // Calls `visit` on the waiters' thread for each of them, and returns when that is done.
  void ForEach(absl::FunctionRef<void(const Waiter&)> visit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Parked {
    std::unique_ptr<Waiter> waiter;
    Clock::time_point deadline;
    Clock::time_point alarm;
    std::vector<Topic> topics;
  };

  // What other threads have asked for since the thread last looked.
  struct Inbox {
    std::vector<std::pair<Ticket, Parked>> arrived;
    std::vector<Ticket> cancelled;
    std::vector<Topic> changed;
    bool everything_changed = false;
    std::vector<absl::AnyInvocable<void()>> errands;
    bool filled = false;
  };

  template <typename Edit>
  void Post(Edit edit);
  void OnRevision(const LogEntry* entry);

  // These, and the members below them, belong to the thread.
  void Run(const std::stop_token& stop);
  void Take(Inbox inbox);
  void CheckSome();
  void Listen(Ticket ticket, std::vector<Topic> topics, absl::Duration recheck);
  void Forget(Ticket ticket, Parked& parked);
  void Finish(Ticket ticket, absl::Status status);

  store::Store& store_;
  std::atomic<size_t> size_ = 0;
  std::atomic<Ticket> last_ticket_ = 0;
  std::atomic<bool> draining_ = false;

  std::mutex mutex_;
  std::condition_variable_any posted_;
  Inbox inbox_;

  absl::btree_map<Ticket, Parked> parked_;
  absl::btree_set<std::pair<Topic, Ticket>> listeners_;
  absl::btree_set<std::pair<Clock::time_point, Ticket>> alarms_;
  // Those whom an event woke are checked before those who are new or out of time.
  absl::btree_set<Ticket> woken_;
  absl::btree_set<Ticket> due_;
  size_t most_parked_ = 0;

  std::jthread thread_;
};

}  // namespace tollkeeper::signals
