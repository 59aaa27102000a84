#include "server/core/session.h"

#include "absl/strings/str_cat.h"
#include "server/core/error.h"
#include "server/core/names.h"
#include "server/core/time.h"

namespace tollkeeper {
namespace {

using v1::Session;

absl::Status Refuse(const Session& session, std::string_view state, std::string_view hint = {}) {
  return Error(v1::WRONG_STATE, absl::StrCat("session ", session.id(), " ", state), hint);
}

}  // namespace

absl::Status Allows(const SessionRecord& record, Step step) {
  const Session& session = record.session();
  if (step == Step::kPublish && session.dry_run()) {
    return Refuse(session, "is a dry run, which cannot be published");
  }
  const bool upkeep = step == Step::kRenew || step == Step::kRollBack;
  switch (session.state()) {
    case Session::STATE_QUEUED:
      if (upkeep) return absl::OkStatus();
      return Refuse(session, "is still queued", "wait for its turn first");
    case Session::STATE_OPEN:
      if (upkeep || step == Step::kWrite) return absl::OkStatus();
      return Refuse(session, "is still being written", "complete the write first");
    case Session::STATE_SEALED:
      if (step == Step::kPublish) {
        return Refuse(session, "has not finished an audit", "audit it, and then publish");
      }
      [[fallthrough]];
    case Session::STATE_AUDITED:
      if (step != Step::kWrite) return absl::OkStatus();
      return Refuse(session, "is already sealed", "open another session to write again");
    case Session::STATE_PUBLISHING:
      if (step == Step::kRenew) return absl::OkStatus();
      if (step != Step::kPublish) return Refuse(session, "is being published");
      return Error(v1::BUSY, absl::StrCat("session ", session.id(), " is being published"),
                   "repeat the call to learn how it ended");
    case Session::STATE_PUBLISHED:
      if (step == Step::kPublish) return absl::OkStatus();
      return Refuse(session, "is already published");
    case Session::STATE_ROLLED_BACK:
      if (step == Step::kRollBack) return absl::OkStatus();
      if (step == Step::kPublish && record.refusal() != v1::ERROR_REASON_UNSPECIFIED) {
        return Error(record.refusal(), session.rollback_details(),
                     record.refusal() == v1::CONFLICT
                         ? "nothing was published; run the load again, or queue for your turn"
                         : "nothing was published; run the load again");
      }
      return Refuse(session, absl::StrCat("was rolled back: ", session.rollback_details()),
                    "open a new session");
    default:
      return Error(v1::INTERNAL, absl::StrCat("session ", session.id(), " has an unknown state"));
  }
}

bool HasEnded(Session::State state) {
  return state == Session::STATE_PUBLISHED || state == Session::STATE_ROLLED_BACK;
}

Upkeep UpkeepOf(const LiveSession& session, bool claim_held, absl::Time now) {
  if (claim_held) return Upkeep::kNone;
  // The backend may have committed, so no lease can end this one.
  if (session.state() == Session::STATE_PUBLISHING) return Upkeep::kRecover;
  if (session.has_claim()) return Upkeep::kReleaseClaim;
  return now < FromProto(session.expire_time()) ? Upkeep::kNone : Upkeep::kExpire;
}

bool Overlap(const Target& a, const Target& b) {
  return a.nested() || b.nested() ? Agree(a.partition(), b.partition())
                                  : Equal(a.partition(), b.partition());
}

}  // namespace tollkeeper
