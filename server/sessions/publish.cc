#include "server/sessions/publish.h"

#include <set>

#include "absl/status/status_macros.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/sessions/busy.h"
#include "server/sessions/history.h"
#include "server/sessions/landing.h"
#include "server/sessions/records.h"
#include "server/store/request.h"

namespace tollkeeper::sessions {
namespace {

using store::Transaction;
using v1::PublishGroupResponse;
using v1::Session;

bool Dooms(const absl::Status& status) { return status.code() == absl::StatusCode::kAborted; }

bool IsIn(const Group& group, Session::State state) {
  return group.front().session().state() == state;
}

PublishGroupResponse ResponseOf(const Group& group) {
  PublishGroupResponse response;
  for (const SessionRecord& record : group) *response.add_sessions() = record.session();
  return response;
}

// One daemon's try at taking a group through the steps in publish.h.
class Attempt {
 public:
  Attempt(const Parts& parts, std::vector<std::string> ids, std::string_view actor,
          store::Request once)
      : parts_(parts), ids_(std::move(ids)), actor_(actor), once_(std::move(once)) {
    for (const std::string& id : ids_) holds_.push_back(parts.claims.Take(id));
  }

  absl::StatusOr<PublishGroupResponse> Publish() {
    ABSL_ASSIGN_OR_RETURN(std::optional<PublishGroupResponse> answer,
                          WhileBusy([&] { return Look(); }));
    if (answer) return *std::move(answer);
    if (doom_.ok()) {
      ABSL_RETURN_IF_ERROR(Prepare());
    }
    ABSL_ASSIGN_OR_RETURN(answer, WhileBusy([&] { return Intend(); }));
    if (answer) return *std::move(answer);

    absl::Status outcome = Failpoint("publish.after_intent");
    if (outcome.ok()) outcome = backend_->Publish(versions_);
    if (outcome.ok()) outcome = Failpoint("publish.after_backend");
    if (outcome.ok() || ReasonOf(outcome) == v1::CONFLICT) return Settle(outcome);
    return Resolve(outcome);
  }

  absl::Status Recover() {
    bool taken = false;
    ABSL_RETURN_IF_ERROR(parts_.store.Write([&](Transaction& transaction) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(Group group, LoadGroup(transaction, ids_));
      taken = IsIn(group, Session::STATE_PUBLISHING) &&
              !parts_.claims.Held(transaction, ids_.front(), group.front().claim());
      if (!taken) return absl::OkStatus();
      ABSL_RETURN_IF_ERROR(Adopt(group));
      Claim(transaction, group);
      return absl::OkStatus();
    }));
    if (!taken) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(Failpoint("recover.after_claim"));
    const absl::Status status =
        Resolve(Error(v1::BACKEND_UNAVAILABLE, "the daemon that was at work on it stopped"))
            .status();
    return absl::IsUnavailable(status) ? status : absl::OkStatus();
  }

 private:
  absl::Status Adopt(const Group& group) {
    versions_.clear();
    for (const SessionRecord& record : group) versions_.push_back(record.version());
    ABSL_ASSIGN_OR_RETURN(backend_, parts_.backends.Find(group.front().session().backend()));
    return absl::OkStatus();
  }

  void Claim(Transaction& transaction, Group& group) {
    for (size_t i = 0; i < group.size(); ++i) {
      *group[i].mutable_version() = versions_[i];
      *group[i].mutable_claim() = *holds_[i];
      Save(transaction, group[i]);
    }
  }

  // Reads the group, to spare the backend a publish that is bound to be refused, or is done.
  absl::StatusOr<std::optional<PublishGroupResponse>> Look() {
    return parts_.store.Read(
        [&](store::Snapshot& snapshot) -> absl::StatusOr<std::optional<PublishGroupResponse>> {
          ABSL_ASSIGN_OR_RETURN(auto first, once_.Replay<PublishGroupResponse>(snapshot));
          if (first) return first;
          ABSL_ASSIGN_OR_RETURN(const Group group, LoadGroup(snapshot, ids_));
          doom_ = Admit(parts_, snapshot, group);
          if (!Dooms(doom_)) {
            ABSL_RETURN_IF_ERROR(doom_);
          }
          if (doom_.ok() && IsIn(group, Session::STATE_PUBLISHED)) return ResponseOf(group);
          ABSL_RETURN_IF_ERROR(Adopt(group));
          return std::nullopt;
        });
  }

  absl::Status Prepare() {
    if (ids_.size() > 1 && !backend_->Describe().publishes_groups()) {
      return Error(v1::UNSUPPORTED, "the sessions' backend cannot publish several as a group",
                   "publish them one by one");
    }
    for (Version& version : versions_) {
      // First, so that the backend's last look at the sealed data vouches for the copy too.
      KeepCopy(parts_, *backend_, version);
      const absl::Status status = backend_->Prepare(version);
      if (ReasonOf(status) == v1::CONFLICT) {
        doom_ = status;
        return absl::OkStatus();
      }
      if (status.ok()) continue;
      // Another call may have ended the session, and taken its data along.
      const absl::StatusOr<SessionRecord> now = Load(parts_.store, version.session_id());
      if (!now.ok() || now->session().state() == Session::STATE_AUDITED) return status;
      return Error(v1::BUSY, absl::StrCat("session ", version.session_id(), " changed meanwhile"));
    }
    return Failpoint("publish.after_prepare");
  }

  // Records the intent, or rolls a doomed group back. Answers only if another call published it.
  absl::StatusOr<std::optional<PublishGroupResponse>> Intend() {
    Group group;
    absl::Status refusal;
    ABSL_RETURN_IF_ERROR(parts_.store.Write([&](Transaction& transaction) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(group, LoadGroup(transaction, ids_));
      refusal = Admit(parts_, transaction, group);
      if (!Dooms(refusal)) {
        ABSL_RETURN_IF_ERROR(refusal);
      }
      if (refusal.ok() && IsIn(group, Session::STATE_PUBLISHED)) return absl::OkStatus();
      refusal.Update(doom_);
      if (!refusal.ok()) return RefuseUnlessLanding(transaction, group, refusal);
      for (SessionRecord& record : group) {
        record.mutable_session()->set_state(Session::STATE_PUBLISHING);
        record.mutable_group()->Assign(ids_.begin(), ids_.end());
        record.set_publisher(actor_);
      }
      Claim(transaction, group);
      return absl::OkStatus();
    }));
    if (!refusal.ok()) return Refused(group, refusal);
    if (!IsIn(group, Session::STATE_PUBLISHED)) return std::nullopt;
    for (const Version& version : versions_) backend_->Discard(version).IgnoreError();
    return ResponseOf(group);
  }

  absl::Status RefuseUnlessLanding(Transaction& transaction, Group& group,
                                   const absl::Status& why) {
    // A member may be publishing with another group, and only its own attempt may end it.
    std::erase_if(group, [](const SessionRecord& record) {
      return record.session().state() == Session::STATE_PUBLISHING;
    });
    Refuse(transaction, group, why, actor_);
    return absl::OkStatus();
  }

  // Cleans up after the sessions that this call rolled back, and words the error.
  absl::Status Refused(const Group& ended, const absl::Status& why) {
    for (const SessionRecord& record : ended) CleanUp(parts_, record);
    return ended.empty() ? why : Allows(ended.front(), Step::kPublish);
  }

  // Finds out whether a publish that was cut short by `cause` landed.
  absl::StatusOr<PublishGroupResponse> Resolve(const absl::Status& cause) {
    const absl::StatusOr<bool> landed = backend_->Recover(versions_);
    if (!landed.ok()) {
      return Error(
          v1::OUTCOME_UNKNOWN,
          absl::StrCat("the publish may or may not have landed: ", landed.status().message()),
          "the daemon will find out; repeat the call to learn how it ended");
    }
    ABSL_RETURN_IF_ERROR(Failpoint("recover.after_backend"));
    if (*landed) return Settle(absl::OkStatus());
    return Settle(Error(ReasonOf(cause), absl::StrCat("the publish failed: ", cause.message())));
  }

  // Records what the backend said: that the data landed, or why it never will.
  absl::StatusOr<PublishGroupResponse> Settle(const absl::Status& outcome) {
    Group group;
    bool ended_here = false;
    const bool unsure = !outcome.ok() && !Dooms(outcome) && !backend_->Describe().recovers();
    ABSL_RETURN_IF_ERROR(parts_.store.Write([&](Transaction& transaction) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(group, LoadGroup(transaction, ids_));
      if (!IsIn(group, Session::STATE_PUBLISHING)) return Allows(group.front(), Step::kPublish);
      for (size_t i = 0; i < group.size(); ++i) *group[i].mutable_version() = versions_[i];
      if (outcome.ok()) {
        Land(parts_, transaction, group);
        once_.Remember(transaction, ResponseOf(group));
      } else if (group.front().claim().token() == holds_.front()->token()) {
        if (unsure) WithdrawUnsure(transaction, group);
        Refuse(transaction, group, outcome, group.front().publisher());
      } else {
        // Another daemon took over, and the failure seen here may be its doing.
        return Allows(group.front(), Step::kPublish);
      }
      ended_here = true;
      return absl::OkStatus();
    }));
    if (!ended_here) return ResponseOf(group);
    if (!outcome.ok()) return Refused(group, outcome);
    ABSL_RETURN_IF_ERROR(Failpoint("publish.after_commit"));
    for (const SessionRecord& record : group) CleanUp(parts_, record);
    return ResponseOf(group);
  }

  const Parts& parts_;
  const std::vector<std::string> ids_;
  const std::string actor_;
  const store::Request once_;
  std::vector<Claims::Hold> holds_;
  backends::Backend* backend_ = nullptr;
  std::vector<Version> versions_;
  // A conflict that was found before the intent.
  absl::Status doom_;
};

}  // namespace

absl::StatusOr<Session> Publish(const Parts& parts, const v1::PublishRequest& request,
                                std::string_view actor) {
  Attempt attempt(parts, {request.session_id()}, actor, {actor, request.request_id(), request});
  ABSL_ASSIGN_OR_RETURN(PublishGroupResponse response, attempt.Publish());
  return std::move(*response.mutable_sessions(0));
}

absl::StatusOr<PublishGroupResponse> PublishGroup(const Parts& parts,
                                                  const v1::PublishGroupRequest& request,
                                                  std::string_view actor) {
  std::vector<std::string> ids(request.session_ids().begin(), request.session_ids().end());
  if (ids.size() > limits::kSessionsPerGroup) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat("a group has at most ", limits::kSessionsPerGroup, " sessions"));
  }
  if (ids.empty() || std::set(ids.begin(), ids.end()).size() != ids.size()) {
    return Error(v1::INVALID_ARGUMENT, "a group names one or more sessions, each once");
  }
  return Attempt(parts, std::move(ids), actor, {actor, request.request_id(), request}).Publish();
}

absl::Status Recover(const Parts& parts, std::string_view session_id) {
  ABSL_ASSIGN_OR_RETURN(const SessionRecord record, Load(parts.store, session_id));
  if (record.session().state() != Session::STATE_PUBLISHING) return absl::OkStatus();
  return Attempt(parts, {record.group().begin(), record.group().end()}, "", {"", "", record})
      .Recover();
}

}  // namespace tollkeeper::sessions
