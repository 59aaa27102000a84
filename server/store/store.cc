#include "server/store/store.h"

#include <future>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/store/log.h"

namespace tollkeeper::store {
namespace {

constexpr size_t kChangesPerCommit = 512;
constexpr size_t kIdleReaders = 16;
constexpr int kRevisionsPerCatchUp = 1000;

absl::StatusOr<std::unique_ptr<Driver>> OpenDriver(const std::string& url,
                                                   const std::string& password) {
  if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
    return OpenPostgres(url, password);
  }
  const std::string_view file = absl::StripPrefix(url, "sqlite:///");
  if (absl::StrContains(file, "://")) {
    return Error(v1::INVALID_ARGUMENT,
                 absl::StrCat("no store has the scheme ", Quoted(url.substr(0, url.find(':')))),
                 "use postgresql://HOST/DATABASE, sqlite:///FILE or a file's path");
  }
  return OpenSqlite(std::filesystem::absolute(file));
}

// Begins a transaction. A connection that has lain idle may be dead, so it gets one replacement.
absl::StatusOr<absl::Time> Begin(Driver& driver, std::unique_ptr<Connection>& connection,
                                 absl::StatusOr<absl::Time> (Connection::*begin)(),
                                 absl::FunctionRef<void()> on_connect) {
  if (connection != nullptr) {
    if (absl::StatusOr<absl::Time> now = (*connection.*begin)(); now.ok()) return now;
    connection.reset();
  }
  ABSL_ASSIGN_OR_RETURN(connection, driver.Connect());
  on_connect();
  return (*connection.*begin)();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& url,
                                                   const std::string& password,
                                                   Observer& observer) {
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Driver> driver, OpenDriver(url, password));
  std::unique_ptr<Store> store(new Store(std::move(driver), observer));
  store->commit_thread_ = std::jthread(std::bind_front(&Store::CommitLoop, store.get()));
  ABSL_RETURN_IF_ERROR(store->Write([&](Transaction& transaction) {
    LogHead head = transaction.head();
    if (!head.has_newest()) {
      head.mutable_newest()->set_epoch(RandomId());
      *head.mutable_compacted() = head.newest();
      transaction.Put(keys::Head(), head);
    }
    store->announced_ = head.newest();
    return absl::OkStatus();
  }));
  store->listen_thread_ = std::jthread([self = store.get()](const std::stop_token& stop) {
    self->driver_->Listen([self] { self->CatchUp(); }, stop);
  });
  return store;
}

Store::~Store() = default;

absl::Status Store::ReadWith(absl::FunctionRef<absl::Status(Snapshot&)> function) {
  const absl::Time start = absl::Now();
  std::unique_ptr<Connection> connection;
  if (const std::scoped_lock lock(readers_mutex_); !idle_readers_.empty()) {
    connection = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  absl::Status result;
  const absl::Status health = [&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const absl::Time now,
                          Begin(*driver_, connection, &Connection::BeginRead, [] {}));
    Snapshot snapshot(*connection, now);
    result = function(snapshot);
    ABSL_RETURN_IF_ERROR(snapshot.failure());
    return connection->Commit({});
  }();
  observer_.OnStore("read", health.ok(), absl::Now() - start);
  ABSL_RETURN_IF_ERROR(health);
  const std::scoped_lock lock(readers_mutex_);
  if (idle_readers_.size() < kIdleReaders) idle_readers_.push_back(std::move(connection));
  return result;
}

absl::Status Store::WriteWith(absl::FunctionRef<absl::Status(Transaction&)> function) {
  std::promise<absl::Status> promise;
  std::future<absl::Status> result = promise.get_future();
  Submit({.apply = function, .done = [promise = std::move(promise)](absl::Status status) mutable {
            promise.set_value(std::move(status));
          }});
  return result.get();
}

void Store::Submit(Change change) {
  {
    const std::scoped_lock lock(queue_mutex_);
    queue_.push_back(std::move(change));
  }
  queue_filled_.notify_one();
}

void Store::CommitLoop(const std::stop_token& stop) {
  while (true) {
    std::vector<Change> batch;
    {
      std::unique_lock lock(queue_mutex_);
      if (!queue_filled_.wait(lock, stop, [this] { return !queue_.empty(); })) return;
      while (!queue_.empty() && batch.size() < kChangesPerCommit) {
        batch.push_back(std::move(queue_.front()));
        queue_.pop_front();
      }
    }
    const absl::Time start = absl::Now();
    std::vector<absl::Status> results;
    const absl::Status health = Commit(batch, results);
    observer_.OnStore("commit", health.ok(), absl::Now() - start);
    if (!health.ok()) writer_.reset();
    // A refusal is withheld too: it may rest on a change that did not land.
    for (size_t i = 0; i < batch.size(); ++i) batch[i].done(health.ok() ? results[i] : health);
    if (std::exchange(maybe_unannounced_, false)) CatchUp();
  }
}

absl::Status Store::Commit(std::vector<Change>& batch, std::vector<absl::Status>& results) {
  ABSL_ASSIGN_OR_RETURN(const absl::Time now, Begin(*driver_, writer_, &Connection::BeginWrite,
                                                    [this] { epoch_ = RandomId().substr(12); }));
  Transaction transaction(*writer_, now, epoch_);
  std::vector<std::string> wanted = {keys::Head().bytes};
  for (Change& change : batch) std::ranges::move(change.prefetch, std::back_inserter(wanted));
  transaction.Prefetch(std::move(wanted));

  for (Change& change : batch) {
    results.push_back(change.apply(transaction));
    ABSL_RETURN_IF_ERROR(transaction.failure());
    results.back().ok() ? transaction.Keep() : transaction.Drop();
  }
  absl::Status status = writer_->Commit(transaction.settled_);
  if (!transaction.entries_.empty() && !Failpoint("store.lose_commit_reply").ok()) {
    status = Error(v1::STORE_UNAVAILABLE, "the store did not answer the commit");
  }
  // With other daemons, the listening thread fills any gap.
  const bool announced = status.ok() && Announce(transaction.entries_);
  maybe_unannounced_ = !announced && !shared();
  return status;
}

void Store::Subscribe(std::function<void(const LogEntry*)> listener) {
  const std::scoped_lock lock(listener_mutex_);
  listener_ = std::move(listener);
}

bool Store::Announce(const std::vector<LogEntry>& entries) {
  const std::scoped_lock lock(listener_mutex_);
  for (const LogEntry& entry : entries) {
    if (entry.cursor().revision() <= announced_.revision()) continue;
    if (entry.cursor().revision() != announced_.revision() + 1) return false;
    announced_ = entry.cursor();
    if (listener_) listener_(&entry);
  }
  return true;
}

void Store::CatchUp() {
  for (bool more = true; more;) {
    v1::Cursor cursor;
    {
      const std::scoped_lock lock(listener_mutex_);
      cursor = announced_;
    }
    v1::Cursor newest;
    const auto entries = Read([&](Snapshot& snapshot) {
      newest = snapshot.head().newest();
      return ReadLog(snapshot, cursor, kRevisionsPerCatchUp);
    });
    if (absl::IsOutOfRange(entries.status())) {
      const std::scoped_lock lock(listener_mutex_);
      announced_ = newest;
      if (listener_) listener_(nullptr);
      continue;
    }
    more = entries.ok() && Announce(*entries) && entries->size() == kRevisionsPerCatchUp;
  }
}

}  // namespace tollkeeper::store
