#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"

namespace tollkeeper {

// Runs tasks in the order given, on threads that it starts as they are needed. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(size_t max_threads) : max_threads_(max_threads) {}

  // Runs what is still queued first.
  ~ThreadPool();

  void Run(absl::AnyInvocable<void()> task);

  // The tasks that wait for a thread.
  size_t queued() const;

 private:
  void Work();

  const size_t max_threads_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<absl::AnyInvocable<void()>> tasks_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace tollkeeper
