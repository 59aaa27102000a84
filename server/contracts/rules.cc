#include "server/contracts/rules.h"

#include <cmath>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "server/audit/auditor.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/names.h"
#include "server/core/text.h"

namespace tollkeeper::contracts {
namespace {

constexpr size_t kSubjectBytes = 100;

}  // namespace

v1::Contract& Tables::Add(const Field& where, std::string_view table) {
  if (const absl::Status valid = ValidateTable(table); !valid.ok()) {
    where.Complain(valid.message(), HintOf(valid));
  } else if (!keys_.insert(TableKey(table)).second) {
    where.Complain(absl::StrCat("the table ", Quoted(table), " is declared twice"),
                   "letter case does not tell tables apart");
  }
  contracts_.emplace_back().set_table(table);
  return contracts_.back();
}

absl::StatusOr<std::vector<v1::Contract>> Tables::Finish(const Field& root) {
  if (contracts_.empty()) root.Complain("the file declares no table");
  ABSL_RETURN_IF_ERROR(root.reading().status());
  return std::vector(std::move_iterator(contracts_.begin()), std::move_iterator(contracts_.end()));
}

void AddCheck(const Field& where, v1::Check check, v1::Contract& contract) {
  if (std::cmp_greater_equal(contract.checks_size(), limits::kChecksPerAudit)) {
    where.Abort(v1::LIMIT_EXCEEDED, absl::StrCat(Quoted(contract.table()), " has more than ",
                                                 limits::kChecksPerAudit, " checks"));
  }
  if (const absl::Status valid = audit::Validate(check); !valid.ok()) {
    return where.Complain(valid.message(), HintOf(valid));
  }
  if (where.Produce(check.ByteSizeLong())) *contract.add_checks() = std::move(check);
}

void Import(const Field& rule, std::string_view name, v1::Contract& contract,
            absl::FunctionRef<void(v1::Check&)> read) {
  v1::Check check;
  check.set_name(name);
  check.set_scope(v1::SCOPE_TARGET);
  std::optional<std::string> fault = rule.reading().Attempt([&] { read(check); });
  if (!fault && check.kind_case() != v1::Check::KIND_NOT_SET) {
    fault = rule.reading().Attempt([&] { AddCheck(rule, check, contract); });
  }
  if (fault) AddUnsupported(rule, check.name(), *fault, contract);
}

void AddUnsupported(const Field& rule, std::string_view name, std::string_view reason,
                    v1::Contract& contract) {
  if (!rule.Produce(name.size() + reason.size())) return;
  v1::Contract::UnsupportedRule& entry = *contract.add_unsupported();
  entry.set_name(name);
  entry.set_reason(reason);
}

std::string RuleName(std::string_view rule, std::string_view subject) {
  const std::string line =
      absl::StrJoin(absl::StrSplit(subject, absl::ByAsciiWhitespace(), absl::SkipEmpty()), " ");
  return absl::StrCat(Shortened(rule, kSubjectBytes),
                      line.empty() ? "" : "(" + Shortened(line, kSubjectBytes) + ")");
}

ColumnName ColumnName::Of(std::string_view name) { return {std::string(name), SqlName(name)}; }

ColumnName ColumnName::Child(std::string_view field) const {
  return {absl::StrCat(name, ".", field), absl::StrCat(sql, ".", Of(field).sql)};
}

std::string TakeRows(v1::Check& check) {
  // The line break ends a comment that the condition may end in.
  const std::string filter = check.where().empty() ? "" : " WHERE " + check.where() + "\n";
  check.clear_where();
  return absl::StrCat("(SELECT * FROM {table}", filter, ")");
}

void SetReference(const v1::Contract& contract, const std::vector<ColumnName>& from,
                  std::string_view table, const std::vector<ColumnName>& to, v1::Check& check) {
  if (TableKey(table) != TableKey(contract.table())) {
    v1::Check::References& references = *check.mutable_references();
    references.set_table(table);
    references.set_ignore_nulls(true);
    for (const ColumnName& column : from) references.add_columns(column.name);
    for (const ColumnName& column : to) references.add_table_columns(column.name);
    return;
  }
  std::vector<std::string> present;
  std::vector<std::string> equal;
  for (size_t i = 0; i < from.size() && i < to.size(); ++i) {
    present.push_back(absl::StrCat("child.", from[i].sql, " IS NOT NULL"));
    equal.push_back(absl::StrCat("parent.", to[i].sql, " = child.", from[i].sql));
  }
  const std::string rows = TakeRows(check);
  check.mutable_query()->set_sql(
      absl::StrCat("SELECT * FROM ", rows, " AS child WHERE ", absl::StrJoin(present, " AND "),
                   " AND NOT EXISTS (SELECT 1 FROM (SELECT * FROM {table}) AS parent WHERE ",
                   absl::StrJoin(equal, " AND "), ")"));
}

v1::Threshold Tolerating(const v1::Bounds& bounds, bool percent) {
  v1::Threshold threshold;
  const bool from_zero =
      !bounds.has_min() || bounds.min() < 0 || (bounds.min() == 0 && !bounds.exclusive_min());
  const bool at_most = from_zero && bounds.has_max() && !bounds.outside();
  const double rows =
      bounds.exclusive_max() ? std::ceil(bounds.max()) - 1 : std::floor(bounds.max());
  if (!percent && at_most && rows >= 0 && rows < 0x1p53) {
    threshold.set_count(static_cast<int64_t>(rows));
  } else {
    *(percent ? threshold.mutable_percent_within() : threshold.mutable_count_within()) = bounds;
  }
  return threshold;
}

v1::Bounds Comparison(std::string_view op, double value) {
  v1::Bounds bounds;
  if (!op.starts_with('<')) bounds.set_min(value);
  if (!op.starts_with('>')) bounds.set_max(value);
  bounds.set_exclusive_min(op == ">");
  bounds.set_exclusive_max(op == "<");
  bounds.set_outside(op == "!=");
  return bounds;
}

}  // namespace tollkeeper::contracts
