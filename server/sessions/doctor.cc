#include "server/sessions/doctor.h"

#include <algorithm>
#include <future>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/archive/archive.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::sessions {
namespace {

using v1::Finding;

struct Trial {
  std::string part;
  std::string fix;
  // A sentence about the part, or its fault.
  std::future<absl::StatusOr<std::string>> result;
};

absl::StatusOr<std::string> TryStore(const Parts& parts) {
  return parts.store.Write([&](store::Transaction& transaction) -> absl::StatusOr<std::string> {
    const LogHead head = transaction.head();
    // Rewriting a record unchanged shows that the store takes writes.
    transaction.Put(store::keys::Head(), head);
    return absl::StrCat(parts.store.shared() ? "PostgreSQL" : "SQLite",
                        " reads and writes, at revision ", head.newest().revision());
  });
}

absl::StatusOr<std::string> TryBackend(const Parts& parts, const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, parts.backends.Find(name));
  ABSL_RETURN_IF_ERROR(backend->Probe());
  return "it can be used";
}

absl::StatusOr<std::string> TryArchive(const Parts& parts) {
  ABSL_RETURN_IF_ERROR(parts.archive.Probe());
  return parts.archive.CheckWritable().ok() ? "it reads and writes" : "it can be read";
}

absl::StatusOr<std::string> TryEngine(const Parts& parts, const std::string& name) {
  ABSL_RETURN_IF_ERROR(parts.auditor.Probe(name));
  return "it answers";
}

// A table whose backend has left the settings can no longer be published.
void FindStranded(const Parts& parts, v1::DiagnoseResponse& response) {
  std::map<std::string, std::vector<std::string>> stranded;
  const absl::Status read = parts.store.Read([&](store::Snapshot& snapshot) {
    snapshot.Scan(store::keys::Tables(), [&](const std::string& /*key*/, TableRecord& table) {
      if (!table.backend().empty() && !parts.backends.Find(table.backend()).ok()) {
        stranded[table.backend()].push_back(table.name());
      }
      return true;
    });
    return absl::OkStatus();
  });
  if (!read.ok()) return;  // The store's own finding says so.
  for (const auto& [backend, tables] : stranded) {
    AddFinding(
        response, "backend " + backend, Finding::HEALTH_FAILED,
        absl::StrCat("it is not in the settings, but it has ", tables.front(),
                     tables.size() > 1 ? absl::StrCat(" and ", tables.size() - 1, " more") : ""),
        absl::StrCat("restore [backends.", backend, "], or move or retire its tables"));
  }
}

}  // namespace

v1::DiagnoseResponse Diagnose(const Parts& parts) {
  std::vector<Trial> trials;
  trials.push_back({"store", "check store.url, the database's server and its free space",
                    std::async(std::launch::async, TryStore, std::cref(parts))});
  trials.push_back({"archive", "check archive.url, and that the daemon can reach and write it",
                    std::async(std::launch::async, TryArchive, std::cref(parts))});
  for (const std::string& name : parts.backends.Names()) {
    if (name == backends::Registry::kScratch) continue;
    trials.push_back({"backend " + name,
                      absl::StrCat("check [backends.", name,
                                   "], and that the daemon can reach and write its storage"),
                      std::async(std::launch::async, TryBackend, std::cref(parts), name)});
  }
  for (const std::string& name : parts.auditor.Engines()) {
    trials.push_back(
        {"engine " + name,
         absl::StrCat("check [connections.", name, "], its credential, and that its server is up"),
         std::async(std::launch::async, TryEngine, std::cref(parts), name)});
  }

  v1::DiagnoseResponse response;
  for (Trial& trial : trials) {
    const absl::StatusOr<std::string> result = trial.result.get();
    const std::string hint = HintOf(result.status());
    AddFinding(response, trial.part, result.ok() ? Finding::HEALTH_OK : Finding::HEALTH_FAILED,
               result.ok() ? *result : result.status().message(), hint.empty() ? trial.fix : hint);
  }
  FindStranded(parts, response);
  return response;
}

void AddFinding(v1::DiagnoseResponse& response, std::string_view part, Finding::Health health,
                std::string_view details, std::string_view fix) {
  Finding& finding = *response.add_findings();
  finding.set_part(part);
  finding.set_health(health);
  finding.set_details(AsUtf8(details));
  if (health != Finding::HEALTH_OK) finding.set_fix(AsUtf8(fix));
  response.set_healthy(
      !std::ranges::contains(response.findings(), Finding::HEALTH_FAILED, &Finding::health));
}

}  // namespace tollkeeper::sessions
