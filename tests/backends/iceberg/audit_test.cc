// What an audit is given: statistics, and a SELECT that these tests run on DuckDB.
#include <filesystem>
#include <fstream>

#include "absl/strings/str_replace.h"
#include "server/backends/iceberg/scan/sql.h"
#include "server/core/text.h"
#include "tests/backends/iceberg/lake.h"
#include "tests/support/status.h"

namespace tollkeeper::backends::iceberg {
namespace {

using test::FailsWith;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr char kIdAndDay[] =
    R"([{"id": 1, "name": "id", "type": "long"}, {"id": 2, "name": "ds", "type": "string"}])";
constexpr char kByDay[] = R"({"partition-specs": [{"spec-id": 0, "fields": [
  {"field-id": 1000, "source-id": 2, "transform": "identity"}]}]})";

std::string PathOf(const Entry& entry) { return entry.url.substr(7); }

class Audit : public testing::Test {
 protected:
  // Seals a session on db.t that made one commit.
  void Stage(std::vector<Entry> added, const std::vector<Entry>& removed = {},
             const std::map<std::string, std::string>& context = {}) {
    version_ = Begin(backend_, "db.t", context);
    lake_.Commit("db.t", version_.ref(), std::move(added), removed);
    CHECK_OK(backend_.Seal(version_, {}));
    source_ = backend_.Locate(version_).value();
  }

  absl::StatusOr<Rows> Open(v1::Scope scope, std::string_view engine = "") {
    return source_->Open(source_->Resolve(scope), engine);
  }

  Statistics Measure(v1::Scope scope) { return source_->Measure(source_->Resolve(scope)).value(); }

  // `value` for each row, sorted.
  std::string Read(v1::Scope scope, std::string_view value = "id") {
    const absl::StatusOr<Rows> rows = Open(scope);
    if (!rows.ok()) return rows.status().ToString();
    return Duck(absl::StrCat("SELECT coalesce(string_agg(v, ' ' ORDER BY v), '') FROM (SELECT (",
                             value, ")::TEXT AS v FROM (", std::get<EmbeddedRows>(*rows).select,
                             ") AS t)"));
  }

  Entry Deletes(const Entry& file, int position) {
    Entry entry = lake_.Parquet(
        absl::StrCat("SELECT ", SqlString(file.url), " AS file_path, ", position, "::INT8 AS pos"),
        "{file_path: 2147483546, pos: 2147483545}");
    entry.content = 1;
    entry.partition = file.partition;
    return entry;
  }

  Lake lake_;
  Backend& backend_ = lake_.Open();
  Version version_;
  std::unique_ptr<Source> source_;
};

TEST_F(Audit, AnAppendIsCountedAndReadWithoutTheOldFiles) {
  lake_.Create("db.t");
  const Entry old = lake_.Ids({1, 2});
  lake_.Commit("db.t", "main", {old});
  Stage({lake_.Ids({3})});
  EXPECT_EQ(Read(v1::SCOPE_TARGET), "1 2 3");

  std::filesystem::remove(PathOf(old));
  EXPECT_EQ(Read(v1::SCOPE_WRITTEN), "3");
  EXPECT_EQ(Measure(v1::SCOPE_WRITTEN).row_count, 1);
  EXPECT_EQ(Measure(v1::SCOPE_TARGET).row_count, 3);
  EXPECT_THAT(Measure(v1::SCOPE_TARGET).null_counts, ElementsAre(Pair("id", 0)));
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "does not exist"));
}

TEST_F(Audit, AnEmptyAppendHasNoRows) {
  lake_.Create("db.t");
  lake_.Commit("db.t", "main", {lake_.Ids({1})});
  Stage({});
  EXPECT_EQ(Measure(v1::SCOPE_WRITTEN).row_count, 0);
  EXPECT_EQ(Read(v1::SCOPE_WRITTEN), "");
}

TEST_F(Audit, ARewrittenManifestsOldFilesAreNotWritten) {
  lake_.Create("db.t");
  const Entry kept = lake_.Ids({1});
  const Entry gone = lake_.Ids({2});
  lake_.Commit("db.t", "main", {kept, gone});
  Stage({lake_.Ids({3})}, {gone});
  EXPECT_EQ(Read(v1::SCOPE_WRITTEN), "3");
  EXPECT_EQ(Read(v1::SCOPE_TARGET), "1 3");
  EXPECT_THAT(source_->Notes(), ElementsAre(HasSubstr("copied")));

  Stage({kept});
  EXPECT_EQ(Read(v1::SCOPE_WRITTEN), "1");
  EXPECT_EQ(Read(v1::SCOPE_TARGET), "1 1 2");
}

TEST_F(Audit, NullsAreCountedOnlyIfEveryFileCountedThem) {
  lake_.Create("db.t", kIdAndDay);
  Stage({{.url = "a", .rows = 5, .null_counts = {{1, 2}, {2, 0}}},
         {.url = "b", .rows = 5, .null_counts = {{1, 1}}}});
  EXPECT_THAT(Measure(v1::SCOPE_WRITTEN).null_counts, ElementsAre(Pair("id", 3)));
  EXPECT_EQ(Measure(v1::SCOPE_WRITTEN).columns.at(1).type(), v1::COLUMN_TYPE_TEXT);
}

TEST_F(Audit, ColumnsAreFoundById) {
  lake_.Create("db.t");
  lake_.Commit("db.t", "main",
               {lake_.Parquet("SELECT 1::INT4 AS a, 0.5::FLOAT AS b, 'dropped' AS c, "
                              "1.25::DECIMAL(4,2) AS d, 7 AS file_index",
                              "{a: 1, b: 2, c: 3, d: 4, file_index: 9}")});
  lake_.ChangeSchema("db.t", R"j([
    {"id": 2, "name": "a", "type": "double"}, {"id": 1, "name": "b \"'", "type": "long"},
    {"id": 5, "name": "c", "type": "string"}, {"id": 4, "name": "c0", "type": "decimal(20, 2)"},
    {"id": 6, "name": "e", "type": "date", "initial-default": "2026-01-15"}])j");
  Stage(
      {lake_.Parquet("SELECT 5000000000 AS x, 'new' AS c, NULL::DATE AS e", "{x: 1, c: 5, e: 6}")});
  EXPECT_EQ(Read(v1::SCOPE_TARGET, "to_json(t)"),
            R"({"a":0.5,"b \"'":1,"c":null,"c0":1.25,"e":"2026-01-15"} )"
            R"({"a":null,"b \"'":5000000000,"c":"new","c0":null,"e":null})");
}

TEST_F(Audit, NestedFieldsAreFoundByIdToo) {
  lake_.Create("db.t", R"([
    {"id": 1, "name": "s", "type": {"type": "struct", "fields": [
      {"id": 5, "name": "x", "type": "long"}, {"id": 20, "name": "y", "type": "long"}]}},
    {"id": 2, "name": "l", "type": {"type": "list", "element-id": 6, "element": {
      "type": "struct", "fields": [{"id": 7, "name": "renamed", "type": "int"}]}}},
    {"id": 3, "name": "m", "type": {
      "type": "map", "key-id": 8, "key": "string", "value-id": 9, "value": "long"}}])");
  Stage({lake_.Parquet(
      "SELECT {x: 1, y: 2} AS s, [{a: 3}, NULL] AS l, MAP {'k': 4} AS m "
      "UNION ALL SELECT NULL, NULL, NULL",
      "{s: {__duckdb_field_id: 1, x: 4, y: 5}, l: {__duckdb_field_id: 2, element: "
      "{__duckdb_field_id: 6, a: 7}}, m: {__duckdb_field_id: 3, key: 8, value: 9}}")});
  EXPECT_EQ(Read(v1::SCOPE_TARGET, "to_json(t)"),
            R"({"s":null,"l":null,"m":null} )"
            R"({"s":{"x":2,"y":null},"l":[{"renamed":3},null],"m":{"k":4}})");
}

TEST_F(Audit, ImportedFilesTakeANameMappingAndTheirPartition) {
  lake_.Create("db.t", kIdAndDay, kByDay);
  std::vector<Entry> files;
  for (const int id : {1, 2, 3}) {
    files.push_back(lake_.Parquet(absl::StrCat("SELECT 9 AS id, ", id, " AS file_index"), ""));
  }
  files[0].partition = "it's";
  files[1].partition = "tue";
  Stage(files);
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "no name mapping"));

  lake_.Patch("db.t", R"({"properties": {"schema.name-mapping.default":
                          "[{\"field-id\": 1, \"names\": [\"key\", \"file_index\"]}]"}})");
  Stage(files);
  EXPECT_EQ(Read(v1::SCOPE_TARGET, "id || coalesce(ds, '-')"), "1it's 2tue 3-");
}

TEST_F(Audit, AColumnOfAnotherTypeIsNotConverted) {
  lake_.Create("db.t");
  Stage({lake_.Parquet("SELECT 1.5::DOUBLE AS id")});
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "not stored as the table's long"));
}

TEST_F(Audit, TheContextPrunesFilesAndFiltersTheRest) {
  lake_.Create("db.t", kIdAndDay);
  const Entry pruned{.url = "unread", .rows = 9, .bounds = {{2, {"a", "l"}}}};
  Entry whole = lake_.Parquet("SELECT 1 AS id, 'mon' AS ds", "{id: 1, ds: 2}");
  whole.bounds = {{2, {"mon", "mon"}}};
  whole.null_counts = {{2, 0}};
  lake_.Commit("db.t", "main", {pruned, whole});
  Stage({}, {}, {{"DS", "mon"}, {"run", "7"}});
  EXPECT_EQ(Measure(v1::SCOPE_CONTEXT).row_count, 1);
  EXPECT_THAT(source_->Notes(), ElementsAre(HasSubstr(R"("run" is not a column)")));

  // Its bounds are the same, but it has a NULL.
  Entry mixed = lake_.Parquet("FROM (VALUES (2, 'mon'), (3, NULL)) AS v(id, ds)", "{id: 1, ds: 2}");
  mixed.bounds = whole.bounds;
  mixed.null_counts = {{2, 1}};
  Stage({mixed}, {}, {{"ds", "mon"}});
  EXPECT_EQ(Read(v1::SCOPE_CONTEXT), "1 2");
  EXPECT_EQ(Measure(v1::SCOPE_CONTEXT).row_count, std::nullopt);
  EXPECT_THAT(Measure(v1::SCOPE_CONTEXT).null_counts, IsEmpty());

  Stage({}, {}, {{"id", "1.5"}});
  EXPECT_THAT(Open(v1::SCOPE_CONTEXT), FailsWith(v1::UNSUPPORTED, "no value of the long column"));
}

TEST_F(Audit, PositionDeletesApplyToTheirOwnFileAndCommit) {
  lake_.Create("db.t");
  const Entry a = lake_.Ids({1, 2, 3});
  const Entry b = lake_.Ids({4, 5});
  const Entry later = lake_.Ids({6, 7});
  lake_.Commit("db.t", "main", {a, b});
  lake_.Commit("db.t", "main", {Deletes(a, 1), Deletes(later, 0)});
  Stage({later, Deletes(later, 1), Deletes(b, 0), Deletes(b, 0)});
  EXPECT_EQ(Read(v1::SCOPE_TARGET), "1 3 5 6");
  EXPECT_EQ(Read(v1::SCOPE_WRITTEN), "6");
  EXPECT_EQ(Measure(v1::SCOPE_TARGET).row_count, std::nullopt);
  EXPECT_THAT(Measure(v1::SCOPE_TARGET).null_counts, ElementsAre(Pair("id", 0)));
}

TEST_F(Audit, WhatCannotBeReadExactlyIsNamed) {
  lake_.Create("db.t");
  lake_.Commit("db.t", "main", {lake_.Ids({1})});
  const std::pair<Entry, std::string> cases[] = {
      {{.url = "a", .content = 2}, "equality deletes"},
      {{.url = "a", .content = 1, .format = "puffin"}, "deletion vectors"},
      {{.url = "a", .format = "ORC"}, "ORC"}};
  for (const auto& [entry, feature] : cases) {
    Stage({entry});
    EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, feature));
    EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "remote engine"));
    EXPECT_EQ(Measure(v1::SCOPE_TARGET).row_count.has_value(), entry.content == 0);
  }
  // An upsert: its deletes do not reach its own rows.
  Stage({lake_.Ids({1}), cases[0].first});
  EXPECT_EQ(Read(v1::SCOPE_WRITTEN), "1");

  lake_.Patch("db.t", R"({"format-version": 9})");
  source_ = backend_.Locate(version_).value();
  EXPECT_EQ(Measure(v1::SCOPE_WRITTEN).row_count, std::nullopt);
  EXPECT_THAT(Open(v1::SCOPE_WRITTEN), FailsWith(v1::UNSUPPORTED, "format version 9"));
  EXPECT_OK(Open(v1::SCOPE_WRITTEN, "trino"));
}

TEST_F(Audit, AFileMustBeWhereAndWhatItsManifestSays) {
  lake_.Create("db.t");
  Entry entry = lake_.Ids({1});
  ++entry.rows;
  Stage({entry});
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "its manifest says 2"));
  std::ofstream(PathOf(entry)) << std::string(entry.size, 'x');
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "not a Parquet file"));
  std::ofstream(PathOf(entry)) << "short";
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "bytes that were recorded"));
  Stage({{.url = lake_.folder().Write("private", "x"), .size = 1}});
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "outside the locations"));
}

TEST_F(Audit, ColumnsThatDifferOnlyInCaseAreRefused) {
  lake_.Create("db.t", absl::StrReplaceAll(kIdAndDay, {{"ds", "ID"}}));
  Stage({lake_.Ids({1})});
  EXPECT_THAT(Measure(v1::SCOPE_TARGET).null_counts, IsEmpty());
  EXPECT_THAT(Open(v1::SCOPE_TARGET), FailsWith(v1::UNSUPPORTED, "letter case"));
}

TEST_F(Audit, ARemoteEngineGetsTheSnapshotUnderTheSealedSchema) {
  Backend& backend =
      lake_.Open("engine = 'trino'\nengine_catalog = 'lake'\n[connections.trino]\nurl = ''");
  lake_.Create("db.t");
  const int64_t base = lake_.Commit("db.t", "main", {});
  Version version = Begin(backend, "db.t", {{"ds", "it's"}});
  const int64_t sealed = lake_.Commit("db.t", version.ref(), {});
  lake_.ChangeSchema("db.t",
                     absl::StrReplaceAll(kIdAndDay, {{R"("name": "id")", R"("name": "key")"}}));
  ASSERT_OK(backend.Seal(version, {}));
  EXPECT_THAT(version.warnings(), ElementsAre(HasSubstr("schema changed")));

  source_ = backend.Locate(version).value();
  const std::string from = R"( FROM "lake"."db"."t" FOR VERSION AS OF )";
  const std::string all =
      absl::StrCat(R"(SELECT "id" AS "key", CAST(NULL AS VARCHAR) AS "ds")", from, sealed);
  const auto rows = [&](v1::Scope scope) { return std::get<WarehouseRows>(Open(scope).value()); };
  EXPECT_EQ(rows(v1::SCOPE_TARGET).connection, "trino");
  EXPECT_EQ(rows(v1::SCOPE_TARGET).select, all);
  EXPECT_EQ(rows(v1::SCOPE_WRITTEN).select,
            absl::StrCat(all, R"( WHERE "$path" NOT IN (SELECT "$path")", from, base, ")"));
  EXPECT_EQ(rows(v1::SCOPE_CONTEXT).select,
            all + " WHERE CAST(NULL AS VARCHAR) = CAST('it''s' AS VARCHAR)");
}

TEST(PartitionValues, KeepTheirTypeAndValue) {
  const struct {
    Field field;
    Scalar value;
    std::string sql;
  } cases[] = {
      {{.type = "boolean"}, true, "true"},
      {{.type = "long"}, INT64_MIN, "-9223372036854775808"},
      {{.type = "float"}, double{0.1F}, "0.1::FLOAT"},
      {{.type = "date"}, int64_t{-1}, "DATE '1969-12-31'"},
      {{.type = "time"}, int64_t{1}, "TIME '00:00:00.000001'"},
      {{.type = "timestamp"}, int64_t{1}, "TIMESTAMP '1970-01-01 00:00:00.000001'"},
      {{.type = "timestamptz"}, int64_t{0}, "TIMESTAMPTZ '1970-01-01 01:00:00+01'"},
      {{.type = "timestamp_ns"}, int64_t{1}, "TIMESTAMP_NS '1970-01-01 00:00:00.000000001'"},
      {{.type = "string"}, std::string("é'\\"), "'é''\\'"},
      {{.type = "uuid"}, Bytes{"0123456789abcdef"}, "UUID '30313233-3435-3637-3839-616263646566'"},
      {{.type = "decimal", .precision = 9, .scale = 3}, Bytes{"\xff\xfb"}, "-0.005"},
      {{.type = "decimal", .precision = 9}, Bytes{"\x01\x02"}, "258"}};
  for (const auto& [field, value, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const std::string literal, sql::Literal(field, value));
    EXPECT_EQ(Duck(absl::StrCat("SELECT (", literal, " = ", expected, ")::TEXT")), "true")
        << literal;
  }
  EXPECT_THAT(sql::Literal({.type = "date"}, 0.5), FailsWith(v1::INVALID_DATA, "partition value"));
}

}  // namespace
}  // namespace tollkeeper::backends::iceberg
