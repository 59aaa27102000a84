#include "server/backends/contract/trial.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/crypto.h"
#include "server/core/error.h"

namespace tollkeeper::backends {

absl::Status Expect(bool holds, std::string_view complaint) {
  return holds ? absl::OkStatus() : Error(v1::INTERNAL, complaint);
}

absl::StatusOr<std::string> Trial::NewTable() {
  ABSL_ASSIGN_OR_RETURN(std::string table,
                        sampler_.CreateTable("tollkeeper_test_" + RandomId().substr(0, 12)));
  return tables_.emplace_back(std::move(table));
}

absl::StatusOr<Version*> Trial::Open(const std::string& table, v1::WriteMode mode) {
  if (mode == v1::WRITE_MODE_UNSPECIFIED) {
    const absl::StatusOr<Version*> replacing = Open(table, v1::WRITE_MODE_REPLACE);
    const bool refused = ReasonOf(replacing.status()) == v1::UNSUPPORTED;
    return refused ? Open(table, v1::WRITE_MODE_APPEND) : replacing;
  }
  Version version;
  version.set_session_id(RandomId());
  version.set_table(table);
  version.set_format(v1::FORMAT_CSV);
  version.set_mode(mode);
  ABSL_ASSIGN_OR_RETURN(*version.mutable_target(), backend_.TargetOf(version));
  Version& kept = versions_.emplace_back(std::move(version));
  ABSL_RETURN_IF_ERROR(backend_.Create(kept));
  ABSL_RETURN_IF_ERROR(Expect(!kept.ref().empty(), "a new version has no ref"));
  return &kept;
}

absl::StatusOr<Version*> Trial::Stage(const std::string& table, const Ids& ids,
                                      v1::WriteMode mode) {
  ABSL_ASSIGN_OR_RETURN(Version * version, Open(table, mode));
  ABSL_RETURN_IF_ERROR(sampler_.Write(*version, ids));
  ABSL_RETURN_IF_ERROR(backend_.Seal(*version, {}));
  return version;
}

absl::StatusOr<Version*> Trial::Ready(const std::string& table, const Ids& ids,
                                      v1::WriteMode mode) {
  ABSL_ASSIGN_OR_RETURN(Version * version, Stage(table, ids, mode));
  ABSL_RETURN_IF_ERROR(backend_.Prepare(*version));
  return version;
}

absl::Status Trial::Publish(Version version) { return backend_.Publish({&version, 1}); }

absl::StatusOr<bool> Trial::Recover(Version version) { return backend_.Recover({&version, 1}); }

absl::Status Trial::Load(const std::string& table, const Ids& ids, v1::WriteMode mode) {
  ABSL_ASSIGN_OR_RETURN(Version * version, Ready(table, ids, mode));
  return Finish(*version);
}

absl::StatusOr<Version*> Trial::Published(const std::string& table, const Ids& ids) {
  ABSL_ASSIGN_OR_RETURN(Version * version, Ready(table, ids));
  ABSL_RETURN_IF_ERROR(Finish(*version));
  return version;
}

absl::StatusOr<Version*> Trial::Restored(const Version& earlier) {
  ABSL_ASSIGN_OR_RETURN(Version * version, Open(earlier.table(), earlier.mode()));
  ABSL_RETURN_IF_ERROR(backend_.Restore(*version, earlier));
  ABSL_RETURN_IF_ERROR(Expect(!version->sealed_ref().empty(), "a restore set no sealed_ref"));
  return version;
}

absl::Status Trial::Finish(Version& version) {
  ABSL_RETURN_IF_ERROR(backend_.Publish({&version, 1}));
  ABSL_RETURN_IF_ERROR(Expect(!version.published_ref().empty(), "a publish set no published_ref"));
  return backend_.Discard(version);
}

absl::Status Trial::ExpectRows(const std::string& table, const Ids& ids, std::string_view when) {
  ABSL_ASSIGN_OR_RETURN(Ids found, sampler_.ReadPublished(table));
  std::ranges::sort(found);
  return Expect(found == ids, absl::StrCat(when, ", production holds [", absl::StrJoin(found, ", "),
                                           "], not [", absl::StrJoin(ids, ", "), "]"));
}

absl::Status Trial::CleanUp() {
  absl::Status status;
  for (const Version& version : std::exchange(versions_, {})) {
    status.Update(backend_.Discard(version));
  }
  for (const std::string& table : std::exchange(tables_, {})) {
    status.Update(sampler_.DropTable(table));
  }
  return status;
}

}  // namespace tollkeeper::backends
