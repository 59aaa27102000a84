// The daemon's durable state.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "server/base/observer.h"
#include "server/store/transaction.h"

namespace tollkeeper::store {

// A write that its caller does not wait for.
struct Change {
  // Runs once, on the store's thread. An error discards what it wrote.
  absl::AnyInvocable<absl::Status(Transaction&)> apply;
  // Runs once the change is durable, or has failed. It must not block.
  absl::AnyInvocable<void(absl::Status)> done;
  // Keys that `apply` will read.
  std::vector<std::string> prefetch;
};

// Safe to share between threads. Changes run one at a time across all replicas, and those that
// arrive together are committed together.
//
// Trouble with the database is STORE_UNAVAILABLE or NO_SPACE. A change that failed so may still
// have landed, so never clean up after one.
class Store {
 public:
  // `url` is a postgresql:// URL, or a SQLite file as a path or as sqlite:///PATH.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& url,
                                                     const std::string& password,
                                                     Observer& observer);

  // Commits what was submitted first.
  ~Store();

  // Each returns what `function` does: an absl::Status, or an absl::StatusOr.
  template <typename Function>
  auto Read(Function function) {
    return Run<Snapshot>(&Store::ReadWith, function);
  }
  template <typename Function>
  auto Write(Function function) {
    return Run<Transaction>(&Store::WriteWith, function);
  }

  void Submit(Change change);

  // Tells `listener` of every revision from now on, in order and whoever wrote it; or gives it null
  // where some were missed. It must not block or use the store. Null stops the calls.
  void Subscribe(std::function<void(const LogEntry*)> listener);

  // Whether other daemons may be using the database, and reads wait for a network.
  bool shared() const { return driver_->shared(); }

 private:
  Store(std::unique_ptr<Driver> driver, Observer& observer)
      : driver_(std::move(driver)), observer_(observer) {}

  template <typename View, typename Function>
  auto Run(absl::Status (Store::*with)(absl::FunctionRef<absl::Status(View&)>),
           Function& function) {
    using Result = std::invoke_result_t<Function, View&>;
    if constexpr (std::is_same_v<Result, absl::Status>) {
      return (this->*with)(function);
    } else {
      Result result;
      const absl::Status status = (this->*with)([&](View& view) {
        result = function(view);
        return result.status();
      });
      if (!status.ok()) result = status;
      return result;
    }
  }

  absl::Status ReadWith(absl::FunctionRef<absl::Status(Snapshot&)> function);
  absl::Status WriteWith(absl::FunctionRef<absl::Status(Transaction&)> function);

  void CommitLoop(const std::stop_token& stop);
  absl::Status Commit(std::vector<Change>& batch, std::vector<absl::Status>& results);

  // Tells the listener of the entries that follow what it has heard, and says if that was all.
  bool Announce(const std::vector<LogEntry>& entries);
  // Reads and announces what other daemons wrote.
  void CatchUp();

  const std::unique_ptr<Driver> driver_;
  Observer& observer_;

  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;

  std::mutex queue_mutex_;
  std::condition_variable_any queue_filled_;
  std::deque<Change> queue_;

  // The commit thread's own.
  std::unique_ptr<Connection> writer_;
  std::string epoch_;
  bool maybe_unannounced_ = false;

  std::mutex listener_mutex_;
  std::function<void(const LogEntry*)> listener_;
  v1::Cursor announced_;

  std::jthread commit_thread_;
  std::jthread listen_thread_;
};

}  // namespace tollkeeper::store
