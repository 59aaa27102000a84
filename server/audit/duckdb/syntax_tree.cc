#include "server/audit/duckdb/syntax_tree.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/audit/duckdb/database.h"
#include "server/audit/values.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

using Json = nlohmann::json;

// Others read files, run SQL that they get as text, or change the database's state.
constexpr std::string_view kTableFunctions = "range generate_series unnest json_each json_tree";

constexpr std::string_view kTakeText =
    "~~ !~~ ~~* !~~* ~~~ ^@ || ascii char_length character_length concat concat_ws contains "
    "ends_with ilike_escape instr lcase left len length like_escape lower lpad ltrim md5 "
    "not_ilike_escape not_like_escape position prefix regexp_extract regexp_full_match "
    "regexp_matches regexp_replace replace reverse right rpad rtrim split_part starts_with "
    "string_split strlen strpos strptime substr substring suffix translate trim try_strptime "
    "ucase upper";
constexpr std::string_view kGiveText =
    "|| concat concat_ws lcase left lower lpad ltrim regexp_extract regexp_replace replace right "
    "rpad rtrim split_part strftime substr substring trim ucase upper";
constexpr std::string_view kTakeNumbers =
    "* / // % ** ^ abs ceil ceiling exp floor isnan ln log mod pow power round sign sqrt stddev "
    "stddev_pop stddev_samp sum trunc variance";
constexpr std::string_view kGiveNumbers =
    "count count_star date_diff date_part datediff day len length month year";
constexpr std::string_view kTakeTimes =
    "age date_diff date_part date_trunc datediff day dayofweek epoch hour isodow last_day minute "
    "month quarter strftime week year";
constexpr std::string_view kGiveTimes =
    "current_date current_timestamp date_trunc localtimestamp make_date now strptime today";
// Their result is like their arguments.
constexpr std::string_view kOrdering = "+ - avg greatest least max median min";

bool IsOneOf(std::string_view name, std::string_view list) {
  return !name.empty() && !name.contains(' ') &&
         absl::StrCat(" ", list, " ").contains(absl::StrCat(" ", name, " "));
}

const Json& Member(const Json& node, const char* key) {
  static const Json& none = *new Json;
  const auto found = node.find(key);
  return found == node.end() ? none : *found;
}

std::string_view TextOf(const Json& node) {
  return node.is_string() ? std::string_view(node.get_ref<const std::string&>()) : "";
}

std::string FunctionOf(const Json& node) {
  return absl::AsciiStrToLower(TextOf(Member(node, "function_name")));
}

Want WantOfType(std::string_view type) {
  if (type == "VARCHAR") return Want::kText;
  if (type == "BOOLEAN") return Want::kBoolean;
  if (type == "DATE" || type.starts_with("TIMESTAMP")) return Want::kTime;
  const bool number = type.ends_with("INT") || IsOneOf(type, "INTEGER DECIMAL DOUBLE FLOAT");
  return number ? Want::kNumber : Want::kAny;
}

// What a column must be to be compared with the node, or kAny.
Want Gives(const Json& node, bool ordered) {
  const std::string_view kind = TextOf(Member(node, "class"));
  if (kind == "CAST") return WantOfType(TextOf(Member(Member(node, "cast_type"), "id")));
  if (kind == "CONSTANT") {
    const Json& value = Member(node, "value");
    const std::string_view text = TextOf(Member(value, "value"));
    if (text.size() >= 10 && text[4] == '-' && ParseMoment(text)) return Want::kTime;
    if (ordered && ParseNumber(text, '.')) return Want::kOrdered;
    return WantOfType(TextOf(Member(Member(value, "type"), "id")));
  }
  if (kind == "COLUMN_REF") {
    const std::string name = absl::AsciiStrToLower(TextOf(Member(node, "column_names").back()));
    return name.starts_with("current_") && IsOneOf(name, kGiveTimes) ? Want::kTime : Want::kAny;
  }
  const std::string function = FunctionOf(node);
  if (IsOneOf(function, kGiveText)) return Want::kText;
  if (IsOneOf(function, kGiveTimes)) return Want::kTime;
  if (IsOneOf(function, kGiveNumbers) || IsOneOf(function, kTakeNumbers)) return Want::kNumber;
  const Json& children = Member(node, "children");
  if (function == "+" && !children.empty() && Gives(children[0], ordered) == Want::kTime) {
    return Want::kTime;
  }
  return function == "+" || function == "-" ? Want::kOrdered : Want::kAny;
}

class Inspector {
 public:
  // `want` is what the node's surroundings ask of it.
  void Walk(const Json& node, Want want) {
    if (node.is_array()) {
      for (const Json& item : node) Walk(item, want);
    }
    if (!node.is_object()) return;
    const std::string_view kind = TextOf(Member(node, "class"));
    const std::string_view type = TextOf(Member(node, "type"));
    const Json& children = Member(node, "children");
    if (!kind.empty() && kind != "COLUMN_REF") {
      aliases_.insert(absl::AsciiStrToLower(TextOf(Member(node, "alias"))));
    }
    if (kind == "COLUMN_REF") return Column(Member(node, "column_names"), want);
    if (kind == "COMPARISON") {
      return Compare({&Member(node, "left"), &Member(node, "right")},
                     type.contains("THAN") ? Want::kOrdered : Want::kAny);
    }
    if (kind == "BETWEEN") {
      return Compare({&Member(node, "input"), &Member(node, "lower"), &Member(node, "upper")},
                     Want::kOrdered);
    }
    if (type == "COMPARE_IN" || type == "COMPARE_NOT_IN" || type == "OPERATOR_COALESCE") {
      std::vector<const Json*> operands;
      for (const Json& child : children) operands.push_back(&child);
      return Compare(operands,
                     type == "OPERATOR_COALESCE" ? std::max(want, Want::kAny) : Want::kAny);
    }
    if (type == "OPERATOR_IS_NULL" || type == "OPERATOR_IS_NOT_NULL") {
      return Walk(children, Want::kPresence);
    }
    if (kind == "CONJUNCTION" || type == "OPERATOR_NOT") return Walk(children, Want::kBoolean);
    if (kind == "CAST") {
      const bool written = Member(node, "try_cast") == true || Gives(node, false) == Want::kText;
      return Walk(Member(node, "child"), written ? Want::kText : Want::kAny);
    }
    Notice(node, kind, type);
    for (const auto& [key, value] : node.items()) {
      if (key == "children") {
        Arguments(FunctionOf(node), value, want);
      } else if (key == "then_expr" || key == "else_expr" || key == "case_checks") {
        Walk(value, std::max(want, Want::kAny));
      } else {
        Walk(value, key == "where_clause" || key == "when_expr" ? Want::kBoolean : Want::kAny);
      }
    }
  }

  absl::StatusOr<Usage> Finish() {
    if (!refusal_.empty()) return Error(v1::INVALID_SQL, refusal_);
    // A name that the SQL itself defines may not mean the column.
    for (auto& [name, want] : usage_.columns) {
      if (want > Want::kText && aliases_.contains(absl::AsciiStrToLower(name)))
        want = Want::kOrdered;
    }
    return usage_;
  }

 private:
  void RefusePrivate(std::string_view name) {
    if (absl::StartsWithIgnoreCase(name, kPrivatePrefix)) {
      refusal_ = absl::StrCat("names that start with ", kPrivatePrefix, " are reserved");
    }
  }

  void Column(const Json& names, Want want) {
    for (const Json& name : names) RefusePrivate(TextOf(name));
    usage_.Add(std::string(TextOf(names.back())), want);
  }

  void Compare(const std::vector<const Json*>& operands, Want want) {
    const bool ordered = want == Want::kOrdered;
    for (const Json* operand : operands) want = std::max(want, Gives(*operand, ordered));
    for (const Json* operand : operands) Walk(*operand, want);
  }

  void Arguments(const std::string& function, const Json& arguments, Want want) {
    if (IsOneOf(function, kTakeText)) {
      const bool all = function == "||" || function.starts_with("concat");
      for (const Json& argument : arguments) {
        Walk(argument, all || &argument == &arguments.front() ? Want::kText : Want::kAny);
      }
      return;
    }
    if (IsOneOf(function, kOrdering)) {
      // A difference of dates is a number, so a number says nothing about what is subtracted.
      const bool alike = function != "+" && function != "-";
      return Walk(arguments, alike ? std::max(want, Want::kOrdered) : Want::kOrdered);
    }
    Walk(arguments, IsOneOf(function, kTakeNumbers) ? Want::kNumber
                    : IsOneOf(function, kTakeTimes) ? Want::kTime
                                                    : Want::kAny);
  }

  void Notice(const Json& node, std::string_view kind, std::string_view type) {
    RefusePrivate(FunctionOf(node));
    if (kind == "PARAMETER") refusal_ = "the SQL has a parameter";
    if (kind == "STAR" || kind == "POSITIONAL_REFERENCE" || Member(node, "ref_type") == "NATURAL" ||
        node.contains("column_name_alias")) {
      usage_.all_columns = true;
    }
    for (const Json& name : Member(node, "using_columns")) {
      usage_.Add(std::string(TextOf(name)), Want::kAny);
    }
    if (type == "TABLE_FUNCTION") {
      const std::string function = FunctionOf(Member(node, "function"));
      if (!IsOneOf(function, kTableFunctions)) {
        refusal_ = absl::StrCat("a check cannot call the table function ", Quoted(function));
      }
    }
  }

  Usage usage_;
  std::set<std::string> aliases_;
  std::string refusal_;
};

}  // namespace

absl::StatusOr<Usage> Inspect(std::string_view tree) {
  const Json root = Json::parse(tree, nullptr, /*allow_exceptions=*/false);
  if (!root.is_object()) return Error(v1::INVALID_SQL, "the SQL cannot be parsed");
  if (Member(root, "error_type") == "parser") {
    return Error(v1::INVALID_SQL, TextOf(Member(root, "error_message")));
  }
  const Json& statements = Member(root, "statements");
  if (statements.size() != 1) return Error(v1::INVALID_SQL, "the SQL is not one SELECT statement");
  Inspector inspector;
  inspector.Walk(statements, Want::kAny);
  return inspector.Finish();
}

}  // namespace tollkeeper::audit
