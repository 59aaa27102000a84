#include "server/signals/ledger.h"

#include <algorithm>
#include <deque>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "server/core/time.h"
#include "server/core/verdict.h"
#include "server/signals/partitions.h"

namespace tollkeeper::signals {
namespace {

namespace keys = store::keys;
using store::Transaction;
using v1::Signal;

void Save(Transaction& transaction, const SignalRecord& record) {
  transaction.Put(keys::Signal(record.table(), record.context()), record);
}

v1::Event EventOf(v1::Event::Kind kind, const SignalRecord& record, std::string_view details,
                  std::string_view actor) {
  v1::Event event;
  event.set_kind(kind);
  event.set_table(record.table());
  *event.mutable_context() = record.context();
  event.set_details(details);
  event.set_actor(actor);
  return event;
}

void SetBack(Transaction& transaction, SignalRecord& record, Signal::Reason reason,
             std::string_view details) {
  SignalRecord::Setback& setback = *record.mutable_setback();
  setback.Clear();
  setback.set_reason(reason);
  setback.set_details(details);
  setback.set_revision(transaction.revision());
  *setback.mutable_time() = ToProto(transaction.now());
}

void TakeDown(Transaction& transaction, SignalRecord& record, const Withdrawal& withdrawal) {
  record.clear_signal();
  SetBack(transaction, record, withdrawal.reason, withdrawal.details);
  Save(transaction, record);
  v1::Event event =
      EventOf(v1::Event::KIND_WITHDRAWN, record, withdrawal.details, withdrawal.actor);
  event.set_session_id(withdrawal.session_id);
  transaction.Append(std::move(event));
}

// Carries changes downstream. Each signal is acted on once, and a cascade outranks a notice.
class Propagation {
 public:
  Propagation(Transaction& transaction, std::string_view actor)
      : transaction_(transaction), actor_(actor) {}

  // Keeps the change from reaching a signal.
  void Spare(const SignalRecord& record) { visited_.insert(KeyOf(record)); }

  // `verb` says what happened to the signal, such as "was withdrawn".
  void From(const SignalRecord& record, std::string_view verb) {
    Spare(record);
    todo_.push_back({record.table(), record.context(),
                     absl::StrCat(Describe(record.table(), record.context()), " ", verb)});
  }

  void Run() {
    for (; !todo_.empty(); todo_.pop_front()) {
      const Origin& origin = todo_.front();
      const TableRecord table = TableOf(transaction_, origin.table);
      for (const v1::Dependency& dependency : table.downstream()) Follow(dependency, origin);
    }
    for (auto& [key, notice] : notices_) {
      if (visited_.contains(key)) continue;
      auto& [record, cause] = notice;
      record.mutable_signal()->set_stale(true);
      record.mutable_signal()->set_stale_details(cause);
      Save(transaction_, record);
      transaction_.Append(EventOf(v1::Event::KIND_STALE, record, cause, actor_));
    }
  }

 private:
  struct Origin {
    std::string table;
    Context context;
    std::string cause;
  };

  static std::string KeyOf(const SignalRecord& record) {
    return keys::Signal(record.table(), record.context()).bytes;
  }

  std::vector<SignalRecord> Linked(const v1::Dependency& dependency, const Context& upstream) {
    const Context& through =
        dependency.has_downstream_context() ? dependency.downstream_context().entries() : upstream;
    const auto [table, fresh] = tables_.try_emplace(TableKey(dependency.downstream()));
    if (fresh) table->second = Partitions(transaction_.All(keys::Signals(dependency.downstream())));

    std::vector<SignalRecord> linked;
    for (const SignalRecord* record : table->second.Near(through)) {
      if (record->was_raised() && Links(dependency, upstream, record->context())) {
        linked.push_back(*record);
      }
    }
    // A cascade passes through a table that has no signal, to those beyond it that do.
    if (linked.empty() && Links(dependency, upstream, through)) {
      linked.push_back(RecordOf(transaction_, dependency.downstream(), through));
    }
    return linked;
  }

  void Follow(const v1::Dependency& dependency, const Origin& origin) {
    for (SignalRecord& record : Linked(dependency, origin.context)) {
      const std::string key = KeyOf(record);
      if (dependency.policy() != v1::Dependency::POLICY_CASCADE) {
        if (record.has_signal()) notices_.try_emplace(key, std::move(record), origin.cause);
      } else if (visited_.insert(key).second) {
        if (record.has_signal()) {
          TakeDown(transaction_, record,
                   {.details = "it was withdrawn because " + origin.cause, .actor = actor_});
        }
        todo_.push_back({record.table(), record.context(), origin.cause});
      }
    }
  }

  Transaction& transaction_;
  std::string actor_;
  std::deque<Origin> todo_;
  // Each as it was before the change. Whatever has changed since is in `visited_`.
  std::map<std::string, Partitions> tables_;
  std::map<std::string, std::pair<SignalRecord, std::string>> notices_;
  absl::flat_hash_set<std::string> visited_;
};

Signal::Reason ReasonOf(v1::Session::RollbackReason reason) {
  switch (reason) {
    case v1::Session::ROLLBACK_REASON_AUDIT_FAILED:
      return Signal::REASON_AUDIT_FAILED;
    case v1::Session::ROLLBACK_REASON_WRITE_FAILED:
    case v1::Session::ROLLBACK_REASON_LEASE_EXPIRED:
    case v1::Session::ROLLBACK_REASON_PUBLISH_FAILED:
      return Signal::REASON_WRITER_DIED;
    default:
      return Signal::REASON_ROLLED_BACK;
  }
}

Readiness Answer(store::Snapshot& snapshot, const TableRecord& table, const Context& context,
                 const v1::Requirement& requirement) {
  Readiness answer = Judge(RecordOf(snapshot, table.name(), context), requirement);
  answer.signal.set_table(table.name());
  return answer;
}

}  // namespace

TableRecord TableOf(store::Snapshot& snapshot, std::string_view table) {
  TableRecord record = snapshot.Get(keys::Table(table)).value_or(TableRecord());
  if (record.name().empty()) record.set_name(table);
  return record;
}

SignalRecord RecordOf(store::Snapshot& snapshot, std::string_view table, const Context& context) {
  if (std::optional<SignalRecord> stored = snapshot.Get(keys::Signal(table, context))) {
    return *std::move(stored);
  }
  SignalRecord record;
  record.set_table(table);
  *record.mutable_context() = context;
  return record;
}

Readiness Ask(store::Snapshot& snapshot, std::string_view table, const Context& context,
              const v1::Requirement& requirement) {
  snapshot.Prefetch({keys::Table(table).bytes, keys::Signal(table, context).bytes});
  const TableRecord record = TableOf(snapshot, table);
  return Answer(snapshot, record, Project(record, context), requirement);
}

std::vector<Readiness> Ask(store::Snapshot& snapshot,
                           const google::protobuf::RepeatedPtrField<v1::SignalKey>& keys,
                           const v1::Requirement& requirement) {
  std::vector<std::string> wanted = {keys::Head().bytes};
  for (const v1::SignalKey& key : keys) {
    wanted.push_back(keys::Table(key.table()).bytes);
    wanted.push_back(keys::Signal(key.table(), key.context()).bytes);
  }
  snapshot.Prefetch(std::exchange(wanted, {}));

  std::vector<std::pair<TableRecord, Context>> questions;
  for (const v1::SignalKey& key : keys) {
    TableRecord table = TableOf(snapshot, key.table());
    Context context = Project(table, key.context());
    if (table.has_context_keys()) wanted.push_back(keys::Signal(key.table(), context).bytes);
    questions.emplace_back(std::move(table), std::move(context));
  }
  snapshot.Prefetch(std::move(wanted));

  std::vector<Readiness> answers;
  answers.reserve(questions.size());
  for (const auto& [table, context] : questions) {
    answers.push_back(Answer(snapshot, table, context, requirement));
  }
  return answers;
}

void Raise(Transaction& transaction, std::span<Signal> signals) {
  Propagation propagation(transaction, signals.front().actor());
  for (Signal& signal : signals) {
    TableRecord table = TableOf(transaction, signal.table());
    if (!table.named()) {
      table.set_named(true);
      transaction.Put(keys::Table(table.name()), table);
    }
    signal.set_table(table.name());
    signal.set_revision(transaction.revision());
    *signal.mutable_raise_time() = ToProto(transaction.now());

    SignalRecord record = RecordOf(transaction, signal.table(), signal.context());
    record.set_table(table.name());
    if (record.was_raised() && !table.downstream().empty()) {
      propagation.From(record, "was published again");
    } else if (signals.size() > 1) {
      propagation.Spare(record);
    }
    record.set_was_raised(true);
    record.clear_setback();
    *record.mutable_signal() = signal;
    record.mutable_signal()->clear_table();
    record.mutable_signal()->clear_context();
    Save(transaction, record);

    v1::Event event = EventOf(v1::Event::KIND_RAISED, record, "", signal.actor());
    event.set_session_id(signal.session_id());
    event.set_status(signal.status());
    transaction.Append(std::move(event));
    if (signal.stale()) {
      transaction.Append(
          EventOf(v1::Event::KIND_STALE, record, signal.stale_details(), signal.actor()));
    }
  }
  propagation.Run();
}

void Withdraw(Transaction& transaction, std::string_view table, const Context& context,
              const Withdrawal& withdrawal) {
  SignalRecord record = RecordOf(transaction, table, context);
  if (!record.has_signal()) return;
  TakeDown(transaction, record, withdrawal);
  Propagation propagation(transaction, withdrawal.actor);
  propagation.From(record, "was withdrawn");
  propagation.Run();
}

void WithdrawIncluding(Transaction& transaction, std::string_view table, const Context& entries,
                       std::span<const Context> spared, const Withdrawal& withdrawal,
                       int64_t since_revision) {
  Propagation propagation(transaction, withdrawal.actor);
  transaction.Scan(keys::Signals(table), [&](const std::string& /*key*/, SignalRecord& record) {
    const auto is_this = [&](const Context& context) { return Equal(context, record.context()); };
    if (record.signal().revision() > since_revision && Includes(record.context(), entries) &&
        std::ranges::none_of(spared, is_this)) {
      TakeDown(transaction, record, withdrawal);
      propagation.From(record, "was withdrawn");
    }
    return true;
  });
  propagation.Run();
}

void AddWriter(Transaction& transaction, const v1::Session& session) {
  SignalRecord record = RecordOf(transaction, session.table(), session.context());
  record.set_writers(record.writers() + 1);
  Save(transaction, record);
}

void RemoveWriter(Transaction& transaction, const v1::Session& session) {
  SignalRecord record = RecordOf(transaction, session.table(), session.context());
  record.set_writers(record.writers() - 1);
  if (session.state() == v1::Session::STATE_ROLLED_BACK) {
    SetBack(transaction, record, ReasonOf(session.rollback_reason()),
            absl::StrCat("the latest attempt was rolled back: ", session.rollback_details()));
    if (record.setback().reason() == Signal::REASON_AUDIT_FAILED) {
      for (const std::string& name : FailedChecks(session.report())) {
        record.mutable_setback()->add_failed_checks(name);
      }
    }
  }
  if (record.writers() == 0 && !record.was_raised() && !record.has_setback()) {
    transaction.Delete(keys::Signal(session.table(), session.context()));
  } else {
    Save(transaction, record);
  }
}

}  // namespace tollkeeper::signals
