#include "server/signals/waiters.h"

#include <malloc.h>

#include <future>

#include "absl/hash/hash.h"
#include "server/core/error.h"

namespace tollkeeper::signals {
namespace {

// Few enough that a flood of new waits does not delay the wake of an old one.
constexpr size_t kChecksPerSnapshot = 64;
constexpr absl::Duration kRetryPause = absl::Milliseconds(500);
// After this many waiters have left, their memory is worth giving back.
constexpr size_t kWorthTrimming = 1000;

absl::Status ShuttingDown() { return Error(v1::SHUTTING_DOWN, "the daemon is stopping"); }

}  // namespace

Topic SignalTopic(std::string_view table, const Context& context) {
  return absl::HashOf(TableKey(table), ContextKey(context));
}

Topic QueueTopic(std::string_view table) { return absl::HashOf(TableKey(table)); }

Waiters::Waiters(store::Store& store)
    : store_(store), thread_(std::bind_front(&Waiters::Run, this)) {
  store_.Subscribe([this](const LogEntry* entry) { OnRevision(entry); });
}

Waiters::~Waiters() {
  store_.Subscribe(nullptr);
  Drain();
  ForEach([](const Waiter&) {});
}

template <typename Edit>
void Waiters::Post(Edit edit) {
  {
    const std::scoped_lock lock(mutex_);
    edit(inbox_);
    if (std::exchange(inbox_.filled, true)) return;
  }
  posted_.notify_one();
}

Waiters::Ticket Waiters::Park(std::unique_ptr<Waiter> waiter, absl::Duration timeout) {
  ++size_;
  const Ticket ticket = ++last_ticket_;
  const auto deadline = Clock::now() + absl::ToChronoNanoseconds(
                                           std::clamp(timeout, absl::ZeroDuration(), kLongestWait));
  Post([&](Inbox& inbox) {
    inbox.arrived.emplace_back(ticket, Parked{std::move(waiter), deadline});
  });
  return ticket;
}

void Waiters::Cancel(Ticket ticket) {
  Post([&](Inbox& inbox) { inbox.cancelled.push_back(ticket); });
}

void Waiters::Drain() {
  draining_ = true;
  Post([](Inbox&) {});
}

void Waiters::ForEach(absl::FunctionRef<void(const Waiter&)> visit) {
  std::promise<void> promise;
  const std::future<void> done = promise.get_future();
  Post([&](Inbox& inbox) {
    inbox.errands.emplace_back([this, visit, promise = std::move(promise)] mutable {
      for (const auto& [ticket, parked] : parked_) visit(*parked.waiter);
      promise.set_value();
    });
  });
  done.wait();
}

void Waiters::OnRevision(const LogEntry* entry) {
  // Whoever parks after this will find the revision in the store.
  if (size_ == 0) return;
  Post([&](Inbox& inbox) {
    if (entry == nullptr) {
      inbox.everything_changed = true;
      return;
    }
    inbox.changed.push_back(kLogTopic);
    for (const v1::Event& event : entry->events()) {
      inbox.changed.push_back(SignalTopic(event.table(), event.context()));
      if (!event.session_id().empty()) inbox.changed.push_back(QueueTopic(event.table()));
      // It may change which signal a question is about.
      inbox.everything_changed |= event.kind() == v1::Event::KIND_CONTRACT_CHANGED ||
                                  event.kind() == v1::Event::KIND_TABLE_CHANGED;
    }
  });
}

void Waiters::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const bool shrunk = most_parked_ >= parked_.size() * 2 + kWorthTrimming;
    Clock::time_point until = Clock::now();
    if (woken_.empty() && due_.empty()) until += std::chrono::seconds(shrunk ? 1 : 60);
    if (!alarms_.empty()) until = std::min(until, alarms_.begin()->first);

    std::unique_lock lock(mutex_);
    posted_.wait_until(lock, stop, until, [this] { return inbox_.filled; });
    Inbox inbox = std::exchange(inbox_, {});
    lock.unlock();

    const bool idle = !inbox.filled && woken_.empty() && due_.empty();
    Take(std::move(inbox));
    if (idle && shrunk && due_.empty()) {
      malloc_trim(0);
      most_parked_ = parked_.size();
    }
    CheckSome();
  }
}

void Waiters::Take(Inbox inbox) {
  for (auto& [ticket, parked] : inbox.arrived) {
    parked_.emplace(ticket, std::move(parked));
    due_.insert(ticket);
  }
  most_parked_ = std::max(most_parked_, parked_.size());
  for (const Topic topic : inbox.changed) {
    for (auto at = listeners_.lower_bound({topic, 0}); at != listeners_.end() && at->first == topic;
         ++at) {
      woken_.insert(at->second);
    }
  }
  if (inbox.everything_changed) {
    for (const auto& [ticket, parked] : parked_) due_.insert(ticket);
  }
  const Clock::time_point now = Clock::now();
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    due_.insert(alarms_.begin()->second);
    alarms_.erase(alarms_.begin());
  }
  for (const Ticket ticket : inbox.cancelled) {
    if (parked_.contains(ticket)) Finish(ticket, Error(v1::CANCELLED, "the caller went away"));
  }
  while (draining_ && !parked_.empty()) Finish(parked_.begin()->first, ShuttingDown());
  for (auto& errand : inbox.errands) errand();
}

void Waiters::CheckSome() {
  std::vector<Ticket> batch;
  for (absl::btree_set<Ticket>* queue : {&woken_, &due_}) {
    // Each queue has its share, so that neither starves.
    for (size_t taken = 0; taken < kChecksPerSnapshot && !queue->empty(); ++taken) {
      const Ticket ticket = batch.emplace_back(*queue->begin());
      woken_.erase(ticket);
      due_.erase(ticket);
    }
  }
  if (batch.empty()) return;

  const Clock::time_point now = Clock::now();
  std::vector<std::optional<Waiter::Interest>> interests;
  const absl::Status status = store_.Read([&](store::Snapshot& snapshot) {
    for (const Ticket ticket : batch) {
      const Parked& parked = parked_.at(ticket);
      interests.push_back(parked.waiter->Check(snapshot, now >= parked.deadline));
    }
    return absl::OkStatus();
  });
  for (size_t i = 0; i < batch.size(); ++i) {
    if (now >= parked_.at(batch[i]).deadline || (status.ok() && !interests[i])) {
      Finish(batch[i], status);
    } else if (status.ok()) {
      Listen(batch[i], std::move(interests[i]->topics), interests[i]->recheck);
    } else {
      Listen(batch[i], {}, kRetryPause);
    }
  }
}

void Waiters::Listen(Ticket ticket, std::vector<Topic> topics, absl::Duration recheck) {
  Parked& parked = parked_.at(ticket);
  Forget(ticket, parked);
  parked.topics = std::move(topics);
  for (const Topic topic : parked.topics) listeners_.emplace(topic, ticket);
  parked.alarm = std::min(
      parked.deadline, Clock::now() + absl::ToChronoNanoseconds(std::min(recheck, kLongestWait)));
  alarms_.emplace(parked.alarm, ticket);
}

void Waiters::Forget(Ticket ticket, Parked& parked) {
  for (const Topic topic : parked.topics) listeners_.erase({topic, ticket});
  alarms_.erase({parked.alarm, ticket});
}

void Waiters::Finish(Ticket ticket, absl::Status status) {
  auto node = parked_.extract(ticket);
  Forget(ticket, node.mapped());
  woken_.erase(ticket);
  due_.erase(ticket);
  --size_;
  node.mapped().waiter->Finish(std::move(status));
}

}  // namespace tollkeeper::signals
