// A draft is found by trial: every check that is worth proposing is run, and those that pass stay.
// The trials are written as manifest lines and read by Parse(), so what ran is what the user gets.
#include "server/contracts/draft.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "server/contracts/parse.h"
#include "server/contracts/readers.h"
#include "server/contracts/rules.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/core/names.h"

namespace tollkeeper::contracts {
namespace {

// Later columns are only listed in the schema.
constexpr size_t kProfiledColumns = 200;
// Uniqueness is the dearest thing to try.
constexpr size_t kKeyTrials = 3;
static_assert(2 + kKeyTrials + 2 * kProfiledColumns <= limits::kChecksPerAudit);
// A column is taken for a category if it has this few short values, each seen this often on
// average.
constexpr int kCategoryValues = 10;
constexpr int kCategoryCharacters = 40;
constexpr int kCategoryRepeats = 5;

std::string TomlString(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += absl::ascii_iscntrl(c) ? absl::StrFormat("\\u%04X", c) : std::string(1, c);
  }
  return out + "\"";
}

std::string TomlKey(std::string_view key) {
  static const LazyRE2 kBare = {R"([\w-]+)"};
  return RE2::FullMatch(key, *kBare) ? std::string(key) : TomlString(key);
}

std::string TomlList(const auto& texts) {
  const auto quote = [](std::string* out, std::string_view text) { *out += TomlString(text); };
  return absl::StrCat("[", absl::StrJoin(texts, ", ", quote), "]");
}

std::string TypedName(std::string_view name, v1::ColumnType type) {
  return absl::StrCat(TomlKey(name), " = ", TomlString(kTypeNames.at(type)));
}

// The lines of [tables.NAME.read_options].
std::string ReadLines(const v1::ReadOptions& options) {
  std::string lines;
  const auto add = [&](std::string_view key, bool set, std::string_view value) {
    if (set) absl::StrAppend(&lines, key, " = ", value, "\n");
  };
  std::set<std::string> types;
  for (const auto& [name, type] : options.column_types()) types.insert(TypedName(name, type));
  add("delimiter", !options.delimiter().empty(), TomlString(options.delimiter()));
  add("encoding", !options.encoding().empty(), TomlString(options.encoding()));
  add("header_line", options.header_line() != 0, absl::StrCat(options.header_line()));
  add("null_words", !options.null_words().empty(), TomlList(options.null_words()));
  add("decimal_mark", !options.decimal_mark().empty(), TomlString(options.decimal_mark()));
  add("date_format", !options.date_format().empty(), TomlString(options.date_format()));
  add("column_types", !types.empty(), absl::StrCat("{ ", absl::StrJoin(types, ", "), " }"));
  add("skip_titles", options.skip_titles(), "true");
  return lines;
}

bool Passed(const v1::CheckResult& result) {
  return result.outcome() == v1::CheckResult::OUTCOME_PASSED;
}

bool LooksLikeKey(std::string_view column) {
  static const LazyRE2 kKey = {R"((?i:(^|[\W_])(id|key|uuid|guid))$|[a-z]I[dD]$)"};
  return RE2::PartialMatch(column, *kKey);
}

// Gives one row, of the column's values, if it is a category.
v1::Check CategoryQuery(std::string_view column) {
  std::vector<std::string> cells;
  for (int i = 1; i <= kCategoryValues; ++i) {
    cells.push_back(absl::StrFormat("max(CASE WHEN place = %d THEN word END) AS word%d", i, i));
  }
  v1::Check check;
  check.mutable_query()->set_sql(absl::StrFormat(
      "SELECT %1$s FROM (SELECT word, seen, row_number() OVER (ORDER BY word) AS place FROM ("
      "SELECT %2$s AS word, count(*) AS seen FROM {table} WHERE %2$s IS NOT NULL GROUP BY 1 "
      "LIMIT %3$d + 1) AS words) AS ranked HAVING count(*) BETWEEN 2 AND %3$d "
      "AND max(length(word)) <= %4$d AND sum(seen) >= %5$d * count(*)",
      absl::StrJoin(cells, ", "), ColumnName::Of(column).sql, kCategoryValues, kCategoryCharacters,
      kCategoryRepeats));
  return check;
}

class Drafter {
 public:
  Drafter(audit::Auditor& auditor, audit::Job job, std::string_view table)
      : auditor_(auditor), job_(std::move(job)), table_(table) {}

  absl::StatusOr<std::string> Draft() {
    ABSL_RETURN_IF_ERROR(FindColumns());
    ABSL_RETURN_IF_ERROR(FindTypes());
    ABSL_ASSIGN_OR_RETURN(const auto categories, FindCategories());
    std::vector<std::string> trials = {SchemaLine(), "{ min_rows = 1 }"};
    // Of no rows, anything is true.
    if (rows_ > 0) ProposeForColumns(categories, trials);

    ABSL_ASSIGN_OR_RETURN(const Declarations draft, Parse(Manifest(trials), "the draft", {}));
    const auto& checks = draft.contracts.front().checks();
    ABSL_ASSIGN_OR_RETURN(const v1::Report report, Run({checks.begin(), checks.end()}));
    std::vector<std::string> kept;
    std::string key;
    for (int i = 0; i < checks.size(); ++i) {
      const v1::Check& check = checks[i];
      if (!Passed(report.results(i))) continue;
      if (check.has_primary_key() && !key.empty()) continue;
      if (check.has_not_null() && check.not_null().column() == key) continue;
      if (check.has_primary_key()) key = check.primary_key().columns(0);
      kept.push_back(trials[i]);
    }
    return Manifest(kept);
  }

 private:
  absl::StatusOr<v1::Report> Run(std::vector<v1::Check> checks) {
    job_.checks = std::move(checks);
    return auditor_.Run(job_);
  }

  absl::Status FindColumns() {
    v1::Check readable;
    readable.mutable_row_count()->set_min(0);
    ABSL_ASSIGN_OR_RETURN(const v1::Report report, Run({readable}));
    if (!Passed(report.results(0))) return Error(v1::INVALID_DATA, report.results(0).details());
    rows_ = report.row_count();

    // A stored contract skips titles only if it says so. Whatever was skipped left a note.
    if (!job_.read_options.has_skip_titles() && !report.notes().empty()) {
      job_.read_options.set_skip_titles(false);
      ABSL_ASSIGN_OR_RETURN(const v1::Report strict, Run({readable}));
      job_.read_options.set_skip_titles(!Passed(strict.results(0)) || strict.row_count() != rows_);
    }

    // No check can name a column whose name is blank or repeated.
    std::map<std::string, int> uses;
    for (const v1::Column& column : report.columns()) ++uses[column.name()];
    for (const v1::Column& column : report.columns()) {
      const std::string_view name = column.name();
      if (uses[column.name()] == 1 && !absl::StripAsciiWhitespace(name).empty() &&
          name.size() <= kNameBytes) {
        columns_.push_back(column);
      }
    }
    all_columns_ = std::cmp_equal(columns_.size(), report.columns_size());
    return absl::OkStatus();
  }

  // A type is settled only for a column that a check asks about.
  absl::Status FindTypes() {
    if (columns_.empty()) return absl::OkStatus();
    v1::Check schema;
    Append(schema.mutable_schema()->mutable_columns(), columns_);
    ABSL_ASSIGN_OR_RETURN(const v1::Report report, Run({schema}));
    std::map<std::string, v1::ColumnType> types;
    for (const v1::Column& column : report.columns()) types[column.name()] = column.type();
    for (v1::Column& column : columns_) column.set_type(types[column.name()]);
    return absl::OkStatus();
  }

  // The values of each text column that has only a few.
  absl::StatusOr<std::map<std::string, std::vector<std::string>>> FindCategories() {
    std::map<std::string, std::vector<std::string>> categories;
    std::vector<std::string> names;
    std::vector<v1::Check> queries;
    for (const v1::Column& column : columns_ | std::views::take(kProfiledColumns)) {
      if (column.type() != v1::COLUMN_TYPE_TEXT || LooksLikeKey(column.name())) continue;
      names.push_back(column.name());
      queries.push_back(CategoryQuery(column.name()));
    }
    if (queries.empty() || !job_.samples) return categories;
    ABSL_ASSIGN_OR_RETURN(const v1::Report report, Run(std::move(queries)));
    for (int i = 0; i < report.results_size(); ++i) {
      for (const v1::CheckResult::Sample& row : report.results(i).samples()) {
        for (const v1::CheckResult::Sample::Cell& cell : row.cells()) {
          if (cell.has_value()) categories[names[i]].push_back(cell.value());
        }
      }
    }
    return categories;
  }

  std::string SchemaLine() const {
    std::string line = "{ schema = [\n";
    for (const v1::Column& column : columns_) {
      absl::StrAppend(&line, "    { ", TypedName(column.name(), column.type()), " },\n");
    }
    return absl::StrCat(line, "  ]", all_columns_ ? ", no_extra_columns = true" : "", " }");
  }

  void ProposeForColumns(const std::map<std::string, std::vector<std::string>>& categories,
                         std::vector<std::string>& trials) const {
    const auto columns = columns_ | std::views::take(kProfiledColumns);
    size_t keys = 0;
    for (const v1::Column& column : columns) {
      // Other columns are often unique by chance.
      const bool first = &column == columns_.data() && column.type() != v1::COLUMN_TYPE_NUMBER;
      if (rows_ > 1 && (first || LooksLikeKey(column.name())) && keys++ < kKeyTrials) {
        trials.push_back(absl::StrCat("{ primary_key = ", TomlString(column.name()), " }"));
      }
    }
    for (const v1::Column& column : columns) {
      trials.push_back(absl::StrCat("{ not_null = ", TomlString(column.name()), " }"));
    }
    for (const v1::Column& column : columns) {
      const std::string name = TomlString(column.name());
      const bool numeric =
          column.type() == v1::COLUMN_TYPE_INTEGER || column.type() == v1::COLUMN_TYPE_NUMBER;
      if (const auto found = categories.find(column.name()); found != categories.end()) {
        trials.push_back(absl::StrCat("{ accepted_values = ", name, ", values = ",
                                      TomlList(found->second), ", ignore_nulls = true }"));
      } else if (numeric && !LooksLikeKey(column.name())) {
        // Today's least and greatest values would fail tomorrow's data. The sign tends to hold.
        trials.push_back(absl::StrCat("{ range = ", name, ", min = 0, ignore_nulls = true }"));
      }
    }
  }

  std::string Manifest(const std::vector<std::string>& checks) const {
    const std::string header = absl::StrCat("[tables.", TomlKey(table_));
    std::string text =
        absl::StrCat("# Drafted from ", rows_, rows_ == 1 ? " row" : " rows",
                     ". Keep the checks that must always hold, then run `tollkeeper apply`.\n\n",
                     header, "]\n", job_.samples ? "" : "samples = false\n", "checks = [\n");
    for (const std::string& check : checks) absl::StrAppend(&text, "  ", check, ",\n");
    text += "]\n";
    const std::string read = ReadLines(job_.read_options);
    return read.empty() ? text : absl::StrCat(text, "\n", header, ".read_options]\n", read);
  }

  audit::Auditor& auditor_;
  audit::Job job_;
  std::string table_;
  int64_t rows_ = 0;
  std::vector<v1::Column> columns_;
  bool all_columns_ = false;
};

}  // namespace

absl::StatusOr<std::string> Draft(audit::Auditor& auditor, audit::Job job, std::string_view table) {
  ABSL_RETURN_IF_ERROR(ValidateTable(table));
  return Drafter(auditor, std::move(job), table).Draft();
}

}  // namespace tollkeeper::contracts
