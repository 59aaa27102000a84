// What the three readers share in building contracts.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/contracts/field.h"
#include "tollkeeper/v1/contract.pb.h"

namespace tollkeeper::contracts {

// A file's contracts, in order. References to them stay valid until Finish().
class Tables {
 public:
  // A fault at `where` if the name is bad or repeated.
  v1::Contract& Add(const Field& where, std::string_view table);

  std::deque<v1::Contract>& all() { return contracts_; }

  // Fails if the reading has a fault, or found no table.
  absl::StatusOr<std::vector<v1::Contract>> Finish(const Field& root);

 private:
  std::deque<v1::Contract> contracts_;
  std::set<std::string> keys_;
};

// A fault at `where` if the check is malformed, or one too many.
void AddCheck(const Field& where, v1::Check check, v1::Contract& contract);

// Imports another tool's rule. `read` fills in a check that is named `name` and sees the whole
// target, as the other tool would. If it has a fault, the rule is listed as unsupported under the
// check's name. If it sets no kind, the rule asks for nothing, as a disabled one does.
void Import(const Field& rule, std::string_view name, v1::Contract& contract,
            absl::FunctionRef<void(v1::Check&)> read);

void AddUnsupported(const Field& rule, std::string_view name, std::string_view reason,
                    v1::Contract& contract);

// `rule(subject)`, or `rule` if there is no subject.
std::string RuleName(std::string_view rule, std::string_view subject);

// A column, both as checks name it and as SQL does.
struct ColumnName {
  std::string name;
  std::string sql;

  static ColumnName Of(std::string_view name);
  // A field of this nested column.
  ColumnName Child(std::string_view field) const;
};

// The audited rows that the check's `where` keeps, as a subquery. The check loses its `where`.
std::string TakeRows(v1::Check& check);

// Makes `check` count the rows whose key has no NULL and is missing from `table`. A table that
// refers to itself is compared with its new rows rather than its published ones.
void SetReference(const v1::Contract& contract, const std::vector<ColumnName>& from,
                  std::string_view table, const std::vector<ColumnName>& to, v1::Check& check);

// The threshold that tolerates counts, or percentages, within `bounds`.
v1::Threshold Tolerating(const v1::Bounds& bounds, bool percent = false);

// The bounds that hold where `count OP value` does. `op` is one of = != < <= > >=.
v1::Bounds Comparison(std::string_view op, double value);

template <typename Repeated, typename Items>
void Append(Repeated* to, const Items& items) {
  to->Add(items.begin(), items.end());
}

}  // namespace tollkeeper::contracts
