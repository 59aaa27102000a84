#include "server/audit/scan.h"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

// PostgreSQL allows 1,664 values in a SELECT, and a check takes up to four.
constexpr size_t kTasksPerQuery = 200;
constexpr size_t kHashedKeysPerQuery = 8;

using Text = std::optional<std::string>;

bool CanJoin(const Plan& plan, const std::vector<Task*>& group) {
  const auto keys = std::ranges::count_if(group, [](Task* t) { return !t->plan.keys.empty(); });
  if (group.size() >= kTasksPerQuery) return false;
  if (!plan.keys.empty() && std::cmp_greater_equal(keys, kHashedKeysPerQuery)) return false;
  return std::ranges::all_of(group, [&](const Task* task) {
    const Plan& other = task->plan;
    return plan.join == other.join && plan.with == other.with &&
           std::ranges::all_of(plan.aliases, [&](const auto& alias) {
             const auto found = other.aliases.find(alias.first);
             return found == other.aliases.end() || found->second == alias.second;
           });
  });
}

// SELECT aggregates FROM (SELECT values FROM rows), and who takes each answer.
class FusedQuery {
 public:
  using Taker = std::function<absl::Status(const Text&)>;

  // A name for an expression over the rows, which is computed once.
  std::string Value(const std::string& sql) {
    return values_.try_emplace(sql, absl::StrCat("v", values_.size())).first->second;
  }

  void Ask(std::string aggregate, Taker taker) {
    aggregates_.push_back(std::move(aggregate));
    takers_.push_back(std::move(taker));
  }

  // Adds the answer to `total`.
  void Count(std::string aggregate, int64_t& total) {
    Ask(std::move(aggregate), [&total](const Text& text) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const int64_t count, AsCount(text));
      total += count;
      return absl::OkStatus();
    });
  }

  absl::Status Run(Connection& connection, std::string_view with, std::string from) {
    if (!values_.empty()) {
      from = absl::StrCat("(SELECT ", absl::StrJoin(values_, ", ", absl::PairFormatter(" AS ")),
                          " FROM ", from, ") s");
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> rows,
                          connection.Query(absl::StrCat(
                              with, "SELECT ", absl::StrJoin(aggregates_, ", "), " FROM ", from)));
    if (rows.size() != 1 || rows[0].size() != takers_.size()) {
      return Error(v1::INVALID_SQL, "the engine's answer has an unexpected shape");
    }
    for (size_t i = 0; i < takers_.size(); ++i) ABSL_RETURN_IF_ERROR(takers_[i](rows[0][i]));
    return absl::OkStatus();
  }

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::string> aggregates_;
  std::vector<Taker> takers_;
};

std::string Where(std::string_view filter, std::string_view value) {
  if (filter.empty()) return std::string(value);
  return absl::StrCat("CASE WHEN ", filter, " THEN ", value, " END");
}

// SQL that keeps in `task` the first few of the positions on which it is evaluated. DuckDB's own
// min(x, n) would make it run every aggregate of the query as if it were grouped.
absl::StatusOr<std::string> Recorder(Task& task, const Table& table, DuckDb& database) {
  task.positions.clear();
  const auto record = [&first = task.positions, mutex = std::make_shared<std::mutex>()](
                          auto batch, const int64_t* positions, bool* answers) {
    std::fill_n(answers, batch.size(), true);
    const std::lock_guard lock(*mutex);
    for (const int64_t position : std::span(positions, batch.size())) {
      if (first.size() == kSampleRows) {
        if (position > first.back()) continue;
        first.pop_back();
      }
      first.insert(std::ranges::upper_bound(first, position), position);
    }
  };
  ABSL_ASSIGN_OR_RETURN(const std::string name, database.AddFunction(record));
  return absl::StrCat(name, "(0, ", table.Position(), ")");
}

void AskViolations(Task& task, std::string_view mark, FusedQuery& query) {
  const Plan& plan = task.plan;
  const std::string marked = query.Value(plan.IfViolation(mark));
  if (plan.distinct.empty()) {
    query.Count(absl::StrCat("count(", marked, ")"), task.finding.count);
  } else {
    const std::string value = query.Value(plan.IfViolation(plan.distinct));
    query.Count(absl::StrCat("count(DISTINCT ", value, ") + CASE WHEN count(", marked, ") > count(",
                             value, ") THEN 1 ELSE 0 END"),
                task.finding.count);
  }
}

}  // namespace

std::vector<std::vector<Task*>> Fuse(std::span<Task> tasks) {
  std::vector<std::vector<Task*>> groups(1);
  for (Task& task : tasks) {
    if (!task.status.ok()) continue;
    const auto group =
        std::ranges::find_if(groups, [&](const auto& other) { return CanJoin(task.plan, other); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&task);
  }
  return groups;
}

std::string HashArguments(const Plan& plan, const Table& table) {
  const std::string position = table.zones().count > 1 ? table.Position() : "0";
  return absl::StrCat("(hash(", absl::StrJoin(plan.keys, ", "), "), ", position, ")");
}

absl::StatusOr<int64_t> Scan(std::span<Task* const> group, Table& table, DuckDb* embedded,
                             const Workspace& workspace) {
  FusedQuery query;
  int64_t rows = 0;
  query.Count("count(*)", rows);
  int64_t ignored = 0;
  for (const std::string& guess : table.Guesses()) {
    query.Count(absl::StrCat("count(", query.Value(guess), ")"), ignored);
  }

  const auto keys = std::ranges::count_if(group, [](Task* t) { return !t->plan.keys.empty(); });
  std::vector<std::pair<Task*, std::unique_ptr<KeyHashes>>> hashed;
  Aliases aliases;
  for (Task* task : group) {
    const Plan& plan = task->plan;
    Finding& finding = task->finding;
    aliases.insert(plan.aliases.begin(), plan.aliases.end());
    query.Count(plan.filter.empty()
                    ? "count(*)"
                    : absl::StrCat("count(", query.Value(Where(plan.filter, "1")), ")"),
                finding.rows);
    if (plan.counts_rows()) {
      std::string mark = "1";
      if (workspace.samples && !table.Position().empty()) {
        ABSL_ASSIGN_OR_RETURN(mark, Recorder(*task, table, *embedded));
      }
      AskViolations(*task, mark, query);
    }
    if (!plan.newest.empty()) {
      const std::string newest =
          absl::StrCat("max(", query.Value(Where(plan.filter, plan.newest)), ")");
      query.Ask(table.connection().dialect().EpochSeconds(newest), [&](const Text& text) {
        const auto seconds = AsDouble(text);
        finding.value = seconds.value_or(std::nullopt);
        return seconds.status();
      });
    }
    if (plan.keys.empty() || embedded == nullptr || !workspace.resources.fast_path) continue;
    auto owned = std::make_unique<KeyHashes>(workspace, workspace.resources.memory_bytes / 3 / keys,
                                             table.zones());
    KeyHashes* hashes = hashed.emplace_back(task, std::move(owned)).second.get();
    // Only this query calls the function, so it never outlives the hashes.
    ABSL_ASSIGN_OR_RETURN(
        const std::string add,
        embedded->AddFunction([hashes](auto batch, const int64_t* positions, bool* answers) {
          hashes->Add(batch, positions);
          std::fill_n(answers, batch.size(), true);
        }));
    const std::string added = query.Value(Where(plan.key_filter, add + HashArguments(plan, table)));
    query.Ask(absl::StrCat("count(", added, ")"), [hashes](const Text& count) {
      if (count == absl::StrCat(hashes->count())) return absl::OkStatus();
      return Error(v1::INTERNAL, "DuckDB did not hash every key once");
    });
  }

  const Plan none;
  const Plan& shared = group.empty() ? none : group[0]->plan;
  ABSL_RETURN_IF_ERROR(
      query.Run(table.connection(), shared.with, From(table.Scan(aliases), shared.join)));
  for (auto& [task, hashes] : hashed) {
    ABSL_ASSIGN_OR_RETURN(task->ties, hashes->FindTies());
    hashes.reset();
  }
  return rows;
}

}  // namespace tollkeeper::audit
