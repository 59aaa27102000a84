#include "server/sessions/listing.h"

#include "absl/status/status_macros.h"
#include "server/core/verdict.h"
#include "server/sessions/records.h"
#include "server/store/page.h"

namespace tollkeeper::sessions {

namespace keys = store::keys;

absl::StatusOr<v1::Session> Get(store::Store& store, const v1::GetSessionRequest& request) {
  ABSL_ASSIGN_OR_RETURN(SessionRecord record, Load(store, request.session_id()));
  return std::move(*record.mutable_session());
}

absl::StatusOr<v1::ListSessionsResponse> List(store::Store& store,
                                              const v1::ListSessionsRequest& request) {
  const std::string& table = request.table();
  if (!table.empty()) {
    ABSL_RETURN_IF_ERROR(ValidateTable(table));
  }
  v1::ListSessionsResponse response;
  ABSL_RETURN_IF_ERROR(store.Read([&](store::Snapshot& snapshot) {
    const auto add = [&](const auto& link) {
      std::optional<SessionRecord> record = snapshot.Get(keys::Session(link.id()));
      if (!record || record->session().dry_run() ||
          !Includes(record->session().context(), request.context())) {
        return false;
      }
      v1::Session& session = *response.add_sessions() = std::move(*record->mutable_session());
      if (session.has_report()) DropSamples(*session.mutable_report());
      return true;
    };
    if (request.live_only()) {
      return store::FillPage(snapshot, table.empty() ? keys::Live() : keys::Live(table), request,
                             response, add);
    }
    return store::FillPage(snapshot, table.empty() ? keys::Sessions() : keys::Sessions(table),
                           request, response, add);
  }));
  return response;
}

absl::StatusOr<v1::ListAuditsResponse> ListAudits(store::Store& store,
                                                  const v1::ListAuditsRequest& request) {
  ABSL_RETURN_IF_ERROR(ValidateTable(request.table()));
  v1::ListAuditsResponse response;
  ABSL_RETURN_IF_ERROR(store.Read([&](store::Snapshot& snapshot) {
    return store::FillPage(snapshot, keys::Audits(request.table()), request, response,
                           [&](v1::PastAudit& audit) {
                             if (!Includes(audit.context(), request.context())) return false;
                             *response.add_audits() = std::move(audit);
                             return true;
                           });
  }));
  return response;
}

}  // namespace tollkeeper::sessions
