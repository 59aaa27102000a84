#include "server/sessions/lease.h"

#include "absl/status/status_macros.h"
#include "server/core/error.h"
#include "server/core/time.h"
#include "server/sessions/records.h"
#include "server/signals/board.h"
#include "server/store/request.h"

namespace tollkeeper::sessions {

using v1::Session;

absl::StatusOr<google::protobuf::Duration> LeaseFor(const Parts& parts,
                                                    const google::protobuf::Duration& asked,
                                                    absl::Duration fallback) {
  const absl::Duration lease = FromProto(asked);
  if (lease == absl::ZeroDuration()) return ToProto(fallback);
  if (lease < absl::ZeroDuration()) return Error(v1::INVALID_ARGUMENT, "the lease is negative");
  if (lease <= parts.options.max_lease) return ToProto(lease);
  return Error(
      v1::LIMIT_EXCEEDED,
      absl::StrCat("a lease lasts at most ", absl::FormatDuration(parts.options.max_lease)),
      "ask for less, and renew it");
}

absl::StatusOr<Session> Renew(const Parts& parts, const v1::RenewSessionRequest& request) {
  return parts.store.Write([&](store::Transaction& transaction) -> absl::StatusOr<Session> {
    ABSL_ASSIGN_OR_RETURN(SessionRecord record,
                          Load(transaction, request.session_id(), Step::kRenew));
    Session& session = *record.mutable_session();
    ABSL_ASSIGN_OR_RETURN(*session.mutable_lease(),
                          LeaseFor(parts, request.lease(), FromProto(session.lease())));
    ExtendLease(record, transaction.now());
    Save(transaction, record);
    return session;
  });
}

absl::StatusOr<Session> Rollback(const Parts& parts, const v1::RollbackRequest& request,
                                 std::string_view actor) {
  ABSL_RETURN_IF_ERROR(signals::ValidateDetails(request.details()));
  const std::string details =
      absl::StrCat(request.write_failed() ? "the write failed" : "the caller gave it up",
                   request.details().empty() ? "" : ": ", request.details());
  std::optional<SessionRecord> ended;
  const auto change = [&](store::Transaction& transaction) -> absl::StatusOr<Session> {
    ABSL_ASSIGN_OR_RETURN(SessionRecord record,
                          Load(transaction, request.session_id(), Step::kRollBack));
    if (!HasEnded(record.session().state())) {
      RollBack(transaction, record,
               request.write_failed() ? Session::ROLLBACK_REASON_WRITE_FAILED
                                      : Session::ROLLBACK_REASON_REQUESTED,
               details, actor);
      ended = record;
    }
    return record.session();
  };
  ABSL_ASSIGN_OR_RETURN(
      Session session,
      store::Request(actor, request.request_id(), request).Once(parts.store, change));
  if (ended) CleanUp(parts, *ended);
  return session;
}

}  // namespace tollkeeper::sessions
