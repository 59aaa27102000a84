#include "server/sessions/landing.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "server/core/error.h"
#include "server/core/time.h"
#include "server/core/verdict.h"
#include "server/sessions/history.h"
#include "server/sessions/inputs.h"
#include "server/sessions/records.h"
#include "server/sessions/terms.h"
#include "server/signals/ledger.h"

namespace tollkeeper::sessions {
namespace {

using store::Snapshot;
using store::Transaction;
using v1::Session;

absl::Status CheckTogether(const SessionRecord& a, const SessionRecord& b) {
  const std::string both = absl::StrCat("sessions ", a.session().id(), " and ", b.session().id());
  if (a.session().backend() != b.session().backend()) {
    return Error(v1::UNSUPPORTED, both + " are on different backends");
  }
  if (a.session().state() != b.session().state()) {
    return Error(v1::WRONG_STATE, both + " cannot publish together, since one already has");
  }
  if (absl::EqualsIgnoreCase(a.session().table(), b.session().table()) &&
      Overlap(a.target(), b.target())) {
    return Error(v1::INVALID_ARGUMENT, both + " change the same data");
  }
  return absl::OkStatus();
}

absl::Status AdmitOne(const Parts& parts, Snapshot& snapshot, const SessionRecord& record) {
  const Session& session = record.session();
  const std::string name = Describe(session.table(), session.context());
  const TableRecord table = signals::TableOf(snapshot, session.table());
  ABSL_RETURN_IF_ERROR(CheckBackend(parts, table, session.backend()));

  bool rival_writing = false;
  for (const Rival& rival : RivalsOf(snapshot, record)) {
    if (rival.session.state() == Session::STATE_PUBLISHING) {
      return Error(v1::BUSY, absl::StrCat("session ", rival.session.id(), " is publishing ", name));
    }
    rival_writing |= rival.session.state() == Session::STATE_OPEN;
  }
  if (record.in_place()) {
    if (rival_writing || record.disturbed()) {
      return Error(
          v1::AUDIT_OUTDATED,
          absl::StrCat("another session has been writing ", name, " since the audit began"),
          "audit again once the other writer has finished");
    }
  } else if (const std::optional<PublishRecord> other = Overtaken(snapshot, record)) {
    return Error(
        v1::CONFLICT,
        absl::StrCat(name, " changed while this session was open (published at ",
                     Describe(other->time()), " by ",
                     other->actor().empty() ? "session " + other->session_id() : other->actor(),
                     ")"));
  }
  if (record.refuse_changed_inputs()) {
    if (const std::optional<std::string> change = ChangedInput(snapshot, session)) {
      return Error(v1::INPUT_CHANGED, absl::StrCat(name, " is out of date: ", *change));
    }
  }
  if (record.contract_version() != table.contract_version()) {
    return Error(v1::AUDIT_OUTDATED,
                 absl::StrCat("the contract of ", session.table(), " changed after the audit"),
                 "audit again");
  }
  return absl::OkStatus();
}

v1::Signal SignalOf(Snapshot& snapshot, const SessionRecord& record) {
  const Session& session = record.session();
  const Version& version = record.version();
  v1::Signal signal;
  signal.set_table(session.table());
  *signal.mutable_context() = session.context();
  signal.set_status(Passed(session.report()) ? v1::Signal::STATUS_READY
                                             : v1::Signal::STATUS_DEGRADED);
  for (const std::string& name : FailedChecks(session.report())) signal.add_failed_checks(name);
  signal.set_origin(session.reverted_to().empty() ? v1::Signal::ORIGIN_PUBLISHED
                                                  : v1::Signal::ORIGIN_REVERTED);
  signal.set_session_id(session.id());
  signal.set_version(LabelOf(version));
  signal.set_published_ref(version.published_ref());
  *signal.mutable_audit() = Summarize(session.report());
  signal.mutable_audit()->set_contract_version(record.contract_version());
  *signal.mutable_metadata() = session.metadata();
  *signal.mutable_inputs() = session.inputs();
  signal.set_actor(record.publisher());
  if (const std::optional<std::string> change = ChangedInput(snapshot, session)) {
    signal.set_stale(true);
    signal.set_stale_details(*change);
  }
  return signal;
}

void WithdrawReplaced(Transaction& transaction, const SessionRecord& record) {
  const Session& session = record.session();
  const Target& target = record.version().target();
  const bool undoes = target.nested() && record.restored_revision() != 0;
  if (!target.replaces() && !undoes) return;
  std::vector<Context> spared;
  if (!target.replaces()) spared = StillRestored(transaction, session);
  spared.push_back(session.context());
  // A revert takes the whole target back, and with it whatever was added since.
  signals::WithdrawIncluding(
      transaction, session.table(), target.partition(), spared,
      {.reason = v1::Signal::REASON_REPLACED,
       .details = undoes
                      ? "its data was undone by a revert to version " + session.reverted_to()
                      : "its data was replaced by " + Describe(session.table(), session.context()),
       .actor = record.publisher(),
       .session_id = session.id()},
      target.replaces() ? 0 : record.restored_revision());
}

}  // namespace

absl::StatusOr<Group> LoadGroup(Snapshot& snapshot, std::span<const std::string> ids) {
  Group group;
  for (const std::string& id : ids) {
    ABSL_ASSIGN_OR_RETURN(group.emplace_back(), Load(snapshot, id));
  }
  return group;
}

absl::Status Admit(const Parts& parts, Snapshot& snapshot, const Group& group) {
  for (const SessionRecord& record : group) ABSL_RETURN_IF_ERROR(Allows(record, Step::kPublish));
  for (size_t i = 0; i < group.size(); ++i) {
    for (size_t j = 0; j < i; ++j) ABSL_RETURN_IF_ERROR(CheckTogether(group[j], group[i]));
  }
  if (group.front().session().state() == Session::STATE_PUBLISHED) return absl::OkStatus();
  for (const SessionRecord& record : group) ABSL_RETURN_IF_ERROR(AdmitOne(parts, snapshot, record));
  return absl::OkStatus();
}

void Land(const Parts& parts, Transaction& transaction, Group& group) {
  // Inputs are judged first, so that no member is made stale by what the group itself does.
  std::vector<v1::Signal> raised;
  for (const SessionRecord& record : group) raised.push_back(SignalOf(transaction, record));
  for (SessionRecord& record : group) {
    Session& session = *record.mutable_session();
    session.set_state(Session::STATE_PUBLISHED);
    session.set_revision(transaction.revision());
    Save(transaction, record);
    NotePublish(transaction, record, parts.options.versions_kept);
    signals::RemoveWriter(transaction, session);
    Announce(transaction, session, v1::Event::KIND_PUBLISHED, record.publisher());
    WithdrawReplaced(transaction, record);
  }
  signals::Raise(transaction, raised);
}

void WithdrawUnsure(Transaction& transaction, const Group& group) {
  for (const SessionRecord& record : group) {
    const Session& session = record.session();
    const signals::Withdrawal withdrawal{
        .details = "it was withdrawn because a publish that was cut short may have landed",
        .session_id = session.id()};
    signals::Withdraw(transaction, session.table(), session.context(), withdrawal);
    WithdrawReplaced(transaction, record);
  }
}

void Refuse(Transaction& transaction, Group& group, const absl::Status& why,
            std::string_view actor) {
  const v1::ErrorReason reason = ReasonOf(why);
  const bool conflict = reason == v1::CONFLICT || reason == v1::INPUT_CHANGED;
  std::erase_if(group,
                [](const SessionRecord& record) { return HasEnded(record.session().state()); });
  for (SessionRecord& record : group) {
    // Any other reason would invite the client to retry.
    if (conflict || reason == v1::NO_SPACE) record.set_refusal(reason);
    RollBack(transaction, record,
             conflict ? Session::ROLLBACK_REASON_CONFLICT : Session::ROLLBACK_REASON_PUBLISH_FAILED,
             why.message(), actor);
  }
}

}  // namespace tollkeeper::sessions
