#include "server/audit/evaluate.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/scan.h"
#include "server/audit/schema.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kSampleColumns = 8;

class Evaluator {
 public:
  Evaluator(std::span<const v1::Check* const> checks, Tables& tables, DuckDb* embedded,
            const Workspace& workspace)
      : checks_(checks),
        tables_(tables),
        table_(tables.audited),
        connection_(table_.connection()),
        embedded_(embedded),
        workspace_(workspace) {}

  absl::StatusOr<Evaluation> Run() {
    ABSL_RETURN_IF_ERROR(CompileAll());
    ABSL_ASSIGN_OR_RETURN(const bool guessed, ScanOnGuesses());
    if (!guessed) {
      ABSL_RETURN_IF_ERROR(Settle());
      ABSL_RETURN_IF_ERROR(ScanAll());
    }
    Evaluation evaluation{rows_};
    for (size_t i = 0; i < tasks_.size(); ++i) {
      Task& task = tasks_[i];
      workspace_.control.Step(1.0 / (tasks_.size() - i + 1));
      if (task.status.ok()) {
        ABSL_RETURN_IF_ERROR(Blame(task, Ran(Finish(*checks_[i], task))));
      }
      evaluation.findings.push_back(task.status.ok() ? absl::StatusOr<Finding>(task.finding)
                                                     : task.status);
    }
    return evaluation;
  }

 private:
  // Makes an error the task's own if it can be. Returns what is left.
  absl::Status Blame(Task& task, const absl::Status& status) {
    const auto published = tables_.others.find(kPublished);
    const bool unpublished = ReasonOf(status) == v1::NOT_FOUND &&
                             published != tables_.others.end() &&
                             status == published->second.status();
    if (!IsCheckError(status) && !unpublished) return status;
    task.status = status;
    return absl::OkStatus();
  }

  // The outcome of a query. The reader knows better than the engine why it failed.
  absl::Status Ran(const absl::Status& status) {
    if (status.ok()) return status;
    ABSL_RETURN_IF_ERROR(table_.failure());
    for (const auto& [name, other] : tables_.others) {
      if (other.ok()) {
        ABSL_RETURN_IF_ERROR((*other)->failure());
      }
    }
    if (workspace_.samples || ReasonOf(status) != v1::INVALID_DATA) return status;
    return Error(v1::INVALID_DATA, "the engine refused a value; turn samples on to see which");
  }

  absl::Status CompileAll() {
    tasks_ = std::vector<Task>(checks_.size());
    for (size_t i = 0; i < tasks_.size(); ++i) {
      const auto compile = [&]() -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(tasks_[i].plan, Compile(*checks_[i], tables_));
        if (!checks_[i]->has_schema()) return absl::OkStatus();
        ABSL_ASSIGN_OR_RETURN(tasks_[i].finding, CheckSchema(checks_[i]->schema(), tables_));
        return absl::OkStatus();
      };
      ABSL_RETURN_IF_ERROR(Blame(tasks_[i], compile()));
    }
    return absl::OkStatus();
  }

  // Whether one scan can prove the table's guesses. A caller's query need not read every row.
  bool CanGuess() const {
    return !table_.settled() && workspace_.resources.fast_path && tables_.others.empty() &&
           !table_.doubted() && std::ranges::all_of(tasks_, [](const Task& task) {
             return task.status.ok() && task.plan.with.empty() && task.plan.query.empty();
           });
  }

  // False if the table must be settled first.
  absl::StatusOr<bool> ScanOnGuesses() {
    if (!CanGuess()) return false;
    const absl::Status status = ScanAll();
    if (status.ok()) return true;
    if (!IsCheckError(status) || (!table_.doubted() && !table_.failure().ok())) return status;
    return false;
  }

  absl::Status Settle() {
    bool changed = !table_.settled();
    workspace_.control.Step(0.4);
    ABSL_RETURN_IF_ERROR(table_.Settle());
    for (auto& [name, other] : tables_.others) {
      if (!other.ok() || (*other)->settled()) continue;
      changed = true;
      const absl::Status status = (*other)->Settle();
      if (!IsCheckError(status)) {
        ABSL_RETURN_IF_ERROR(status);
      }
      if (!status.ok()) other = status;
    }
    return changed ? CompileAll() : absl::OkStatus();
  }

  absl::Status ScanGroup(std::span<Task* const> group) {
    const absl::StatusOr<int64_t> rows = Scan(group, table_, embedded_, workspace_);
    if (rows.ok()) rows_ = *rows;
    const absl::Status status = Ran(rows.status());
    if (!IsCheckError(status) || !table_.settled() || !table_.failure().ok() || group.empty()) {
      return status;
    }
    if (group.size() == 1) return Blame(*group[0], status);
    // Some check raised the error, which must not cost the others their answers.
    ABSL_RETURN_IF_ERROR(ScanGroup(group.first(group.size() / 2)));
    return ScanGroup(group.subspan(group.size() / 2));
  }

  absl::Status ScanAll() {
    rows_ = -1;
    const std::vector<std::vector<Task*>> groups = Fuse(tasks_);
    for (size_t i = 0; i < groups.size(); ++i) {
      workspace_.control.Step(0.9 / (groups.size() - i));
      ABSL_RETURN_IF_ERROR(ScanGroup(groups[i]));
      workspace_.control.Advance(1);
    }
    return rows_ < 0 ? ScanGroup({}) : absl::OkStatus();
  }

  // What a check needs beyond the shared scan.
  absl::Status Finish(const v1::Check& check, Task& task) {
    if (check.has_query()) return RunQuery(task);
    if (check.has_metric()) return RunMetric(task);
    if (!task.plan.keys.empty()) {
      ABSL_RETURN_IF_ERROR(CountRepeats(task));
    }
    if (!workspace_.samples || check.has_drift()) return absl::OkStatus();
    if (!task.positions.empty()) return FetchSamples(task);
    return task.plan.counts_rows() && task.finding.count > 0 ? SelectSamples(task)
                                                             : absl::OkStatus();
  }

  // The check's own columns, then the table's first.
  std::vector<size_t> SampleColumns(const Plan& plan) const {
    std::vector<size_t> columns = plan.columns;
    const std::vector<Field>& fields = table_.fields();
    // Not every engine can cast nested values to text.
    if (embedded_ == nullptr) {
      std::erase_if(columns, [&](size_t i) { return fields[i].type == v1::COLUMN_TYPE_OTHER; });
    }
    const size_t most = table_.columnar() ? columns.size() + 1 : kSampleColumns;
    for (size_t i = 0; i < fields.size() && columns.size() < most; ++i) {
      if (fields[i].path.size() > 1 || fields[i].type == v1::COLUMN_TYPE_OTHER) continue;
      if (!std::ranges::contains(columns, i)) columns.push_back(i);
    }
    return columns;
  }

  absl::Status FetchSamples(Task& task) {
    std::vector<int64_t>& positions = task.positions;
    std::ranges::sort(positions);
    if (positions.size() > kSampleRows) positions.resize(kSampleRows);
    ABSL_ASSIGN_OR_RETURN(task.finding.samples, table_.Fetch(positions, SampleColumns(task.plan)));
    return absl::OkStatus();
  }

  absl::Status AddSamples(Task& task, const std::string& select,
                          const std::vector<std::string>& names) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> rows,
                          connection_.Query(connection_.dialect().Limit(select, kSampleRows)));
    for (const TextRow& row : rows) {
      if (task.finding.samples.size() == kSampleRows) break;
      Sample& sample = task.finding.samples.emplace_back();
      for (size_t i = 0; i < std::min(row.size(), names.size()); ++i)
        AddCell(sample, names[i], row[i]);
    }
    return absl::OkStatus();
  }

  absl::Status SelectSamples(Task& task) {
    const Plan& plan = task.plan;
    std::vector<std::string> names;
    std::vector<std::string> values;
    for (const size_t column : SampleColumns(plan)) {
      ABSL_ASSIGN_OR_RETURN(const Operand text, table_.Read(column, Want::kText));
      names.push_back(NameOf(table_.fields()[column]));
      values.push_back(absl::StrCat(text.sql, " AS v", values.size()));
    }
    if (values.empty()) return absl::OkStatus();
    return AddSamples(task,
                      absl::StrCat(plan.with, "SELECT ", absl::StrJoin(values, ", "), " FROM ",
                                   From(table_.Scan(plan.aliases), plan.join), " WHERE ",
                                   plan.IfViolation("1"), " = 1"),
                      names);
  }

  // Groups the keys themselves, though only those with a tied hash if the scan found the ties.
  absl::Status CountRepeats(Task& task) {
    const Plan& plan = task.plan;
    if (task.ties && task.ties->hashes.empty()) return absl::OkStatus();
    std::string scan = table_.Scan(plan.aliases);
    std::string filter = plan.key_filter.empty() ? "TRUE" : plan.key_filter;
    if (task.ties) {
      ABSL_ASSIGN_OR_RETURN(
          const std::string tied,
          embedded_->AddFunction([&ties = *task.ties](auto batch, const int64_t*, bool* answers) {
            for (const uint64_t hash : batch) *answers++ = ties.Has(hash);
          }));
      absl::StrAppend(&filter, " AND ", tied, HashArguments(plan, table_));
      if (table_.zones().count > 1) scan = table_.ScanZones(plan.aliases, task.ties->zones);
    }
    const std::string position = workspace_.samples ? table_.Position() : "";
    const std::string keys = absl::StrJoin(plan.keys, ", ");
    std::string shown;
    if (workspace_.samples) {
      shown = position.empty() ? ", " + keys
                               : absl::StrCat(", min(", position, "), max(", position, ")");
    }
    ABSL_ASSIGN_OR_RETURN(
        const std::vector<TextRow> rows,
        connection_.Query(connection_.dialect().Limit(
            absl::StrCat(plan.with, "SELECT count(*) OVER ()", shown, " FROM ", From(scan),
                         " WHERE ", filter, " GROUP BY ", keys, " HAVING count(*) > 1",
                         position.empty() ? "" : " ORDER BY 2"),
            kSampleRows)));
    task.ties.reset();
    for (const TextRow& row : rows) {
      ABSL_ASSIGN_OR_RETURN(task.finding.repeated_keys, AsCount(row.at(0)));
      if (!position.empty()) {
        ABSL_ASSIGN_OR_RETURN(task.positions.emplace_back(), AsCount(row.at(1)));
        ABSL_ASSIGN_OR_RETURN(task.positions.emplace_back(), AsCount(row.at(2)));
      } else if (workspace_.samples) {
        Sample& sample = task.finding.samples.emplace_back();
        for (size_t i = 0; i < plan.keys.size(); ++i) {
          AddCell(sample, NameOf(table_.fields()[plan.key_columns[i]]), row.at(i + 1));
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunQuery(Task& task) {
    const auto select = [&](std::string_view what) {
      return absl::StrCat("SELECT ", what, " FROM ", task.plan.query, " q");
    };
    ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> count, connection_.Query(select("count(*)")));
    const bool answered = count.size() == 1 && count[0].size() == 1;
    ABSL_ASSIGN_OR_RETURN(task.finding.count, AsCount(answered ? count[0][0] : std::nullopt));
    if (!workspace_.samples || task.finding.count == 0) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::vector<Field> fields, connection_.Describe(select("*")));
    std::vector<std::string> names;
    for (const Field& field : fields) {
      if (field.path.size() == 1 && names.size() < kSampleColumns) names.push_back(field.path[0]);
    }
    return AddSamples(task, select("*"), names);
  }

  absl::Status RunMetric(Task& task) {
    const std::string select = absl::StrCat("SELECT * FROM ", task.plan.query, " q");
    ABSL_ASSIGN_OR_RETURN(const std::vector<Field> fields, connection_.Describe(select));
    if (fields.size() != 1 || !Fits(fields[0].type, v1::COLUMN_TYPE_NUMBER)) {
      return Error(v1::INVALID_SQL, "a metric must select one number");
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> rows,
                          connection_.Query(connection_.dialect().Limit(select, 2)));
    if (rows.size() > 1) return Error(v1::INVALID_SQL, "the metric gave more than one row");
    if (!rows.empty()) {
      ABSL_ASSIGN_OR_RETURN(task.finding.value, AsDouble(rows[0].at(0)));
    }
    return absl::OkStatus();
  }

  const std::span<const v1::Check* const> checks_;
  Tables& tables_;
  Table& table_;
  Connection& connection_;
  DuckDb* const embedded_;
  const Workspace& workspace_;
  std::vector<Task> tasks_;
  int64_t rows_ = -1;
};

}  // namespace

absl::StatusOr<Evaluation> Evaluate(std::span<const v1::Check* const> checks, Tables& tables,
                                    DuckDb* embedded, const Workspace& workspace) {
  return Evaluator(checks, tables, embedded, workspace).Run();
}

}  // namespace tollkeeper::audit
