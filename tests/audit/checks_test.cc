#include "absl/strings/str_cat.h"
#include "server/audit/duckdb/database.h"
#include "tests/audit/fixture.h"

namespace tollkeeper::audit {
namespace {

using test::FailsWith;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The smallest engine that there can be, to drive the path that warehouses take.
class FileEngine : public Engine {
 public:
  explicit FileEngine(std::string path) : path_(std::move(path)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(const Workspace& workspace) override {
    return DuckDb::Open({}, workspace, path_);
  }

  static absl::StatusOr<std::unique_ptr<Engine>> Make(const settings::Section& section) {
    return std::make_unique<FileEngine>(section.String("url")->substr(sizeof "test://" - 1));
  }

 private:
  std::string path_;
};

const EngineKind kTestEngine("test", &FileEngine::Make);

constexpr std::string_view kOrders = R"(
  SELECT * FROM (VALUES
    (1,    'new',  10.5, 'AB-1', TIMESTAMP '2026-01-15 09:00:00', true),
    (2,    'paid', -1,   'AB-2', TIMESTAMP '2026-01-14 09:00:00', false),
    (2,    'lost', 0,    'é',    TIMESTAMP '2026-01-13 09:00:00', true),
    (NULL, 'lost', NULL, NULL,   NULL,                            NULL),
    (NULL, NULL,   100,  'AB-5', TIMESTAMP '2026-01-01 09:00:00', true)
  ) t(id, status, amount, code, seen, open))";

// The same checks on the same rows give the same answers, wherever the rows are.
class Kinds : public AuditTest, public ::testing::WithParamInterface<std::string> {
 protected:
  Rows Make(std::string_view select) {
    const std::string& kind = GetParam();
    if (kind == "parquet") return WriteParquet(select);
    if (kind == "embedded") return EmbeddedRows{std::string(select)};
    if (kind == "warehouse") {
      const std::string table = absl::StrCat("t", tables_++);
      const std::string database = folder_.path() / "dw.duckdb";
      RunSql(absl::StrCat("CREATE TABLE ", table, " AS ", select), database);
      settings_ = absl::StrCat("[connections.dw]\nurl = 'test://", database, "'");
      return WarehouseRows{"dw", {table}};
    }
    const FileRows rows = Write("", kind == "json" ? v1::FORMAT_JSONL : v1::FORMAT_CSV);
    RunSql(absl::StrCat("COPY (", select, ") TO '", rows.files[0].native(), "' (FORMAT ",
                        kind == "json" ? "json" : "csv", ")"));
    if (kind == "csv_blocks") settings_ = "block_size = 16";
    return rows;
  }

  void ExpectAll(const Rows& rows, const std::vector<std::pair<std::string, std::string>>& cases) {
    Checks checks;
    for (const auto& [check, brief] : cases) checks.push_back(check);
    const v1::Report report = Audit(rows, checks);
    for (size_t i = 0; i < cases.size(); ++i) {
      EXPECT_THAT(Brief(report.results(i)), ::testing::StartsWith(cases[i].second)) << checks[i];
    }
  }

 private:
  int tables_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Sources, Kinds,
                         ::testing::Values("csv", "csv_blocks", "parquet", "json", "embedded",
                                           "warehouse"),
                         [](const auto& info) { return info.param; });

TEST_P(Kinds, CountWhatTheyPromise) {
  ExpectAll(
      Make(kOrders),
      {{NotNull("ID"), "FAILED 2"},
       {"row_count { min: 7 }", "FAILED 2"},
       {"row_count { min: 1 max: 4 }", "FAILED 1"},
       {"row_count { min: 5 max: 5 }", "PASSED 0"},
       {Unique("id"), "FAILED 2"},
       {"unique { columns: 'id' ignore_nulls: true }", "FAILED 1"},
       {"unique { columns: ['id', 'status'] }", "PASSED 0"},
       {"primary_key { columns: 'id' }", "FAILED 3"},
       {Expect("amount > 0 -- a comment"), "FAILED 3"},
       {Expect("open"), "FAILED 2"},
       {"condition { sql: 'amount > 0' ignore_nulls: true }", "FAILED 2"},
       {"accepted_values { column: 'status' values: [{text: 'new'}, {text: 'paid'}] }", "FAILED 3"},
       {"accepted_values { column: 'status' values: [{text: 'new'}, {}] }", "FAILED 3"},
       {"accepted_values { column: 'status' values { text: 'new' } count_distinct: true }",
        "FAILED 3"},
       {"accepted_values { column: 'id' values { text: '2' } ignore_nulls: true }", "FAILED 1"},
       {"accepted_values { column: 'amount' values: [{integer: 0}, {number: '1e2'}] }", "FAILED 3"},
       {"range { column: 'amount' min { integer: 0 } max { number: '10.5' } }", "FAILED 3"},
       {"range { column: 'amount' min { text: '0' } exclusive_min: true ignore_nulls: true }",
        "FAILED 2"},
       {"range { column: 'seen' min { date: '2026-01-14' } }", "FAILED 3"},
       {"range { column: 'seen' max { timestamp: '2026-01-14T09:30:00+01:00' } }", "FAILED 3"},
       {"pattern { column: 'code' regex: '^AB-[12]$' }", "FAILED 3"},
       {"pattern { column: 'id' regex: '2' ignore_nulls: true }", "FAILED 1"},
       {"length { column: 'code' max: 1 ignore_nulls: true }", "FAILED 3"},
       {"freshness { column: 'seen' max_age { seconds: 10800 } }", "PASSED 0"},
       {"freshness { column: 'seen' max_age { seconds: 10799 } }", "FAILED 1"},
       {"freshness { column: 'seen' max_age { seconds: 999999 } } where: 'amount IS NULL'",
        "FAILED 1"},
       {NotNull("id") + "where: \"status = 'lost'\"", "FAILED 1"},
       {Unique("id") + "where: 'amount <= 0'", "FAILED 1"},
       {"row_count { min: 5 } where: 'amount > 0'", "FAILED 3"}});
}

TEST_P(Kinds, EvaluateExpressions) {
  const auto call = [](std::string_view op, const std::vector<std::string>& arguments) {
    std::string text = absl::StrCat("call { op: OPERATOR_", op);
    for (const std::string& argument : arguments)
      absl::StrAppend(&text, " arguments { ", argument, " }");
    return text + " }";
  };
  const auto check = [&](std::string_view op, const std::vector<std::string>& arguments) {
    return absl::StrCat("expression { ", call(op, arguments), " }");
  };
  const auto number = [](int value) { return absl::StrCat("literal { integer: ", value, " }"); };
  const std::string id = "column: 'id'";
  const std::string amount = "column: 'amount'";
  ExpectAll(
      Make(kOrders),
      {{check("GREATER", {call("DIVIDE", {id, number(2)}), number(0)}), "FAILED 2"},
       {check("IS_NULL", {call("DIVIDE", {id, amount})}), "FAILED 2"},
       {check("EQUAL", {call("MODULO", {id, number(2)}), number(0)}), "FAILED 3"},
       {check("LESS", {call("SUBTRACT", {call("NEGATE", {amount}), number(-1)}), id}), "FAILED 3"},
       {check("BETWEEN", {call("LENGTH", {"column: 'code'"}), number(2), number(4)}), "FAILED 2"},
       {check("IN", {"column: 'status'", "literal { text: 'lost' }", "literal { text: \"'\" }"}),
        "FAILED 3"},
       {check("OR", {call("NOT", {"column: 'open'"}),
                     call("MATCHES", {"column: 'code'", "literal { text: '5$' }"})}),
        "FAILED 3"},
       {check("ADD", {id, id}), "ERROR"}});
}

TEST_P(Kinds, ApplyThresholdsAndSeverity) {
  const std::string nulls = NotNull("id");
  ExpectAll(
      Make(kOrders),
      {{nulls + "threshold { count: 2 }", "PASSED 2"},
       {nulls + "threshold { count: 1 }", "FAILED 2"},
       {nulls + "threshold { percent: 40 }", "PASSED 2"},
       {nulls + "threshold { percent: 40 } where: 'amount > 0'", "FAILED 1"},
       {nulls + "threshold { percent: 0 } where: 'amount > 999'", "PASSED 0"},
       {nulls + "severity: SEVERITY_WARN", "WARNED 2"},
       {nulls + "threshold { count: 2 } warn_threshold { count: 1 }", "WARNED 2"},
       {Expect("true") + "threshold { count_within { min: 0 exclusive_min: true } }", "FAILED 0"},
       {NotNull("absent") + "severity: SEVERITY_WARN", "ERROR no column \"absent\""}});
}

TEST_P(Kinds, RunQueriesAndMetrics) {
  const auto metric = [](std::string_view sql, std::string_view bounds) {
    return absl::StrCat("metric { sql: '", sql, "' bounds { ", bounds, " } }");
  };
  const std::string shrunk = "SELECT id FROM {published} EXCEPT SELECT id FROM {table}";
  const Rows rows = Make(kOrders);
  ExpectAll(rows, {{Query("SELECT * FROM {table} t WHERE t.amount <= 0; -- why"), "FAILED 2"},
                   {Query("WITH x AS (SELECT 1 FROM {table}) SELECT * FROM x") + "where: 'id = 2'",
                    "FAILED 2"},
                   {Query("SELECT 1 WHERE length('{table};') <> 8"), "PASSED 0"},
                   {Expect("amount = (SELECT max(amount) FROM {table})"), "FAILED 4"},
                   {Query(shrunk), "SKIPPED"},
                   {metric("SELECT sum(amount) FROM {table}", "min: 109.5 max: 109.5"), "PASSED 0"},
                   {metric("SELECT count(*) FROM {table}", "min: 5 outside: true"), "FAILED 1"},
                   {metric("SELECT max(id) FROM {table} WHERE false", "min: 0"), "FAILED 1"},
                   {metric("SELECT id FROM {table}", "min: 0"), "ERROR the metric gave more"},
                   {metric("SELECT max(code) FROM {table}", "min: 0"), "ERROR a metric must"}});
  published_["sales"] = Make("SELECT unnest([1, 7, 8]) AS id");
  EXPECT_EQ(One(rows, Query(shrunk)), "FAILED 2");
}

TEST_P(Kinds, FollowReferences) {
  const Rows rows = Make(kOrders);
  published_["states"] = Make("SELECT unnest(['new', 'new', 'lost', NULL]) AS name, 2 AS id");
  const std::string to = "references { table: 'states' ";
  ExpectAll(rows,
            {{to + "columns: 'status' table_columns: 'name' }", "FAILED 2"},
             {to + "columns: 'status' table_columns: 'name' ignore_nulls: true }", "FAILED 1"},
             {to + "columns: ['id', 'status'] table_columns: ['id', 'name'] }", "FAILED 4"},
             {to + "columns: 'status' }", "ERROR table \"states\": no column"},
             {"references { table: 'Sales' columns: 'id' }", "FAILED 2"},
             {"references { table: 'none' columns: 'id' }", "ERROR table \"none\" has not"}});
}

TEST_P(Kinds, CompareSchemas) {
  const Rows rows = Make(kOrders);
  const std::string some =
      "schema { columns: [{name: 'id' type: COLUMN_TYPE_NUMBER}, {name: 'code'}, "
      "{name: 'seen' type: COLUMN_TYPE_TIMESTAMP}, {name: 'open' type: COLUMN_TYPE_BOOLEAN}] ";
  const std::string unbroken = "schema { no_breaking_change: true }";
  ExpectAll(rows, {{some + "no_breaking_change: true }", "PASSED 0"},
                   {some + "no_extra_columns: true }", "FAILED 2"},
                   {"schema { columns: [{name: 'amount' type: COLUMN_TYPE_INTEGER}, {name: 'x'}] }",
                    "FAILED 2"},
                   {unbroken, "SKIPPED"}});
  published_["sales"] = Make("SELECT 1.5 AS id, 1 AS amount, 'x' AS gone");
  EXPECT_EQ(Audit(rows, {unbroken}).results(0).details(),
            "\"amount\" is number, but was integer; \"gone\" is gone");
}

TEST_P(Kinds, ACheckThatCannotRunIsAnErrorOfItsOwn) {
  const std::string outside = folder_.Write("outside.csv", "id\n1\n");
  const std::string written = folder_.path() / "written.csv";
  ExpectAll(Make(kOrders),
            {{NotNull("id"), "FAILED 2"},
             {NotNull("amont"), "ERROR no column \"amont\"; did you mean \"amount\"?"},
             {Expect("amont > 0"), "ERROR no column \"amont\""},
             {Expect("CAST(status AS INTEGER) > 0"), "ERROR"},
             {Expect("status = 5"), "ERROR"},
             {Expect("id"), "ERROR"},
             {Expect("count(*) > 0"), "ERROR"},
             {Expect("COLUMNS(*) IS NULL"), "ERROR"},
             {Expect("id > 0) OR (true"), "ERROR"},
             {Expect("true UNION SELECT 1"), "ERROR"},
             {Expect("true; SELECT 1"), "ERROR"},
             {Expect("id = ?"), "ERROR"},
             {Expect("t IS NOT NULL"), "ERROR no column"},
             {Expect("user IS NOT NULL"), "ERROR no column"},
             {Expect("id = \"+\"() + absent"), "ERROR"},
             {Expect("tk__position > 0"), "ERROR"},
             {"pattern { column: 'code' regex: '(' }", "ERROR"},
             {Query("SELECT * FROM '" + outside + "'"), "ERROR"},
             {Query("SELECT * FROM read_text('" + outside + "')"), "ERROR"},
             {Query("SELECT * FROM query('SELECT 1')"), "ERROR"},
             {Query("COPY (SELECT 1) TO '" + written + "'; SELECT 1"), "ERROR"},
             {Query("DELETE FROM {table}"), "ERROR"},
             {Unique("status"), "FAILED 1"}});
  EXPECT_FALSE(std::filesystem::exists(written));
}

TEST_P(Kinds, SamplesShowValuesUnlessTurnedOff) {
  const Rows rows = Make(kOrders);
  const Checks checks = {Expect("status <> 'paid' OR status IS NULL"), Unique("status"),
                         Query("SELECT status FROM {table} WHERE amount < 0"),
                         Expect("CAST(status AS INTEGER) > 0"), Expect("status > 0")};
  const v1::Report shown = Audit(rows, checks);
  for (int i = 0; i < 3; ++i) {
    ASSERT_THAT(shown.results(i).samples(), Not(IsEmpty())) << i;
    EXPECT_EQ(shown.results(i).samples(0).cells(0).column(), "status");
    EXPECT_EQ(shown.results(i).samples(0).cells(0).value(), i == 1 ? "lost" : "paid");
  }
  job_.samples = false;
  const v1::Report hidden = Audit(rows, checks);
  for (int i = 0; i < hidden.results_size(); ++i) {
    EXPECT_EQ(hidden.results(i).violations(), shown.results(i).violations());
    EXPECT_THAT(hidden.results(i).samples(), IsEmpty());
    EXPECT_THAT(hidden.results(i).details(), Not(HasSubstr("new")));
  }
}

using Audits = AuditTest;

TEST_F(Audits, AWarehouseFilterUsesTheKeysThatAreColumns) {
  const std::string database = folder_.path() / "dw.duckdb";
  RunSql(
      "CREATE TABLE Sales AS SELECT DATE '2026-01-14' + (i % 2)::INT AS ds, 'it''s' AS k FROM "
      "range(5) t(i)",
      database);
  settings_ = absl::StrCat("[connections.dw]\nurl = 'test://", database, "'");
  WarehouseRows rows{"dw", {"MAIN", "SALES"}};
  rows.filter.insert({{"ds", "2026-01-15"}, {"k", "it's"}, {"region", "EU"}});
  const v1::Report report = Audit(rows, {});
  EXPECT_EQ(report.row_count(), 2);
  EXPECT_THAT(report.notes(), ElementsAre(HasSubstr("region")));
  published_["other"] = Write("k\nx\n");
  EXPECT_THAT(One(rows, "references { table: 'other' columns: 'k' }"), IsError("same connection"));
  EXPECT_THAT(One(WarehouseRows{"dw", {"absent"}}, NotNull("k")), IsError("absent"));
  job_.engine = "lake";
  EXPECT_THAT(Try(rows, {}), FailsWith(v1::NOT_FOUND, "lake"));
  settings_ = "[connections.dw]\nurl = 'gopher://x'";
  EXPECT_THAT(Try(rows, {}), FailsWith(v1::INVALID_ARGUMENT, "gopher"));
}

TEST_F(Audits, DriftComparesWithTheMedian) {
  std::vector<v1::Report> history;
  job_.history = [&](int) { return history; };
  const Checks checks = {"drift { tolerance_percent: 25 }",
                         "drift { null_rate_column: 'v' tolerance_percent: 10 }"};
  for (const std::string_view more : {"", "5,e\n", ""}) {
    const v1::Report report = Audit(absl::StrCat("k,v\n1,\n2,b\n3,c\n4,d\n", more), checks);
    EXPECT_THAT(Brief(report), ElementsAre("SKIPPED 0", "SKIPPED 0"));
    history.push_back(report);
  }
  EXPECT_THAT(Brief(Audit("k,v\n1,\n2,b\n3,c\n", checks)), ElementsAre("PASSED 0", "PASSED 0"));
  EXPECT_THAT(Brief(Audit("k,v\n1,\n2,b\n", checks)), ElementsAre("FAILED 1", "FAILED 1"));
}

// An append of two rows, one of which repeats an older key.
class Append : public Source {
 public:
  v1::Scope Resolve(v1::Scope scope) const override {
    return scope == v1::SCOPE_TARGET ? scope : v1::SCOPE_WRITTEN;
  }
  absl::StatusOr<Statistics> Measure(v1::Scope scope) override {
    return scope == v1::SCOPE_TARGET ? Statistics{} : Statistics{2, {{"id", 0}}};
  }
  absl::StatusOr<Rows> Open(v1::Scope scope, std::string_view /*engine*/) override {
    opened.push_back(scope);
    if (!trouble.ok()) return trouble;
    return EmbeddedRows{scope == v1::SCOPE_TARGET ? "SELECT unnest([1, 2, 2, 3]) AS id"
                                                  : "SELECT unnest([2, 3]) AS id"};
  }

  std::vector<v1::Scope> opened;
  absl::Status trouble;
};

TEST_F(Audits, ScopesAreReadOnlyWhereStatisticsDoNotAnswer) {
  Append source;
  const Checks checks = {Unique("id"), NotNull("id"), "row_count { min: 3 }"};
  ASSERT_OK_AND_ASSIGN(v1::Report report, Try(source, checks));
  EXPECT_THAT(Brief(report), ElementsAre("FAILED 1", "PASSED 0", "FAILED 1"));
  EXPECT_EQ(report.row_count(), 2);
  EXPECT_EQ(report.results(0).scope(), v1::SCOPE_TARGET);
  EXPECT_THAT(source.opened, ElementsAre(v1::SCOPE_TARGET));

  source.trouble = Error(v1::UNSUPPORTED, "equality deletes");
  ASSERT_OK_AND_ASSIGN(report, Try(source, {NotNull("id"), Expect("id > 0")}));
  EXPECT_THAT(Brief(report), ElementsAre("PASSED 0", "ERROR equality deletes"));
  source.trouble = Error(v1::BACKEND_UNAVAILABLE, "down");
  EXPECT_THAT(Try(source, checks), FailsWith(v1::BACKEND_UNAVAILABLE, "down"));
}

TEST_F(Audits, EndAtTheDeadlineOrWhenCancelled) {
  const Checks endless = {Query("SELECT 1 FROM range(1000000000000) t(i) WHERE hash(i) = 1")};
  const FileRows rows = Write("id\n1\n");
  job_.deadline = absl::Now() + absl::Milliseconds(100);
  EXPECT_THAT(Try(rows, endless), FailsWith(v1::TIMED_OUT, "deadline"));

  std::stop_source stop;
  job_.deadline = absl::InfiniteFuture();
  job_.stop = stop.get_token();
  job_.progress = [&](double) { stop.request_stop(); };
  EXPECT_THAT(Try(rows, endless), FailsWith(v1::CANCELLED, "cancelled"));
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path() / "scratch"));
}

TEST_F(Audits, ProgressRisesToOne) {
  std::vector<double> told;
  job_.progress = [&](double done) { told.push_back(done); };
  settings_ = "block_size = 4";
  Audit("id\n1\n2\n3\n4\n5\n6\n7\n8\n9\n", {NotNull("id")});
  ASSERT_GT(told.size(), 2);
  EXPECT_TRUE(std::ranges::is_sorted(told));
  EXPECT_DOUBLE_EQ(told.back(), 1);
}

TEST_F(Audits, RefuseMalformedChecks) {
  const FileRows rows = Write("id\n1\n");
  for (const char* check :
       {"", "not_null {}", "row_count {}", "row_count { min: 2 max: 1 }", "unique {}",
        "condition { sql: ' ' }", "range { column: 'a' }",
        "range { column: 'a' min { number: '1;' } }",
        "range { column: 'a' min { date: '2026-02-30' } }", "accepted_values { column: 'a' }",
        "schema {}", "freshness { column: 'a' }", "metric { sql: 'SELECT 1' }",
        "references { columns: 'a' table: '../b' }", "drift { window: 2 min_history: 3 }",
        "expression { call { op: OPERATOR_NOT } }",
        "row_count { min: 1 } threshold { percent: nan }"}) {
    EXPECT_THAT(Try(rows, {check}), FailsWith(v1::INVALID_ARGUMENT, "")) << check;
  }
  std::string deep = "column: 'id'";
  for (int i = 0; i < 40; ++i)
    deep = absl::StrCat("call { op: OPERATOR_NOT arguments { ", deep, " } }");
  EXPECT_THAT(Try(rows, {"expression { " + deep + " }"}),
              FailsWith(v1::LIMIT_EXCEEDED, "40 levels"));
  EXPECT_THAT(Try(rows, {Expect(std::string(70'000, 'x'))}), FailsWith(v1::LIMIT_EXCEEDED, "SQL"));
  Declare("delimiter: '\"'");
  EXPECT_THAT(Try(rows, {}), FailsWith(v1::INVALID_ARGUMENT, "delimiter"));
}

}  // namespace
}  // namespace tollkeeper::audit
