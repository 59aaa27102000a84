#include "tollkeeper/session.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/connection.h"
#include "client/cpp/upload_reader.h"
#include "tollkeeper/time.h"

namespace tollkeeper::client {
namespace {

constexpr absl::Duration kTurnCall = absl::Seconds(30);
constexpr absl::Duration kShortestRenewal = absl::Milliseconds(50);
// A rollback is a courtesy, since the lease ends the session anyway, so it is not tried for long.
constexpr absl::Duration kRollbackRetries = absl::Seconds(3);
constexpr absl::Duration kRollbackAttempt = absl::Seconds(30);

// Three renewals to a lease leave room for one or two to be lost.
void KeepRenewing(const std::stop_token& stop, const Client& client, const std::string& id,
                  absl::Duration lease) {
  const Client renewing = client.WithStop(stop);
  v1::RenewSessionRequest request;
  request.set_session_id(id);
  while (Pause(std::clamp(lease / 3, kShortestRenewal, absl::Minutes(5)), stop)) {
    const v1::ErrorReason reason = ReasonOf(renewing.Call<v1::Session>(request).status());
    // The session has ended, as its next step will find.
    if (reason == v1::WRONG_STATE || reason == v1::NOT_FOUND) return;
  }
}

// A publish whose answer was lost may have landed, and the caller must not think otherwise.
absl::Status WithDoubt(const absl::Status& status, std::string_view id) {
  if (!absl::IsUnavailable(status) || ReasonOf(status) != v1::ERROR_REASON_UNSPECIFIED) {
    return status;
  }
  return Error(status.code(), v1::OUTCOME_UNKNOWN, status.message(),
               absl::StrCat("the publish may have landed; session ", id, " will show whether"));
}

absl::Status NoAnswer() { return absl::InternalError("the daemon's reply has no session"); }

}  // namespace

absl::StatusOr<Session> Session::Open(const Client& client, v1::OpenSessionRequest request,
                                      absl::Duration queue_timeout,
                                      const std::function<void()>& on_queued) {
  v1::Session info;
  ABSL_RETURN_IF_ERROR(
      client.connection_->Unary(request, info, {.stop = client.stop_, .finish_attempt = true}));
  Session session(client, std::move(info));
  if (session.info_.state() == v1::Session::STATE_PUBLISHED) {
    session.already_published_ = true;
    return session;
  }
  session.renewer_ =
      std::jthread(KeepRenewing, client, session.id(), FromProto(session.info_.lease()));
  if (session.info_.state() == v1::Session::STATE_QUEUED) {
    if (on_queued) on_queued();
    ABSL_RETURN_IF_ERROR(session.AwaitTurn(queue_timeout));
  }
  return session;
}

absl::Status Session::AwaitTurn(absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  v1::AwaitTurnRequest request;
  request.set_session_id(id());
  while (info_.state() == v1::Session::STATE_QUEUED) {
    const absl::Duration left = deadline - absl::Now();
    if (left <= absl::ZeroDuration()) {
      return Error(absl::StatusCode::kDeadlineExceeded, v1::TIMED_OUT,
                   absl::StrCat("no turn at ", info_.table(), " came within ",
                                absl::FormatDuration(timeout)));
    }
    *request.mutable_timeout() = ToProto(std::min(left, kTurnCall));
    ABSL_ASSIGN_OR_RETURN(v1::Session info, client_.Call<v1::Session>(request));
    Update(std::move(info));
  }
  if (info_.state() != v1::Session::STATE_ROLLED_BACK) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, v1::WRONG_STATE,
               absl::StrCat("the session was rolled back while it waited for its turn: ",
                            info_.rollback_details()));
}

absl::StatusOr<Session> Session::Attach(const Client& client, std::string_view id) {
  v1::GetSessionRequest request;
  request.set_session_id(id);
  ABSL_ASSIGN_OR_RETURN(v1::Session info, client.Call<v1::Session>(request));
  return Session(client, std::move(info));
}

Session::Session(Session&& other) noexcept = default;

Session& Session::operator=(Session&& other) noexcept {
  // The session that this one held ends with `taken`.
  Session taken(std::move(other));
  std::swap(client_, taken.client_);
  std::swap(info_, taken.info_);
  std::swap(already_published_, taken.already_published_);
  std::swap(renewer_, taken.renewer_);
  return *this;
}

Session::~Session() {
  if (renewer_.joinable()) Rollback("its client ended without publishing").IgnoreError();
}

absl::Status Session::Complete() { return Seal(nullptr); }

absl::Status Session::Write(Upload& upload) { return Seal(upload.reader_.get()); }

absl::Status Session::Seal(UploadReader* reader) {
  if (already_published_) return absl::OkStatus();
  v1::WriteRequest start;
  start.mutable_start()->set_session_id(id());
  start.mutable_start()->set_request_id(NewRequestId());
  v1::WriteRequest completion;
  completion.mutable_completion();

  v1::Session info;
  bool answered = false;
  ABSL_RETURN_IF_ERROR(client_.connection_->Run(
      *v1::WriteRequest::descriptor(),
      {.stop = client_.stop_, .can_repeat = [&] { return !reader || reader->CanRepeat(); }},
      [&](Stream& stream) -> absl::Status {
        if (stream.Write(start)) {
          if (reader == nullptr) {
            stream.WriteLast(completion);
          } else {
            ABSL_RETURN_IF_ERROR(reader->SendTo(stream, client_.stop_));
          }
        }
        // The daemon may answer before the end, as it does a repeat of a stream that landed.
        answered = stream.Read(info);
        return absl::OkStatus();
      }));
  if (!answered) return NoAnswer();
  Update(std::move(info));
  return absl::OkStatus();
}

absl::StatusOr<v1::Report> Session::Audit(const AuditPlan& plan) {
  if (already_published_) return info_.report();
  v1::AuditRequest request = plan.request_;
  request.set_session_id(id());
  if (request.request_id().empty()) request.set_request_id(NewRequestId());
  ABSL_RETURN_IF_ERROR(CheckText(request));

  std::optional<v1::Session> info;
  ABSL_RETURN_IF_ERROR(client_.connection_->Run(
      *v1::AuditRequest::descriptor(), {.stop = client_.stop_}, [&](Stream& stream) {
        stream.WriteLast(request);
        for (v1::AuditResponse update; stream.Read(update);) {
          if (update.has_session()) {
            info = std::move(*update.mutable_session());
          } else if (plan.on_progress_) {
            plan.on_progress_(update.progress().fraction());
          }
        }
        return absl::OkStatus();
      }));
  if (!info) return NoAnswer();
  Update(*std::move(info));
  if (plan.on_soft_failure_ && !info_.report().passed() &&
      info_.state() == v1::Session::STATE_AUDITED) {
    plan.on_soft_failure_(info_.report());
  }
  return info_.report();
}

absl::Status Session::ReadSealed(
    absl::FunctionRef<absl::Status(std::string_view, std::string_view)> on_chunk) {
  v1::ReadSealedRequest request;
  request.set_session_id(id());
  bool begun = false;
  return client_.connection_->Run(*v1::ReadSealedRequest::descriptor(),
                                  {.stop = client_.stop_, .can_repeat = [&] { return !begun; }},
                                  [&](Stream& stream) -> absl::Status {
                                    stream.WriteLast(request);
                                    for (v1::ReadSealedResponse piece; stream.Read(piece);) {
                                      begun = true;
                                      ABSL_RETURN_IF_ERROR(on_chunk(piece.part(), piece.chunk()));
                                    }
                                    return absl::OkStatus();
                                  });
}

absl::Status Session::Publish() {
  if (already_published_) return absl::OkStatus();
  v1::PublishRequest request;
  request.set_session_id(id());
  v1::Session info;
  ABSL_RETURN_IF_ERROR(WithDoubt(
      client_.connection_->Unary(request, info, {.stop = client_.stop_, .finish_attempt = true}),
      id()));
  Update(std::move(info));
  return absl::OkStatus();
}

absl::Status Session::PublishGroup(std::span<Session* const> sessions) {
  if (sessions.empty()) return Invalid("a group needs at least one session");
  v1::PublishGroupRequest request;
  for (const Session* session : sessions) request.add_session_ids(session->id());
  const Client& client = sessions.front()->client_;
  v1::PublishGroupResponse response;
  ABSL_RETURN_IF_ERROR(WithDoubt(
      client.connection_->Unary(request, response, {.stop = client.stop_, .finish_attempt = true}),
      sessions.front()->id()));
  if (response.sessions_size() != request.session_ids_size()) return NoAnswer();
  for (int i = 0; i < response.sessions_size(); ++i) sessions[i]->Update(response.sessions(i));
  return absl::OkStatus();
}

absl::Status Session::Rollback(std::string_view details) { return End(false, details); }

absl::Status Session::Fail(std::string_view details) { return End(true, details); }

absl::Status Session::End(bool write_failed, std::string_view details) {
  const bool own = renewer_.joinable();
  // Whether or not the rollback gets through, the lease must now run out.
  Release();
  v1::RollbackRequest request;
  request.set_session_id(id());
  request.set_write_failed(write_failed);
  request.set_details(details);
  if (!CheckText(request).ok()) request.clear_details();
  v1::Session info;
  ABSL_RETURN_IF_ERROR(client_.connection_->Unary(
      request, info,
      own ? CallOptions{.attempt_timeout = kRollbackAttempt, .retry_for = kRollbackRetries}
          : CallOptions{}));
  Update(std::move(info));
  return absl::OkStatus();
}

void Session::Release() { renewer_ = {}; }

void Session::Update(v1::Session info) {
  info_ = std::move(info);
  if (info_.state() == v1::Session::STATE_PUBLISHED ||
      info_.state() == v1::Session::STATE_ROLLED_BACK) {
    Release();
  }
}

}  // namespace tollkeeper::client
