#include "server/backends/iceberg/scan/snapshot_source.h"

#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/backends/iceberg/scan/select.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

// As the audit would name it after reading the rows.
v1::ColumnType ColumnTypeOf(const Field& field) {
  const std::string& type = field.type;
  if (type == "string" || type == "uuid" || type == "unknown") return v1::COLUMN_TYPE_TEXT;
  if (type == "int" || type == "long" || (type == "decimal" && field.scale == 0)) {
    return v1::COLUMN_TYPE_INTEGER;
  }
  if (type == "float" || type == "double" || type == "decimal") return v1::COLUMN_TYPE_NUMBER;
  if (type == "boolean") return v1::COLUMN_TYPE_BOOLEAN;
  if (type == "date") return v1::COLUMN_TYPE_DATE;
  if (type.starts_with("timestamp")) return v1::COLUMN_TYPE_TIMESTAMP;
  return v1::COLUMN_TYPE_OTHER;
}

// The sum over the files, if each has a count and the sum fits.
std::optional<int64_t> Sum(const Files& files, auto count_of) {
  int64_t sum = 0;
  for (const ContentFile* file : files) {
    const int64_t* count = count_of(*file);
    if (count == nullptr || __builtin_add_overflow(sum, *count, &sum)) return std::nullopt;
  }
  return sum;
}

Statistics StatisticsOf(const Plan& plan, const Schema& schema) {
  Statistics statistics;
  // Where some rows are left out, the files' counts are only upper bounds, which is enough for
  // zero.
  const bool exact = plan.deletes.empty() && plan.filter.empty();
  if (exact)
    statistics.row_count = Sum(plan.data, [](const ContentFile& file) { return &file.rows; });
  for (const Field& field : schema) {
    v1::Column& column = statistics.columns.emplace_back();
    column.set_name(field.name);
    column.set_type(ColumnTypeOf(field));
    // Writers count the nulls of a nested column's leaves, not its own.
    if (field.is_nested()) continue;
    const std::optional<int64_t> nulls =
        Sum(plan.data, [&](const ContentFile& file) { return file.null_counts.Find(field.id); });
    if (nulls && (exact || *nulls == 0)) statistics.null_counts[field.name] = *nulls;
  }
  return statistics;
}

// What is wrong with the table's files makes the checks errors. Other trouble fails the call.
absl::Status ForAudit(const absl::Status& status, bool embedded) {
  if (!IsTableFault(status)) return status;
  const std::string hint = HintOf(status);
  std::string message(status.message());
  // A result shows the message alone.
  if (!hint.empty()) {
    absl::StrAppend(&message, "; ", hint);
  } else if (embedded && ReasonOf(status) == v1::UNSUPPORTED) {
    absl::StrAppend(&message, "; the embedded engine cannot read that exactly, so audit on a ",
                    "remote engine such as Trino");
  }
  return Error(v1::UNSUPPORTED, message);
}

class SnapshotSource : public Source {
 public:
  SnapshotSource(objects::Storage& storage, EngineOptions engine, SnapshotView view)
      : storage_(storage), engine_(std::move(engine)), view_(std::move(view)) {}

  v1::Scope Resolve(v1::Scope scope) const override {
    if (scope == v1::SCOPE_WRITTEN && view_.base) return scope;
    if (scope != v1::SCOPE_CONTEXT) return v1::SCOPE_TARGET;
    for (const auto& [key, value] : view_.context) {
      if (std::ranges::contains(filter_, key, &Condition::key)) continue;
      notes_.insert(absl::StrCat("the context's key ", Quoted(key),
                                 " is not a column, so it does not narrow the context's rows"));
    }
    return filter_.empty() ? v1::SCOPE_TARGET : scope;
  }

  absl::StatusOr<Statistics> Measure(v1::Scope scope) override {
    const absl::StatusOr<Plan> plan = PlanFor(scope);
    if (plan.ok()) return StatisticsOf(*plan, view_.schema);
    // Open() will say why, unless a remote engine can read what we cannot.
    if (IsTableFault(plan.status()) || !engine_.connection.empty()) return Statistics();
    return plan.status();
  }

  absl::StatusOr<Rows> Open(v1::Scope scope, std::string_view engine) override {
    if (engine.empty()) engine = engine_.connection;
    absl::StatusOr<Rows> rows = engine.empty() ? OpenEmbedded(scope) : OpenRemote(scope, engine);
    if (!rows.ok()) return ForAudit(rows.status(), engine.empty());
    return rows;
  }

  std::vector<std::string> Notes() const override { return {notes_.begin(), notes_.end()}; }

 private:
  std::optional<int64_t> BaseFor(v1::Scope scope) const {
    return scope == v1::SCOPE_WRITTEN ? view_.base : std::nullopt;
  }

  absl::StatusOr<Filter> FilterFor(v1::Scope scope) const {
    // SQL would take one such column for the other.
    std::set<std::string> names;
    for (const Field& field : view_.schema) {
      if (names.insert(absl::AsciiStrToLower(field.name)).second) continue;
      return Error(v1::INVALID_DATA, absl::StrCat("two columns are named ", Quoted(field.name),
                                                  ", apart from letter case"));
    }
    if (scope != v1::SCOPE_CONTEXT) return Filter();
    for (const Condition& condition : filter_) {
      if (IsWellFormed(condition)) continue;
      return Error(v1::INVALID_DATA,
                   absl::StrCat("the context's ", Quoted(condition.value), " is no value of the ",
                                condition.column.type, " column ", Quoted(condition.column.name)));
    }
    return filter_;
  }

  absl::StatusOr<Plan> PlanFor(v1::Scope scope) {
    ABSL_ASSIGN_OR_RETURN(const Filter filter, FilterFor(scope));
    ABSL_ASSIGN_OR_RETURN(const Planner::Difference files,
                          planner_.Compare(BaseFor(scope), view_.snapshot, /*deletes=*/false));
    if (!files.removed.empty() && !files.added.empty()) {
      notes_.insert("the session replaced data files, so any rows that it copied count as written");
    }
    Plan plan;
    bool needs_filter = false;
    for (const ContentFile* file : files.added) {
      const Match match = Matches(*file, filter);
      if (match != Match::kNone) plan.data.push_back(file);
      needs_filter |= match == Match::kUnknown;
    }
    if (needs_filter) plan.filter = filter;
    ABSL_ASSIGN_OR_RETURN(plan.deletes, planner_.DeletesFor(plan.data, view_.snapshot));
    return plan;
  }

  absl::StatusOr<Rows> OpenEmbedded(v1::Scope scope) {
    ABSL_ASSIGN_OR_RETURN(const Plan plan, PlanFor(scope));
    return SelectEmbedded(storage_, view_.table, view_.schema, plan);
  }

  absl::StatusOr<Rows> OpenRemote(v1::Scope scope, std::string_view engine) {
    ABSL_ASSIGN_OR_RETURN(const Filter filter, FilterFor(scope));
    WarehouseRows rows{.connection = std::string(engine)};
    ABSL_ASSIGN_OR_RETURN(rows.select, SelectRemote(engine_.catalog, view_.table, view_.schema,
                                                    view_.snapshot, BaseFor(scope), filter));
    return rows;
  }

  objects::Storage& storage_;
  const EngineOptions engine_;
  const SnapshotView view_;
  const Filter filter_ = FilterOf(view_.context, view_.schema);
  Planner planner_{storage_, view_.table, filter_};
  mutable std::set<std::string> notes_;
};

}  // namespace

std::unique_ptr<Source> MakeSnapshotSource(objects::Storage& storage, EngineOptions engine,
                                           SnapshotView view) {
  return std::make_unique<SnapshotSource>(storage, std::move(engine), std::move(view));
}

}  // namespace tollkeeper::backends::iceberg
