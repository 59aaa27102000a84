#include "server/audit/scan.h"

#include <algorithm>
#include <functional>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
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

void AskViolations(Task& task, const std::string& position, FusedQuery& query) {
  const Plan& plan = task.plan;
  const std::string marked = query.Value(plan.IfViolation(position.empty() ? "1" : position));
  if (plan.distinct.empty()) {
    query.Count(absl::StrCat("count(", marked, ")"), task.finding.count);
  } else {
    const std::string value = query.Value(plan.IfViolation(plan.distinct));
    query.Count(absl::StrCat("count(DISTINCT ", value, ") + CASE WHEN count(", marked, ") > count(",
                             value, ") THEN 1 ELSE 0 END"),
                task.finding.count);
  }
  if (position.empty()) return;
  // Only DuckDB's tables have positions. It answers "[1, 2]".
  query.Ask(absl::StrCat("min(", marked, ", ", kSampleRows, ")"), [&task](const Text& list) {
    for (const std::string_view item : absl::StrSplit(list ? std::string_view(*list) : "",
                                                      absl::ByAnyChar("[, ]"), absl::SkipEmpty())) {
      if (int64_t at = 0; absl::SimpleAtoi(item, &at)) task.positions.push_back(at);
    }
    return absl::OkStatus();
  });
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
    if (plan.counts_rows()) AskViolations(*task, workspace.samples ? table.Position() : "", query);
    if (!plan.newest.empty()) {
      const std::string newest =
          absl::StrCat("max(", query.Value(Where(plan.filter, plan.newest)), ")");
      query.Ask(table.connection().dialect().EpochSeconds(newest), [&](const Text& text) {
        const auto seconds = AsDouble(text);
        finding.value = seconds.value_or(std::nullopt);
        return seconds.status();
      });
    }
    if (plan.keys.empty() || embedded == nullptr) continue;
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

absl::StatusOr<int64_t> AsCount(const Text& text) {
  if (int64_t count = 0; text && absl::SimpleAtoi(*text, &count)) return count;
  return Error(v1::INVALID_DATA, "the engine's answer is not a count");
}

absl::StatusOr<std::optional<double>> AsDouble(const Text& text) {
  if (!text) return std::nullopt;
  if (double number = 0; absl::SimpleAtod(*text, &number)) return number;
  return Error(v1::INVALID_DATA, "the engine's answer is not a number");
}

}  // namespace tollkeeper::audit
