// Auditing a session.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "server/sessions/parts.h"
#include "server/store/request.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::sessions {

// One audit, in two steps, so that a bad request is refused at once even when a good one must
// queue. If it never finishes, the session stays sealed. Not thread-safe.
class Audit {
 public:
  // `request` must outlive it.
  Audit(const Parts& parts, const v1::AuditRequest& request, std::string actor);

  // Quick. Claims the session, which cannot be published until an audit has finished. For a
  // repeated request, it returns the first answer instead.
  absl::StatusOr<std::optional<v1::Session>> Begin();

  // Slow. Runs the checks, and records their verdict.
  absl::StatusOr<v1::Session> Run(std::stop_token stop, std::function<void(double)> progress);

 private:
  absl::StatusOr<std::optional<Version>> Retargeted();
  absl::Status Claim(store::Transaction& transaction, const std::optional<Version>& retargeted);
  absl::Status Plan(const v1::Contract& contract);
  absl::StatusOr<v1::Report> Evaluate();
  void Label(v1::Report& report) const;
  absl::StatusOr<v1::Session> Record(store::Transaction& transaction, const v1::Report& report);

  const Parts& parts_;
  const v1::AuditRequest& request_;
  const std::string actor_;
  const store::Request once_;
  const Claims::Hold hold_;
  SessionRecord record_;
  audit::Job job_;
  // For each of the job's checks, whether the contract requires it.
  std::vector<bool> required_;
};

}  // namespace tollkeeper::sessions
