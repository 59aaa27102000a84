#include "server/audit/auditor.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <ranges>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/time/clock.h"
#include "server/audit/caller_sql.h"
#include "server/audit/duckdb/instances.h"
#include "server/audit/scope.h"
#include "server/audit/sql_table.h"
#include "server/audit/verdict.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kLeastMemory = 32 << 20;
constexpr size_t kLargestBlock = 64 << 20;
constexpr absl::Duration kProbeTime = absl::Seconds(10);
// A stopped warehouse takes minutes to start.
constexpr absl::Duration kFindVersionTime = absl::Minutes(10);

absl::StatusOr<Resources> ReadResources(const settings::Section& section) {
  Resources resources;
  ABSL_ASSIGN_OR_RETURN(
      resources.threads,
      section.Integer("threads", std::max(std::thread::hardware_concurrency(), 1U)));
  ABSL_ASSIGN_OR_RETURN(resources.memory_bytes,
                        section.Bytes("memory_limit", resources.memory_bytes));
  ABSL_ASSIGN_OR_RETURN(resources.block_bytes, section.Bytes("block_size", resources.block_bytes));
  ABSL_ASSIGN_OR_RETURN(resources.fast_path, section.Bool("fast_path", resources.fast_path));
  if (resources.memory_bytes < kLeastMemory) {
    return section.Invalid("memory_limit", "must be at least 32MiB");
  }
  if (resources.block_bytes > kLargestBlock) {
    return section.Invalid("block_size", "must be at most 64MiB");
  }
  // DuckDB cannot spill with less than this for each thread.
  resources.threads = std::min<size_t>(resources.threads, resources.memory_bytes / kLeastMemory);
  return resources;
}

v1::Scope ScopeOf(const v1::Check& check) {
  if (check.scope() != v1::SCOPE_UNSPECIFIED) return check.scope();
  return check.has_unique() || check.has_primary_key() ? v1::SCOPE_TARGET : v1::SCOPE_WRITTEN;
}

void AddNotes(const std::vector<std::string>& notes, v1::Report& report) {
  for (const std::string& note : notes) {
    if (!std::ranges::contains(report.notes(), note)) report.add_notes(AsUtf8(note));
  }
}

// The SELECT for rows that a caller names.
absl::StatusOr<std::string> VettedSelect(Connection& connection, WarehouseRows rows) {
  if (!rows.select.empty()) {
    ABSL_ASSIGN_OR_RETURN(const CallerSql query, VetQuery(connection, rows.select));
    rows.select = query.text;
  }
  const absl::StatusOr<std::unique_ptr<Table>> table = OpenWarehouse(connection, rows);
  if (table.ok()) return (*table)->Scan({});
  // To a check, a missing table is bad SQL, so only the words tell them apart.
  const std::string_view message = table.status().message();
  const bool missing = rows.select.empty() && ReasonOf(table.status()) == v1::INVALID_SQL &&
                       (message.contains("has no table") || message.contains("does not exist"));
  return missing ? Error(v1::NOT_FOUND, message) : table.status();
}

absl::Status MoveExport(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error == std::errc::cross_device_link) {
    std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing, error);
  }
  return error ? ErrnoError(error.value(), "cannot write " + to.native()) : absl::OkStatus();
}

class LocalAuditor : public Auditor {
 public:
  LocalAuditor(Resources resources, std::filesystem::path scratch, EngineMap engines)
      : resources_(resources), scratch_(std::move(scratch)), engines_(std::move(engines)) {}

  absl::StatusOr<v1::Report> Run(const Job& job) override {
    for (const v1::Check& check : job.checks) ABSL_RETURN_IF_ERROR(Validate(check));
    ABSL_RETURN_IF_ERROR(Validate(job.read_options));
    if (!job.engine.empty()) {
      ABSL_RETURN_IF_ERROR(FindEngine(engines_, job.engine).status());
    }
    Control control(job.stop, job.deadline, job.progress);
    v1::Report report;
    ABSL_RETURN_IF_ERROR(InWorkspace(control, job.samples, [&](const Workspace& workspace) {
      return Audit(job, workspace, report);
    }));
    control.Step(1);
    control.Advance(1);
    return report;
  }

  absl::StatusOr<std::string> FindVersion(const WarehouseRows& rows,
                                          std::string_view label) override {
    ABSL_ASSIGN_OR_RETURN(Engine * engine, FindEngine(engines_, rows.connection));
    if (!rows.select.empty()) return Error(v1::UNSUPPORTED, "a query has no versions");
    Control control({}, absl::Now() + kFindVersionTime, {});
    std::string version;
    ABSL_RETURN_IF_ERROR(
        InWorkspace(control, true, [&](const Workspace& workspace) -> absl::Status {
          ABSL_ASSIGN_OR_RETURN(const auto connection, engine->Connect(workspace));
          ABSL_ASSIGN_OR_RETURN(version, connection->FindVersion(rows.table, label));
          return absl::OkStatus();
        }));
    return version;
  }

  absl::Status Export(const WarehouseRows& rows, const std::filesystem::path& file,
                      absl::Time deadline) override {
    ABSL_ASSIGN_OR_RETURN(Engine * engine, FindEngine(engines_, rows.connection));
    Control control({}, deadline, {});
    return InWorkspace(control, true, [&](Workspace workspace) -> absl::Status {
      workspace.resources.threads = 1;
      workspace.resources.exporting = true;
      workspace.instances = nullptr;
      ABSL_ASSIGN_OR_RETURN(const auto connection, engine->Connect(workspace));
      ABSL_ASSIGN_OR_RETURN(const std::string select, VettedSelect(*connection, rows));
      const std::filesystem::path written = workspace.scratch / "export.parquet";
      ABSL_RETURN_IF_ERROR(connection->Export(select, written));
      return MoveExport(written, file);
    });
  }

  std::vector<std::string> Engines() const override {
    return std::ranges::to<std::vector>(std::views::keys(engines_));
  }

  absl::Status Probe(std::string_view name) override {
    ABSL_ASSIGN_OR_RETURN(Engine * engine, FindEngine(engines_, name));
    Control control({}, absl::Now() + kProbeTime, {});
    return InWorkspace(control, true, [&](const Workspace& workspace) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const auto connection, engine->Connect(workspace));
      return connection->Query("SELECT 1").status();
    });
  }

 private:
  absl::Status InWorkspace(Control& control, bool samples,
                           absl::FunctionRef<absl::Status(const Workspace&)> work) const {
    ABSL_RETURN_IF_ERROR(control.Check());
    std::error_code ignored;
    std::filesystem::create_directories(scratch_, ignored);
    std::string folder = scratch_ / "audit-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
      return ErrnoError(errno, "cannot create a folder in " + scratch_.native());
    }
    const absl::Cleanup remove = [&] { std::filesystem::remove_all(folder, ignored); };
    return work({resources_, control, folder, samples, &instances_});
  }

  absl::Status Audit(const Job& job, const Workspace& workspace, v1::Report& report) const {
    // The written rows are always counted.
    const v1::Scope written = job.source->Resolve(v1::SCOPE_WRITTEN);
    std::map<v1::Scope, std::vector<const v1::Check*>> scopes = {{written, {}}};
    int window = 0;
    for (const v1::Check& check : job.checks) {
      scopes[job.source->Resolve(ScopeOf(check))].push_back(&check);
      window = std::max(window, HistoryNeeded(check));
      report.add_results();
    }
    std::vector<v1::Report> history;
    if (window > 0 && job.history) {
      ABSL_ASSIGN_OR_RETURN(history, job.history(window));
    }
    for (const auto& [scope, checks] : scopes) {
      ABSL_ASSIGN_OR_RETURN(const ScopeReport found,
                            AuditScope(job, scope, checks, engines_, workspace));
      for (size_t i = 0; i < checks.size(); ++i) {
        // NOLINTNEXTLINE(bugprone-pointer-arithmetic-on-polymorphic-object): Check is final.
        v1::CheckResult& result = *report.mutable_results(checks[i] - job.checks.data());
        result = Judge(*checks[i], found.findings[i], job.now, history);
        result.set_scope(scope);
      }
      if (scope == written) {
        report.set_counted(found.rows.has_value());
        report.set_row_count(found.rows.value_or(0));
      }
      if (report.columns().empty()) {
        report.mutable_columns()->Assign(found.columns.begin(), found.columns.end());
      }
      AddNotes(found.notes, report);
    }
    AddNotes(job.source->Notes(), report);
    return absl::OkStatus();
  }

  const Resources resources_;
  const std::filesystem::path scratch_;
  const EngineMap engines_;
  mutable InstancePool instances_{resources_, scratch_};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Auditor>> Auditor::Open(settings::Settings& settings,
                                                       const std::filesystem::path& scratch) {
  ABSL_ASSIGN_OR_RETURN(const Resources resources, ReadResources(settings["audit"]));
  ABSL_ASSIGN_OR_RETURN(EngineMap engines, OpenEngines(settings["connections"]));
  return std::make_unique<LocalAuditor>(resources, std::filesystem::absolute(scratch),
                                        std::move(engines));
}

}  // namespace tollkeeper::audit
