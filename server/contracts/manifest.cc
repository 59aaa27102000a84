// tollkeeper.toml. In a check, one key gives the kind and its subject, and the rest are options.
#include <algorithm>
#include <set>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/audit/auditor.h"
#include "server/contracts/field.h"
#include "server/contracts/readers.h"
#include "server/contracts/rules.h"
#include "server/core/error.h"
#include "server/core/names.h"
#include "server/core/time.h"

namespace tollkeeper::contracts {
namespace {

constexpr std::string_view kNoLocations =
    "a manifest only names things; locations and credentials belong in the daemon's settings";

v1::ColumnType TypeOf(const Field& field) {
  return static_cast<v1::ColumnType>(field.Choice(kTypeNames));
}

std::string Sql(const Field& field) {
  if (field.kind() != Node::kText) field.Fail("must be SQL, in quotes");
  return field.Text();
}

// `what` is a part of the daemon's settings, such as "a backend".
std::string SettingName(const Field& field, std::string_view what) {
  std::string name = field.Name();
  if (name.find_first_of("/:\\") != std::string::npos) {
    field.Fail(absl::StrCat("must be ", what, "'s name"), kNoLocations);
  }
  return name;
}

// `min` and `max` include their ends; `above` and `below` exclude them.
struct Ends {
  explicit Ends(const Field& entry)
      : low(entry["min"].Or(entry["above"])), high(entry["max"].Or(entry["below"])) {
    if (entry["min"] && entry["above"]) entry["above"].Fail(R"(cannot stand beside "min")");
    if (entry["max"] && entry["below"]) entry["below"].Fail(R"(cannot stand beside "max")");
    if (!low && !high) entry.Complain(R"("min", "max", "above" or "below" is missing)");
  }

  void MarkExclusive(auto& interval) const {
    interval.set_exclusive_min(low && low.key() == "above");
    interval.set_exclusive_max(high && high.key() == "below");
  }

  Field low;
  Field high;
};

v1::Bounds ReadBounds(const Field& entry) {
  const Ends ends(entry);
  v1::Bounds bounds;
  if (ends.low) bounds.set_min(ends.low.Number());
  if (ends.high) bounds.set_max(ends.high.Number());
  ends.MarkExclusive(bounds);
  bounds.set_outside(entry["outside"].Flag());
  return bounds;
}

v1::Threshold ReadThreshold(const Field& field) {
  v1::Threshold threshold;
  if (field.kind() == Node::kInteger) {
    threshold.set_count(field.Integer());
  } else if (field.kind() == Node::kMap) {
    *(field["percent"].Flag() ? threshold.mutable_percent_within()
                              : threshold.mutable_count_within()) = ReadBounds(field);
    field.RefuseUnknown();
  } else {
    const std::string text = field.Text();
    double percent = -1;
    if (!text.ends_with('%') || !absl::SimpleAtod(absl::StripSuffix(text, "%"), &percent) ||
        !(percent >= 0 && percent <= 100)) {
      field.Fail(R"(must be a count such as 10, or a percentage such as "0.5%")");
    }
    threshold.set_percent(percent);
  }
  return threshold;
}

absl::Duration ReadDuration(const Field& field) {
  std::string text = field.Required().Text();
  const bool days = text.ends_with('d');
  if (days) text.back() = 'h';
  absl::Duration duration;
  const bool parsed = absl::ParseDuration(text, &duration);
  if (days) duration *= 24;
  // In "1h2d", the factor would also apply to the hours.
  const bool mixed = days && text.find_first_not_of("0123456789.") != text.size() - 1;
  if (!parsed || mixed || duration <= absl::ZeroDuration() || duration > absl::Hours(24) * 365000) {
    field.Fail(R"(must be a duration such as "90m", "26h" or "7d")");
  }
  return duration;
}

// Each of these reads the keys of one kind. `subject` is the key that gave the kind.

void ReadNotNull(const Field& /*entry*/, const Field& /*subject*/, v1::Check& check) {
  check.mutable_not_null();  // ReadCheck() makes a copy for each column.
}

void ReadRowCount(const Field& entry, const Field& /*subject*/, v1::Check& check) {
  if (const Field min = entry["min_rows"]) check.mutable_row_count()->set_min(min.Integer());
  if (const Field max = entry["max_rows"]) check.mutable_row_count()->set_max(max.Integer());
}

void ReadUnique(const Field& entry, const Field& subject, v1::Check& check) {
  Append(check.mutable_unique()->mutable_columns(), subject.Names());
  check.mutable_unique()->set_ignore_nulls(entry["ignore_nulls"].Flag());
}

void ReadPrimaryKey(const Field& /*entry*/, const Field& subject, v1::Check& check) {
  Append(check.mutable_primary_key()->mutable_columns(), subject.Names());
}

void ReadCondition(const Field& entry, const Field& subject, v1::Check& check) {
  check.mutable_condition()->set_sql(Sql(subject));
  check.mutable_condition()->set_ignore_nulls(entry["ignore_nulls"].Flag());
}

void ReadQuery(const Field& /*entry*/, const Field& subject, v1::Check& check) {
  check.mutable_query()->set_sql(Sql(subject));
}

void ReadAcceptedValues(const Field& entry, const Field& subject, v1::Check& check) {
  v1::Check::AcceptedValues& accepted = *check.mutable_accepted_values();
  accepted.set_column(subject.Name());
  for (const Field& item : entry["values"].Required().Items())
    *accepted.add_values() = item.Value();
  accepted.set_ignore_nulls(entry["ignore_nulls"].Flag());
  accepted.set_count_distinct(entry["count_distinct"].Flag());
}

void ReadRange(const Field& entry, const Field& subject, v1::Check& check) {
  v1::Check::Range& range = *check.mutable_range();
  range.set_column(subject.Name());
  const Ends ends(entry);
  if (ends.low) *range.mutable_min() = ends.low.Value();
  if (ends.high) *range.mutable_max() = ends.high.Value();
  ends.MarkExclusive(range);
  range.set_ignore_nulls(entry["ignore_nulls"].Flag());
}

void ReadPattern(const Field& entry, const Field& subject, v1::Check& check) {
  check.mutable_pattern()->set_column(subject.Name());
  check.mutable_pattern()->set_regex(entry["regex"].Regex());
  check.mutable_pattern()->set_ignore_nulls(entry["ignore_nulls"].Flag());
}

void ReadLength(const Field& entry, const Field& subject, v1::Check& check) {
  v1::Check::Length& length = *check.mutable_length();
  length.set_column(subject.Name());
  if (const Field min = entry["min"]) length.set_min(min.Integer());
  if (const Field max = entry["max"]) length.set_max(max.Integer());
  if (!length.has_min() && !length.has_max()) entry.Complain(R"("min" or "max" is missing)");
  length.set_ignore_nulls(entry["ignore_nulls"].Flag());
}

void ReadSchema(const Field& entry, const Field& /*subject*/, v1::Check& check) {
  v1::Check::Schema& schema = *check.mutable_schema();
  for (const Field& item : entry["schema"].OneOrMore()) {
    if (item.kind() != Node::kMap) {
      schema.add_columns()->set_name(item.Name());
      continue;
    }
    for (const Field& typed : item.Entries()) {
      v1::Column& column = *schema.add_columns();
      column.set_name(typed.key());
      column.set_type(TypeOf(typed));
    }
  }
  schema.set_no_extra_columns(entry["no_extra_columns"].Flag());
  schema.set_no_breaking_change(entry["no_breaking_change"].Flag());
}

void ReadFreshness(const Field& entry, const Field& subject, v1::Check& check) {
  check.mutable_freshness()->set_column(subject.Name());
  *check.mutable_freshness()->mutable_max_age() = ToProto(ReadDuration(entry["max_age"]));
}

void ReadReferences(const Field& entry, const Field& subject, v1::Check& check) {
  v1::Check::References& references = *check.mutable_references();
  Append(references.mutable_columns(), subject.Names());
  references.set_table(entry["table"].Name());
  if (const absl::Status valid = ValidateTable(references.table()); !valid.ok()) {
    entry["table"].Complain(valid.message(), kNoLocations);
  }
  if (const Field columns = entry["table_columns"]) {
    Append(references.mutable_table_columns(), columns.Names());
  }
  references.set_ignore_nulls(entry["ignore_nulls"].Flag());
}

void ReadMetric(const Field& entry, const Field& subject, v1::Check& check) {
  check.mutable_metric()->set_sql(Sql(subject));
  *check.mutable_metric()->mutable_bounds() = ReadBounds(entry);
}

void ReadDrift(const Field& entry, const Field& subject, v1::Check& check) {
  v1::Check::Drift& drift = *check.mutable_drift();
  if (subject.Choice({"row_count", "null_rate"}) == 1) {
    drift.set_null_rate_column(entry["column"].Name());
  }
  drift.set_tolerance_percent(entry["tolerance_percent"].Required().Number());
  drift.set_window(entry["window"].Integer(1, INT32_MAX));
  drift.set_min_history(entry["min_history"].Integer(1, INT32_MAX));
}

struct Kind {
  std::string_view key;
  void (*read)(const Field& entry, const Field& subject, v1::Check& check);
};

constexpr Kind kKinds[] = {
    {"not_null", ReadNotNull},
    {"min_rows", ReadRowCount},
    {"max_rows", ReadRowCount},
    {"unique", ReadUnique},
    {"primary_key", ReadPrimaryKey},
    {"expect", ReadCondition},
    {"query", ReadQuery},
    {"accepted_values", ReadAcceptedValues},
    {"range", ReadRange},
    {"pattern", ReadPattern},
    {"length", ReadLength},
    {"schema", ReadSchema},
    {"no_breaking_change", ReadSchema},
    {"freshness", ReadFreshness},
    {"references", ReadReferences},
    {"metric", ReadMetric},
    {"drift", ReadDrift},
};

void ReadCommonOptions(const Field& entry, v1::Check& check) {
  if (const Field name = entry["name"]) check.set_name(name.Name());
  if (const Field severity = entry["severity"]) {
    check.set_severity(static_cast<v1::Check::Severity>(1 + severity.Choice({"error", "warn"})));
  }
  if (const Field limit = entry["threshold"]) *check.mutable_threshold() = ReadThreshold(limit);
  if (const Field limit = entry["warn_threshold"]) {
    *check.mutable_warn_threshold() = ReadThreshold(limit);
  }
  if (const Field where = entry["where"]) check.set_where(Sql(where));
  if (const Field scope = entry["scope"]) {
    check.set_scope(static_cast<v1::Scope>(1 + scope.Choice({"written", "context", "target"})));
  }
}

void ReadCheck(const Field& entry, v1::Contract& contract) {
  if (entry.kind() != Node::kMap) {
    return entry.Complain(R"(a check must be a table, such as { not_null = "id" })");
  }
  v1::Check check;
  ReadCommonOptions(entry, check);
  const Kind* kind = nullptr;
  for (const Field& field : entry.Entries()) {
    const Kind* found = std::ranges::find(kKinds, field.key(), &Kind::key);
    if (found == std::end(kKinds)) continue;
    if (kind != nullptr && kind->read != found->read) {
      field.Fail(absl::StrCat("cannot share a check with ", Quoted(kind->key)), "write two checks");
    }
    kind = found;
  }
  if (kind == nullptr) {
    std::vector<std::string_view> keys;
    for (const Kind& known : kKinds) keys.push_back(entry[known.key].key());
    entry.RefuseMisspelt();
    const std::vector<Field> unknown = entry.Unknown();
    return entry.Complain(unknown.empty() ? "this check has no kind"
                                          : "unknown kind of check " + Quoted(unknown[0].key()),
                          "the kinds are: " + absl::StrJoin(keys, ", "));
  }
  const Field subject = entry[kind->key];
  kind->read(entry, subject, check);
  entry.RefuseUnknown();
  if (!check.has_not_null()) return AddCheck(entry, std::move(check), contract);

  const std::vector<std::string> columns = subject.Names();
  const std::string name = check.name();
  for (const std::string& column : columns) {
    check.mutable_not_null()->set_column(column);
    if (!name.empty() && columns.size() > 1) check.set_name(RuleName(name, column));
    if (entry.reading().status().ok()) AddCheck(entry, check, contract);
  }
}

v1::ReadOptions ReadReadOptions(const Field& read) {
  v1::ReadOptions options;
  options.set_delimiter(read["delimiter"].Text());
  options.set_encoding(read["encoding"].Text());
  options.set_header_line(read["header_line"].Integer(1, INT32_MAX));
  for (const Field& word : read["null_words"].Items()) options.add_null_words(word.Text());
  // An empty list would read as unset, and so bring back the default words.
  if (read["null_words"] && options.null_words().empty()) options.add_null_words("");
  options.set_decimal_mark(read["decimal_mark"].Text());
  options.set_date_format(read["date_format"].Text());
  for (const Field& column : read["column_types"].Entries()) {
    (*options.mutable_column_types())[column.key()] = TypeOf(column);
  }
  if (const Field skip = read["skip_titles"]) options.set_skip_titles(skip.Flag());
  read.RefuseUnknown();
  if (const absl::Status valid = audit::Validate(options); !valid.ok()) {
    read.Complain(valid.message(), HintOf(valid));
  }
  return options;
}

void ReadContextKeys(const Field& field, v1::Contract::ContextKeys& keys) {
  Context context;
  for (const Field& item : field.Items()) {
    keys.add_keys(item.Name());
    if (!context.emplace(item.Name(), "value").second) item.Fail("names a key twice");
  }
  if (const absl::Status valid = ValidateContext(context); !valid.ok()) {
    field.Complain(valid.message(), HintOf(valid));
  }
}

// Two slips deserve more than "unknown key".
void ExplainUnknown(const Field& table) {
  constexpr std::string_view kSettings[] = {"url",      "path",    "location", "host",
                                            "password", "token",   "secret",   "connection",
                                            "staging",  "publish", "catalog",  "warehouse"};
  table.RefuseMisspelt();
  for (const Field& entry : table.Unknown()) {
    const std::string message = "unknown key " + Quoted(entry.key());
    if (entry.kind() == Node::kMap) {
      entry.Complain(message,
                     absl::StrCat("a dotted table name needs quotes: [tables.",
                                  Quoted(absl::StrCat(table.key(), ".", entry.key())), "]"));
    } else if (std::ranges::contains(kSettings, entry.key())) {
      entry.Complain(message, kNoLocations);
    }
  }
  table.RefuseUnknown();
}

void ReadTable(const Field& table, v1::Contract& contract) {
  if (const Field backend = table["backend"]) {
    contract.set_backend(SettingName(backend, "a backend"));
  }
  if (const Field format = table["format"]) {
    contract.set_format(static_cast<v1::Format>(1 + format.Choice({"csv", "parquet", "jsonl"})));
  }
  if (const Field keys = table["context_keys"]) {
    ReadContextKeys(keys, *contract.mutable_context_keys());
  }
  contract.set_no_samples(!table["samples"].Flag(true));
  if (const Field read = table["read_options"])
    *contract.mutable_read_options() = ReadReadOptions(read);
  for (const Field& entry : table["checks"].Items()) ReadCheck(entry, contract);
  ExplainUnknown(table);
}

void ReadContextEntries(const Field& field, Context& context) {
  for (const Field& entry : field.Entries()) {
    // TOML does not keep the spelling of these, and contexts match by their text.
    if (entry.kind() == Node::kNumber || entry.kind() == Node::kTimestamp) {
      entry.Fail("must be text, in quotes");
    }
    context[entry.key()] = entry.Text();
  }
  if (const absl::Status valid = ValidateContext(context); !valid.ok()) {
    field.Complain(valid.message(), HintOf(valid));
  }
}

v1::Read ReadOneRead(const Field& entry) {
  v1::Read read;
  read.set_table(entry["table"].Name());
  if (const absl::Status valid = ValidateTable(read.table()); !valid.ok()) {
    entry["table"].Complain(valid.message(), HintOf(valid));
  }
  ReadContextEntries(entry["context"], *read.mutable_context());
  if (const Field connection = entry["connection"]) {
    read.set_connection(SettingName(connection, "a connection"));
  }
  if (const Field query = entry["query"]) {
    read.set_query(Sql(query));
    if (absl::StripAsciiWhitespace(read.query()).empty()) query.Fail("is empty");
    if (read.connection().empty()) query.Fail(R"(needs a "connection" to run on)");
  }
  entry.RefuseUnknown();
  return read;
}

std::vector<v1::Read> ReadReads(const Field& list) {
  if (list && list.kind() != Node::kList) {
    list.Fail("must be a list", "start each entry with [[reads]], in double brackets");
  }
  std::vector<v1::Read> reads;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Field& entry : list.Items()) {
    if (entry.kind() != Node::kMap) {
      entry.Complain(R"(a read must be a table, such as { table = "sales" })");
      continue;
    }
    const v1::Read& read = reads.emplace_back(ReadOneRead(entry));
    if (!seen.emplace(TableKey(read.table()), ContextKey(read.context())).second) {
      entry.Complain(absl::StrCat(Describe(read.table(), read.context()), " is read twice"),
                     "a query's result may go by any name; letter case does not tell tables apart");
    }
  }
  return reads;
}

}  // namespace

absl::StatusOr<Declarations> ReadManifest(const Node& document, std::string_view file) {
  Reading reading(file);
  const Field root = reading.Root(document);
  Tables tables;
  for (const Field& table : root["tables"].Entries()) {
    ReadTable(table, tables.Add(table, table.key()));
  }
  Declarations declared{.reads = ReadReads(root["reads"])};
  root.RefuseMisspelt();
  for (const Field& entry : root.Unknown()) {
    entry.Complain(
        "unknown key " + Quoted(entry.key()),
        absl::StrCat("everything stands under [tables.NAME] or [[reads]]; ", kNoLocations));
  }
  if (tables.all().empty() && !declared.reads.empty()) {
    ABSL_RETURN_IF_ERROR(reading.status());
    return declared;
  }
  ABSL_ASSIGN_OR_RETURN(declared.contracts, tables.Finish(root));
  return declared;
}

}  // namespace tollkeeper::contracts
