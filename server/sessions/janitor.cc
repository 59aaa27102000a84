#include "server/sessions/janitor.h"

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/time/clock.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/sessions/publish.h"
#include "server/sessions/records.h"
#include "server/store/log.h"

namespace tollkeeper::sessions {
namespace {

namespace keys = store::keys;

constexpr absl::Duration kTendInterval = absl::Milliseconds(250);
constexpr absl::Duration kRestAfterFailure = absl::Seconds(2);
constexpr absl::Duration kStartUpRecovery = absl::Seconds(5);
// A held lease is extended this long before it ends, lest another replica get there first.
constexpr absl::Duration kLeaseMargin = absl::Seconds(2);

}  // namespace

absl::StatusOr<v1::SweepResponse> Sweep(const Parts& parts, const v1::SweepRequest& request) {
  const absl::Duration age =
      request.has_older_than() ? FromProto(request.older_than()) : parts.options.sweep_age;
  if (age < absl::ZeroDuration()) return Error(v1::INVALID_ARGUMENT, "the age is negative");
  const auto is_live = [&](std::string_view id) {
    if (parts.claims.Holding(id)) return true;
    const absl::StatusOr<SessionRecord> record = Load(parts.store, id);
    return record.ok() ? !HasEnded(record->session().state()) : !absl::IsNotFound(record.status());
  };
  v1::SweepResponse response;
  absl::Status status;
  for (const std::string& name :
       request.backend().empty() ? parts.backends.Names() : std::vector{request.backend()}) {
    ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, parts.backends.Find(name));
    const auto removed = backend->Sweep(absl::Now() - age, is_live);
    status.Update(removed.status());
    for (const std::string& orphan : removed.value_or(std::vector<std::string>())) {
      LOG(INFO) << "swept" << Field("backend", name) << Field("orphan", orphan);
      response.add_removed(AsUtf8(orphan));
    }
  }
  ABSL_RETURN_IF_ERROR(status);
  return response;
}

absl::StatusOr<std::unique_ptr<Janitor>> Janitor::Start(const Parts& parts,
                                                        std::string_view predecessor) {
  std::unique_ptr<Janitor> janitor(new Janitor(parts));
  Janitor* self = janitor.get();
  const Options& options = parts.options;
  const auto every = [&](absl::Duration pause, absl::AnyInvocable<void()> task) {
    self->threads_.push_back(Periodically(pause, std::move(task)));
  };
  if (parts.store.shared()) {
    ABSL_RETURN_IF_ERROR(self->Beat(predecessor));
    every(options.replica_timeout / 5, [self] { self->Beat().IgnoreError(); });
  }

  self->Tend();
  for (const absl::Time end = absl::Now() + kStartUpRecovery; absl::Now() < end;) {
    if (const std::scoped_lock lock(self->mutex_); self->running_.empty()) break;
    absl::SleepFor(absl::Milliseconds(5));
  }

  every(kTendInterval, [self] { self->Tend(); });
  every(std::min(options.retention / 4, absl::Minutes(1)), [self] { self->Compact(); });
  every(options.sweep_interval, [self] {
    for (const std::string& name : self->parts_.backends.Names()) {
      v1::SweepRequest request;
      request.set_backend(name);
      self->Launch("sweep " + name,
                   [self, request] { return Sweep(self->parts_, request).status(); });
    }
  });
  return janitor;
}

Janitor::~Janitor() {
  stopping_ = true;
  threads_.clear();
}

absl::Status Janitor::Beat(std::string_view dead) {
  return parts_.store.Write([&](store::Transaction& transaction) {
    transaction.Scan(keys::Daemons(), [&](const std::string& key, const DaemonRecord& other) {
      if (FromProto(other.expire_time()) < transaction.now()) {
        transaction.Delete(store::Key<DaemonRecord>{key});
      }
      return true;
    });
    if (!dead.empty()) transaction.Delete(keys::Daemons() / dead);
    DaemonRecord record;
    *record.mutable_expire_time() = ToProto(transaction.now() + parts_.options.replica_timeout);
    transaction.Put(keys::Daemons() / parts_.claims.daemon(), record);
    return absl::OkStatus();
  });
}

void Janitor::Tend() {
  std::vector<std::pair<std::string, Upkeep>> chores;
  const absl::Status status = parts_.store.Read([&](store::Snapshot& snapshot) {
    snapshot.Scan(keys::Live(), [&](const std::string& /*key*/, const LiveSession& live) {
      const absl::Duration margin =
          parts_.claims.Holding(live.id()) ? kLeaseMargin : absl::ZeroDuration();
      const Upkeep upkeep = UpkeepOf(live, parts_.claims.Held(snapshot, live.id(), live.claim()),
                                     snapshot.now() + margin);
      if (upkeep != Upkeep::kNone) chores.emplace_back(live.id(), upkeep);
      return true;
    });
    return absl::OkStatus();
  });
  if (!status.ok()) {
    LOG_EVERY_N_SEC(ERROR, 10) << status.message();
    return;
  }
  for (const auto& [id, upkeep] : chores) {
    Launch("session " + id, [this, id, upkeep] {
      if (upkeep == Upkeep::kRecover) return Recover(parts_, id);
      KeepUp(id);
      return absl::OkStatus();
    });
  }
}

void Janitor::KeepUp(const std::string& session_id) {
  SessionRecord record;
  bool expired = false;
  const absl::Status status =
      parts_.store.Write([&](store::Transaction& transaction) -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(record, Load(transaction, session_id, Step::kRenew));
        const v1::Session& session = record.session();
        if (session.state() == v1::Session::STATE_PUBLISHING ||
            parts_.claims.Held(transaction, session_id, record.claim())) {
          return absl::OkStatus();
        }
        // An audit that was cut short held the lease until now.
        if (record.has_claim() || parts_.claims.Holding(session_id)) {
          record.clear_claim();
          ExtendLease(record, transaction.now());
          Save(transaction, record);
        } else if (FromProto(session.expire_time()) <= transaction.now()) {
          RollBack(transaction, record, v1::Session::ROLLBACK_REASON_LEASE_EXPIRED,
                   "its lease expired, so its writer is taken for dead", "");
          expired = true;
        }
        return absl::OkStatus();
      });
  if (status.ok() && expired) CleanUp(parts_, record);
}

void Janitor::Compact() {
  for (absl::StatusOr<bool> more = true; more.value_or(false) && !stopping_;) {
    more = parts_.store.Write([&](store::Transaction& transaction) -> absl::StatusOr<bool> {
      return store::CompactLog(transaction, parts_.options.retention);
    });
  }
}

void Janitor::Launch(const std::string& name, absl::AnyInvocable<absl::Status()> task) {
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(resting_until_, [](const auto& rest) { return rest.second <= absl::Now(); });
    if (resting_until_.contains(name) || !running_.insert(name).second) return;
  }
  pool_.Run([this, name, task = std::move(task)] mutable {
    const absl::Status status = stopping_ ? absl::OkStatus() : task();
    LOG_IF(WARNING, !status.ok()) << "will try again" << Field("task", name)
                                  << Field("error", status.message());
    const std::scoped_lock lock(mutex_);
    running_.erase(name);
    if (!status.ok()) resting_until_[name] = absl::Now() + kRestAfterFailure;
  });
}

}  // namespace tollkeeper::sessions
