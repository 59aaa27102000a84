// The limits that keep a flood from taking the daemon down. docs/access.md lists them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/settings/settings.h"
#include "server/store/store.h"

namespace tollkeeper::api {

// OVERLOADED, naming the key in [limits].
absl::Status Overloaded(std::string_view key, int64_t limit);

struct Limits {
  static absl::StatusOr<Limits> Read(settings::Settings& settings);

  int64_t running_audits = 2;
  int64_t queued_audits = 256;
  int64_t calls = 10'000;
  int64_t streams = 10'000;
  int64_t waiters = 200'000;
  int64_t sessions = 10'000;
  int64_t staged_bytes = int64_t{1} << 40;
  // The largest request is a script for lineage.
  int64_t message_bytes = 33 << 20;
};

// An amount that calls take shares of. Safe to share between threads.
class Quota {
 public:
  // Given back when it is destroyed. Not thread-safe.
  class Share {
   public:
    explicit Share(Quota& quota) : quota_(&quota) {}
    Share(Share&& other) noexcept
        : quota_(other.quota_), amount_(std::exchange(other.amount_, 0)) {}
    ~Share() { Release(); }

    // Fails at once if there is no room.
    absl::Status Take(int64_t amount = 1);
    void Release();
    // Releases it, because the store now records `amount` in its place.
    void Settle(int64_t amount);

   private:
    Quota* quota_;
    int64_t amount_ = 0;
  };

  // `measure` says how much the store records, for all replicas. With one, Take() may block.
  Quota(std::string_view key, int64_t limit, int64_t spare = 0,
        std::function<absl::StatusOr<int64_t>()> measure = nullptr)
      : key_(key), limit_(limit), spare_(spare), measure_(std::move(measure)) {}

 private:
  bool Fits(int64_t held) const { return stored_ + held - spare_ <= limit_; }
  void Refresh(bool urgent);

  const std::string key_;
  const int64_t limit_;
  // Allowed beyond the limit.
  const int64_t spare_;
  std::atomic<int64_t> held_ = 0;
  std::atomic<int64_t> stored_ = 0;

  const std::function<absl::StatusOr<int64_t>()> measure_;
  std::mutex measuring_;
  absl::Time measured_at_ = absl::InfinitePast();
  absl::Duration measure_took_;
};

struct Quotas {
  Quotas(const Limits& limits, store::Store& store);

  Quota calls;
  Quota streams;
  Quota audits;
  Quota sessions;
  Quota staged_bytes;
};

}  // namespace tollkeeper::api
