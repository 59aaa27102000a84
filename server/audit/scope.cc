#include "server/audit/scope.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/evaluate.h"
#include "server/audit/formats.h"
#include "server/audit/schema.h"
#include "server/audit/sql_table.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

std::optional<Finding> FromStatistics(const v1::Check& check, const Statistics& statistics) {
  if (!statistics.row_count || !check.where().empty()) return {};
  std::vector<Field> fields;
  fields.reserve(statistics.columns.size());
  for (const v1::Column& column : statistics.columns) {
    fields.push_back({{column.name()}, column.type()});
  }
  Finding finding;
  std::string name =
      check.has_drift() ? check.drift().null_rate_column() : check.not_null().column();
  if (!name.empty()) {
    if (const auto column = FindColumn(fields, name); column.ok()) name = fields[*column].path[0];
    const auto nulls = statistics.null_counts.find(name);
    if (nulls == statistics.null_counts.end()) return {};
    finding.count = nulls->second;
  } else if (check.has_schema()) {
    const auto nested = [](const v1::Column& column) { return column.name().contains('.'); };
    const v1::Check::Schema& schema = check.schema();
    if (fields.empty() || schema.no_breaking_change() ||
        std::ranges::any_of(schema.columns(), nested)) {
      return {};
    }
    const absl::StatusOr<Finding> compared = CheckSchema(schema, fields);
    if (!compared.ok()) return {};
    finding = *compared;
  } else if (!check.has_row_count() && !check.has_drift()) {
    return {};
  }
  finding.rows = *statistics.row_count;
  return finding;
}

// A table that is located, but not yet open.
struct Located {
  std::unique_ptr<Source> source;
  Rows rows;
  v1::ReadOptions options;
};

class ScopeAudit {
 public:
  ScopeAudit(const Job& job, v1::Scope scope, const EngineMap& engines, const Workspace& workspace)
      : job_(job), scope_(scope), engines_(engines), workspace_(workspace) {}

  absl::StatusOr<ScopeReport> Run(std::span<const v1::Check* const> checks) {
    ABSL_ASSIGN_OR_RETURN(const Rows rows, job_.source->Open(scope_, job_.engine));
    // The embedded database learns what it may read only once, so every table is located first.
    for (const v1::Check* check : checks) {
      for (const std::string& name : OtherTables(*check)) {
        if (!located_.contains(name)) located_.emplace(name, Locate(name));
      }
    }
    ABSL_RETURN_IF_ERROR(Connect(rows));
    ABSL_ASSIGN_OR_RETURN(Table * table, Open(rows, job_.read_options));
    Tables tables{*table};
    for (const auto& [name, other] : located_) {
      absl::StatusOr<Table*> opened =
          other.ok() ? Open(other->rows, other->options) : other.status();
      if (name == kPublished && IsCheckError(opened.status())) {
        opened = Error(ReasonOf(opened.status()),
                       absl::StrCat("the published version: ", opened.status().message()));
      }
      tables.others.emplace(name, opened);
    }
    ABSL_ASSIGN_OR_RETURN(Evaluation evaluation, Evaluate(checks, tables, embedded_, workspace_));

    ScopeReport report{evaluation.rows, {}, table->Notes(), std::move(evaluation.findings)};
    if (!job_.engine.empty() && embedded_ != nullptr) {
      report.notes.push_back(
          absl::StrCat("the daemon read these rows itself, not the engine ", Quoted(job_.engine)));
    }
    for (const Field& field : table->fields()) {
      if (field.path.size() > 1) continue;
      report.columns.emplace_back().set_name(AsUtf8(field.path[0]));
      report.columns.back().set_type(field.type);
    }
    return report;
  }

 private:
  absl::StatusOr<Located> Locate(const std::string& name) {
    Located located{.options = job_.read_options};
    Source* source = job_.source;
    // A table that references itself does so as the publish would leave it.
    if (name == kPublished || TableKey(name) != TableKey(job_.table)) {
      if (!job_.published) return Error(v1::NOT_FOUND, "nothing has been published");
      ABSL_ASSIGN_OR_RETURN(Job::Published published,
                            job_.published(name == kPublished ? job_.table : name));
      located.source = std::move(published.source);
      located.options = std::move(published.read_options);
      source = located.source.get();
    }
    absl::StatusOr<Rows> rows = source->Open(source->Resolve(v1::SCOPE_TARGET), job_.engine);
    // Rows that are lost must not pass for rows that were never published.
    if (absl::IsNotFound(rows.status())) return Error(v1::INVALID_DATA, rows.status().message());
    ABSL_ASSIGN_OR_RETURN(located.rows, std::move(rows));
    return located;
  }

  absl::Status Connect(const Rows& rows) {
    if (const auto* warehouse = std::get_if<WarehouseRows>(&rows)) {
      connection_name_ = warehouse->connection;
      ABSL_ASSIGN_OR_RETURN(Engine * engine, FindEngine(engines_, connection_name_));
      ABSL_ASSIGN_OR_RETURN(connection_, engine->Connect(workspace_));
      return absl::OkStatus();
    }
    Paths files;
    const auto allow = [&](const Rows& some) {
      if (const auto* embedded = std::get_if<EmbeddedRows>(&some))
        files.append_range(embedded->files);
      const auto* local = std::get_if<FileRows>(&some);
      if (local != nullptr && local->format > v1::FORMAT_CSV) files.append_range(local->files);
    };
    allow(rows);
    for (const auto& [name, other] : located_) {
      if (other.ok()) allow(other->rows);
    }
    ABSL_ASSIGN_OR_RETURN(std::unique_ptr<DuckDb> database, DuckDb::Open(files, workspace_));
    embedded_ = database.get();
    connection_ = std::move(database);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Table>> Make(const Rows& rows, const v1::ReadOptions& options) {
    const auto* warehouse = std::get_if<WarehouseRows>(&rows);
    if (warehouse != nullptr ? warehouse->connection != connection_name_ : embedded_ == nullptr) {
      return Error(v1::UNSUPPORTED, "it is not behind the same connection as the audited rows");
    }
    if (warehouse != nullptr) return OpenWarehouse(*connection_, *warehouse);
    if (const auto* embedded = std::get_if<EmbeddedRows>(&rows)) {
      return OpenSelect(*connection_, embedded->select);
    }
    const auto& [files, format, hold] = std::get<FileRows>(rows);
    if (files.empty()) return Error(v1::INVALID_DATA, "the folder is empty");
    if (format == v1::FORMAT_PARQUET) return OpenParquet(*embedded_, files, workspace_);
    if (format == v1::FORMAT_JSONL) return OpenJsonLines(*embedded_, files, workspace_);
    return OpenCsv(*embedded_, files, options, workspace_);
  }

  absl::StatusOr<Table*> Open(const Rows& rows, const v1::ReadOptions& options) {
    ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Table> table, Make(rows, options));
    return tables_.emplace_back(std::move(table)).get();
  }

  const Job& job_;
  const v1::Scope scope_;
  const EngineMap& engines_;
  const Workspace& workspace_;
  std::map<std::string, absl::StatusOr<Located>> located_;
  // The tables outlive the database, whose functions point into them.
  std::vector<std::unique_ptr<Table>> tables_;
  std::string connection_name_;
  std::unique_ptr<Connection> connection_;
  DuckDb* embedded_ = nullptr;
};

}  // namespace

absl::StatusOr<ScopeReport> AuditScope(const Job& job, v1::Scope scope,
                                       std::span<const v1::Check* const> checks,
                                       const EngineMap& engines, const Workspace& workspace) {
  absl::StatusOr<Statistics> statistics = job.source->Measure(scope);
  if (IsCheckError(statistics.status())) statistics = Statistics{};
  ABSL_RETURN_IF_ERROR(statistics.status());
  std::vector<std::optional<Finding>> proven;
  std::vector<const v1::Check*> open;
  for (const v1::Check* check : checks) {
    if (!proven.emplace_back(FromStatistics(*check, *statistics))) open.push_back(check);
  }

  ScopeReport report{statistics->row_count, statistics->columns};
  if (!open.empty() || !report.rows) {
    absl::StatusOr<ScopeReport> read = ScopeAudit(job, scope, engines, workspace).Run(open);
    if (IsCheckError(read.status())) {
      report.findings.assign(open.size(), read.status());
      if (checks.empty()) {
        report.notes.push_back(
            absl::StrCat("the rows were not counted: ", read.status().message()));
      }
    } else {
      ABSL_ASSIGN_OR_RETURN(report, std::move(read));
    }
  }
  for (size_t i = 0; i < proven.size(); ++i) {
    if (proven[i]) report.findings.emplace(report.findings.begin() + i, *std::move(proven[i]));
  }
  return report;
}

absl::StatusOr<Engine*> FindEngine(const EngineMap& engines, std::string_view name) {
  if (const auto found = engines.find(name); found != engines.end()) return found->second.get();
  return Error(v1::NOT_FOUND, absl::StrCat("there is no connection ", Quoted(name)),
               engines.empty() ? "the daemon's settings name none"
                               : absl::StrCat("the daemon's settings name: ",
                                              absl::StrJoin(std::views::keys(engines), ", ")));
}

}  // namespace tollkeeper::audit
