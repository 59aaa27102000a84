#include "server/sessions/production.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "server/sessions/records.h"
#include "server/sessions/terms.h"
#include "server/signals/ledger.h"

namespace tollkeeper::sessions {
namespace {

absl::StatusOr<std::vector<PublishRecord>> History(store::Store& store, std::string_view table,
                                                   int count) {
  return store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<std::vector<PublishRecord>> {
    std::vector<PublishRecord> publishes;
    snapshot.Scan(store::keys::History(table), [&](const std::string&, PublishRecord& publish) {
      publishes.push_back(std::move(publish));
      return std::ssize(publishes) < count;
    });
    return publishes;
  });
}

absl::StatusOr<audit::Job::Published> Published(const Parts& parts, const v1::Session& session,
                                                std::string_view name,
                                                const v1::ReadOptions& own_options) {
  ABSL_RETURN_IF_ERROR(ValidateTable(name));
  const bool own = absl::EqualsIgnoreCase(name, session.table());
  audit::Job::Published published;
  TableRecord table;
  Context context;
  bool in_context = false;
  ABSL_RETURN_IF_ERROR(parts.store.Read([&](store::Snapshot& snapshot) -> absl::Status {
    table = signals::TableOf(snapshot, name);
    context = Project(table, session.context());
    in_context = signals::RecordOf(snapshot, name, context).was_raised();
    ABSL_ASSIGN_OR_RETURN(published.read_options, ReadOptionsUnder(ContractOf(snapshot, name), {}));
    return absl::OkStatus();
  }));
  if (own) published.read_options = own_options;
  if (!in_context) context.clear();
  if (!in_context && own) {
    // A new partition is compared with the one that was published last.
    ABSL_ASSIGN_OR_RETURN(const auto latest, History(parts.store, name, 1));
    if (!latest.empty()) context = latest.front().context();
  }

  // A table that came into the backend by another route has no record of it.
  const std::string& home = !table.backend().empty() ? table.backend()
                            : session.dry_run()      ? parts.backends.default_name()
                                                     : session.backend();
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, parts.backends.Find(home));
  ABSL_ASSIGN_OR_RETURN(published.source, backend->LocatePublished(table.name(), context));
  return published;
}

}  // namespace

void OfferProduction(const Parts& parts, const v1::Session& session, audit::Job& job) {
  job.published = [&parts, &session, options = job.read_options](std::string_view table) {
    return Published(parts, session, table, options);
  };
  job.history = [&parts, &session](int count) -> absl::StatusOr<std::vector<v1::Report>> {
    ABSL_ASSIGN_OR_RETURN(auto publishes, History(parts.store, session.table(), count));
    std::vector<v1::Report> reports;
    reports.reserve(publishes.size());
    for (PublishRecord& publish : publishes) {
      reports.push_back(std::move(*publish.mutable_report()));
    }
    return reports;
  };
}

}  // namespace tollkeeper::sessions
