#include "server/history/versions.h"

#include "absl/status/status_macros.h"
#include "server/core/readiness.h"
#include "server/core/verdict.h"
#include "server/sessions/history.h"
#include "server/signals/board.h"
#include "server/signals/ledger.h"
#include "server/store/page.h"

namespace tollkeeper::history {
namespace {

v1::PublishedVersion Listed(const TableRecord& table, const PublishRecord& publish) {
  v1::PublishedVersion listed;
  listed.set_table(table.name());
  *listed.mutable_context() = publish.context();
  listed.set_version(sessions::LabelOf(publish.version()));
  listed.set_session_id(publish.session_id());
  listed.set_revision(publish.revision());
  *listed.mutable_publish_time() = publish.time();
  listed.set_actor(publish.actor());
  listed.set_status(Passed(publish.report()) ? v1::Signal::STATUS_READY
                                             : v1::Signal::STATUS_DEGRADED);
  *listed.mutable_audit() = Summarize(publish.report());
  listed.mutable_audit()->set_contract_version(publish.contract_version());
  for (const std::string& name : FailedChecks(publish.report())) listed.add_failed_checks(name);
  if (sessions::HasCopy(publish.version())) listed.set_archive_id(publish.version().archive_id());
  listed.set_withdrawn(publish.withdrawn());
  listed.set_reverted_to(publish.reverted_to());
  return listed;
}

}  // namespace

absl::StatusOr<v1::ListVersionsResponse> ListVersions(store::Store& store,
                                                      const v1::ListVersionsRequest& request) {
  ABSL_RETURN_IF_ERROR(signals::ValidateKey(request.table(), request.context()));
  v1::ListVersionsResponse response;
  ABSL_RETURN_IF_ERROR(store.Read([&](store::Snapshot& snapshot) {
    const TableRecord table = signals::TableOf(snapshot, request.table());
    const Context context = Project(table, request.context());
    return store::FillPage(snapshot, store::keys::History(request.table()), request, response,
                           [&](const PublishRecord& publish) {
                             if (!Includes(publish.context(), context)) return false;
                             *response.add_versions() = Listed(table, publish);
                             return true;
                           });
  }));
  return response;
}

absl::StatusOr<PublishRecord> FindPublish(store::Snapshot& snapshot, std::string_view table,
                                          const Context& context, std::string_view version) {
  std::optional<PublishRecord> found;
  snapshot.Scan(store::keys::History(table), [&](const std::string&, PublishRecord& publish) {
    if (Includes(publish.context(), context) &&
        (publish.session_id() == version || sessions::LabelOf(publish.version()) == version)) {
      found = std::move(publish);
    }
    return !found;
  });
  if (found) return *std::move(found);
  return Error(v1::NOT_FOUND,
               absl::StrCat(Describe(table, context), " has no version ", Quoted(version)),
               "`tollkeeper history` lists its versions");
}

absl::Status CheckStillThere(archive::Archive& archive, const Version& version) {
  if (!version.released()) return absl::OkStatus();
  const absl::Status whole = archive::Inspect(archive, CopyOf(version)).status();
  return ReasonOf(whole) == v1::ARCHIVE_DAMAGED ? NotKept(version) : whole;
}

archive::Copy CopyOf(const Version& version) {
  return {version.archive_id(), TableKey(version.table()), sessions::DescribeVersion(version)};
}

absl::Status NotKept(const Version& version) {
  return Error(v1::NOT_FOUND,
               absl::StrCat("the archive keeps no copy of ", sessions::DescribeVersion(version)),
               "archive.keep says how many versions of each target it retains");
}

}  // namespace tollkeeper::history
