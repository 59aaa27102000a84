#include "server/api/quota.h"

#include <algorithm>
#include <limits>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/core/error.h"

namespace tollkeeper::api {
namespace {

namespace keys = store::keys;

absl::StatusOr<int64_t> CountSessions(store::Snapshot& snapshot) {
  return std::ssize(snapshot.All(keys::Live()));
}

absl::StatusOr<int64_t> CountSealedBytes(store::Snapshot& snapshot) {
  std::vector<std::string> sealed;
  for (const LiveSession& live : snapshot.All(keys::Live())) {
    if (live.state() > v1::Session::STATE_OPEN) sealed.push_back(keys::Session(live.id()).bytes);
  }
  snapshot.Prefetch(sealed);
  int64_t bytes = 0;
  for (const std::string& key : sealed) {
    if (const auto record = snapshot.Get(store::Key<SessionRecord>{key})) {
      bytes += record->session().size_bytes();
    }
  }
  return bytes;
}

}  // namespace

absl::Status Overloaded(std::string_view key, int64_t limit) {
  return Error(v1::OVERLOADED, absl::StrCat("the daemon is at its limits.", key, " of ", limit),
               "try again in a second, or raise that setting");
}

absl::StatusOr<Limits> Limits::Read(settings::Settings& settings) {
  Limits limits;
  const settings::Section section = settings["limits"];
  ABSL_ASSIGN_OR_RETURN(limits.running_audits,
                        settings["audit"].Integer("concurrency", limits.running_audits));
  ABSL_ASSIGN_OR_RETURN(limits.queued_audits,
                        section.Integer("queued_audits", limits.queued_audits, /*min=*/0));
  ABSL_ASSIGN_OR_RETURN(limits.calls, section.Integer("calls", limits.calls));
  ABSL_ASSIGN_OR_RETURN(limits.streams, section.Integer("streams", limits.streams));
  ABSL_ASSIGN_OR_RETURN(limits.waiters, section.Integer("waiters", limits.waiters));
  ABSL_ASSIGN_OR_RETURN(limits.sessions, section.Integer("sessions", limits.sessions));
  ABSL_ASSIGN_OR_RETURN(limits.staged_bytes, section.Bytes("staged_bytes", limits.staged_bytes));
  ABSL_ASSIGN_OR_RETURN(limits.message_bytes, section.Bytes("message_bytes", limits.message_bytes));
  if (limits.message_bytes > std::numeric_limits<int>::max()) {
    return section.Invalid("message_bytes", "must be under 2GiB");
  }
  return limits;
}

absl::Status Quota::Share::Take(int64_t amount) {
  if (quota_->measure_) quota_->Refresh(/*urgent=*/!quota_->Fits(quota_->held_ + amount));
  for (int64_t held = quota_->held_; quota_->Fits(held + amount);) {
    if (!quota_->held_.compare_exchange_weak(held, held + amount)) continue;
    amount_ += amount;
    return absl::OkStatus();
  }
  if (amount_ + amount - quota_->spare_ <= quota_->limit_) {
    return Overloaded(quota_->key_, quota_->limit_);
  }
  return Error(v1::NO_SPACE, absl::StrCat("this alone is more than the daemon's limits.",
                                          quota_->key_, " of ", quota_->limit_));
}

void Quota::Share::Release() {
  if (amount_ != 0) quota_->held_ -= std::exchange(amount_, 0);
}

void Quota::Share::Settle(int64_t amount) {
  quota_->stored_ += amount;
  Release();
}

// Measuring scans the store. So one thread does it while the others go by the last figure, and for
// a tenth of the time at most.
void Quota::Refresh(bool urgent) {
  const std::unique_lock lock(measuring_, std::try_to_lock);
  if (!lock) return;
  const absl::Time start = absl::Now();
  const absl::Duration pause = std::min(measure_took_ * 10, absl::Seconds(5));
  if (start < measured_at_ + (urgent ? pause : std::max(pause, absl::Seconds(1)))) return;
  const int64_t before = stored_;
  // What is settled meanwhile may count twice until the next measure, but is never lost.
  if (const absl::StatusOr<int64_t> measured = measure_(); measured.ok()) {
    stored_ += *measured - before;
  }
  measured_at_ = absl::Now();
  measure_took_ = measured_at_ - start;
}

Quotas::Quotas(const Limits& limits, store::Store& store)
    : calls("calls", limits.calls),
      streams("streams", limits.streams),
      audits("queued_audits", limits.queued_audits, limits.running_audits),
      sessions("sessions", limits.sessions, 0, [&store] { return store.Read(CountSessions); }),
      staged_bytes("staged_bytes", limits.staged_bytes, 0,
                   [&store] { return store.Read(CountSealedBytes); }) {}

}  // namespace tollkeeper::api
