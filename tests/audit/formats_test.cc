#include <zlib.h>
#include <zstd.h>

#include "absl/strings/str_cat.h"
#include "tests/audit/fixture.h"

namespace tollkeeper::audit {
namespace {

using ::testing::ElementsAre;

using Formats = AuditTest;

std::string Gzip(std::string text) {
  z_stream stream{};
  CHECK_EQ(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
  std::string out(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  CHECK_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

std::string Zstd(std::string text) {
  std::string out(ZSTD_compressBound(text.size()), '\0');
  out.resize(ZSTD_compress(out.data(), out.size(), text.data(), text.size(), 1));
  return out;
}

TEST_F(Formats, CompressionIsRecognisedByContent) {
  const std::string parquet = test::ReadFile(WriteParquet("SELECT NULL::INT AS id").files[0]);
  const std::string long_row = "1," + std::string(3 << 20, 'x') + "\n";
  for (const auto compress : {&Gzip, &Zstd}) {
    const std::string csv = compress("id,v\n2,a\n" + long_row) + compress(",b\n");
    EXPECT_EQ(Audit(csv, {NotNull("id")}).results(0).details(), "1 of 3 rows, first at line 4");
    EXPECT_THAT(One(csv.substr(0, csv.size() - 2), NotNull("id")), IsError("cut short"));
    EXPECT_THAT(One(csv + "trailing", NotNull("id")), IsError("damaged"));
    EXPECT_THAT(One(compress(""), NotNull("id")), IsError("empty"));
    EXPECT_EQ(One(Write(compress("{\"id\": null}\n"), v1::FORMAT_JSONL), NotNull("id")),
              "FAILED 1");
    EXPECT_EQ(One(Write(compress(parquet), v1::FORMAT_PARQUET), NotNull("id")), "FAILED 1");
  }
}

TEST_F(Formats, NestedColumnsHaveDottedPaths) {
  const Checks checks = {
      NotNull("buyer.address.zip"), Unique("buyer.id"), Expect("buyer.id > 1"),
      "schema { columns { name: 'buyer.id' type: COLUMN_TYPE_INTEGER } no_extra_columns: true }"};
  for (const FileRows& rows :
       {WriteParquet(
            "SELECT unnest([{id: 1, address: {zip: 'a'}}, {id: 2, address: NULL}, NULL]) AS buyer"),
        Write(R"({"buyer": {"id": 1, "address": {"zip": "a"}}})"
              "\n{\"buyer\": {\"id\": 2}}\n{}\n",
              v1::FORMAT_JSONL)}) {
    EXPECT_THAT(Brief(Audit(rows, checks)),
                ElementsAre("FAILED 2", "PASSED 0", "FAILED 2", "PASSED 0"));
  }
}

TEST_F(Formats, NanViolatesARange) {
  const FileRows rows = WriteParquet("SELECT unnest([1, 'NaN'::DOUBLE, 2, NULL]) AS x");
  EXPECT_THAT(Brief(Audit(rows, {"range { column: 'x' min { integer: 0 } ignore_nulls: true }",
                                 "range { column: 'x' max { integer: 9 } ignore_nulls: true }"})),
              ElementsAre("FAILED 1", "FAILED 1"));
}

TEST_F(Formats, AParquetPathIsOnlyAPath) {
  WriteParquet("SELECT 1 AS id", "a1.parquet");
  const std::filesystem::path odd = folder_.path() / "it's a[1]*.parquet";
  std::filesystem::rename(WriteParquet("SELECT NULL::INT AS id").files[0], odd);
  EXPECT_EQ(One(FileRows{{odd}, v1::FORMAT_PARQUET}, NotNull("id")), "FAILED 1");
  EXPECT_EQ(One(WriteParquet("SELECT 'own' AS ds", "ds=folder/data"), Expect("ds = 'own'")),
            "PASSED 0");
  EXPECT_EQ(One(WriteParquet("SELECT NULL::INT AS file_row_number"), NotNull("file_row_number")),
            "FAILED 1");
}

TEST_F(Formats, ParquetPartsKeepTheirValues) {
  FileRows parts = WriteParquet("SELECT 1 AS id, 5 AS amount", "a");
  parts.files.push_back(WriteParquet("SELECT -0.4::DOUBLE AS amount, 1 AS id", "b").files[0]);
  const v1::Report report = Audit(parts, {Expect("amount >= 0"), Unique("id")});
  ASSERT_THAT(Brief(report), ElementsAre("FAILED 1", "FAILED 1"));
  EXPECT_EQ(report.results(0).samples(0).file(), "b");
  EXPECT_EQ(report.results(0).samples(0).cells(0).value(), "-0.4");
}

TEST_F(Formats, FootersProveNotNullOnlyForEveryRow) {
  FileRows parts =
      WriteParquet("SELECT 1 AS a, nullif(i, 200000) AS b, 1 AS c FROM range(200001) t(i)");
  parts.files.push_back(WriteParquet("SELECT 1 AS a, 1 AS b").files[0]);
  EXPECT_THAT(Brief(Audit(parts, {NotNull("a"), NotNull("b"), NotNull("c")})),
              ElementsAre("PASSED 0", "FAILED 1", "FAILED 1"));
}

TEST_F(Formats, RepeatsAreFoundAcrossRowGroupsAndParts) {
  FileRows parts = WriteParquet("SELECT i AS id FROM range(300000) t(i)", "a");
  parts.files.push_back(WriteParquet("SELECT unnest([-1, 7, 299999, -2, -2]) AS id", "b").files[0]);
  EXPECT_EQ(One(parts, Unique("id")), "FAILED 3");
  const FileRows one = WriteParquet(
      "SELECT CASE i WHEN 32768 THEN 32767 WHEN 599999 THEN 0 ELSE i END AS id FROM range(600000) "
      "t(i)");
  EXPECT_EQ(One(one, Unique("id")), "FAILED 2");
  // With more ties than it can hold, the audit groups the keys themselves.
  settings_ = "memory_limit = '64MiB'";
  EXPECT_EQ(One(EmbeddedRows{"SELECT i // 2 AS id FROM range(800000) t(i)"}, Unique("id")),
            "FAILED 400000");
}

TEST_F(Formats, AFileOfAnotherFormatIsAnError) {
  const std::string parquet = test::ReadFile(WriteParquet("SELECT 1 AS id").files[0]);
  const auto read = [&](std::string_view content, v1::Format format) {
    return One(Write(content, format), NotNull("id"));
  };
  EXPECT_THAT(read(parquet, v1::FORMAT_CSV), IsError("Parquet"));
  EXPECT_THAT(read("id\n1\n", v1::FORMAT_PARQUET), IsError("not Parquet"));
  EXPECT_THAT(read("", v1::FORMAT_PARQUET), IsError("empty"));
  EXPECT_THAT(read(parquet.substr(0, parquet.size() - 9), v1::FORMAT_PARQUET), IsError("part-"));
  EXPECT_THAT(read("", v1::FORMAT_JSONL), IsError("empty"));
  EXPECT_THAT(read("[{\"id\": 1}]", v1::FORMAT_JSONL), IsError("array"));
  EXPECT_THAT(read("{\"id\": 1}\n\n{\"id\": 2\n{\"id\": 3}\n", v1::FORMAT_JSONL),
              IsError("line 3"));
  EXPECT_THAT(read("{\"id\": 1}\n7\n", v1::FORMAT_JSONL), IsError("line 2"));
  EXPECT_THAT(read("{\"id\": 1}\nnull\n", v1::FORMAT_JSONL), ::testing::Ne("PASSED 0"));
  EXPECT_THAT(read("{\"id\": 1, \"id\": null}\n", v1::FORMAT_JSONL), IsError());
}

TEST_F(Formats, JsonTypesComeFromEveryLine) {
  std::string text = "\uFEFF";
  for (int i = 0; i < 30'000; ++i) text += "{\"p\": 1, \"q\": 1}\r\n";
  text += "\r\n{\"p\": -0.4, \"q\": \"about 7\", \"late\": true}";
  const v1::Report report =
      Audit(Write(text, v1::FORMAT_JSONL), {Expect("p >= 0"), Expect("q > 0"), NotNull("late")});
  EXPECT_THAT(Brief(report),
              ElementsAre("FAILED 1", IsError("line 30002", "about 7"), "FAILED 30000"));
  EXPECT_THAT(Lines(report.results(0)), ElementsAre(30'002));
}

TEST_F(Formats, JsonStringsAreTimesOnlyInIso8601) {
  const FileRows rows =
      Write(R"({"seen": "2026-01-15T01:00:00+02:00", "day": "01-02-2026", "none": null})",
            v1::FORMAT_JSONL);
  EXPECT_THAT(Brief(Audit(rows, {Expect("seen < DATE '2026-01-15'"), Expect("day = '01-02-2026'"),
                                 "pattern { column: 'seen' regex: 'T01:00:00.02:00$' }",
                                 "range { column: 'day' min { date: '2026-01-01' } }",
                                 Expect("none > 0")})),
              ElementsAre("PASSED 0", "PASSED 0", "PASSED 0", IsError(), "FAILED 1"));
}

}  // namespace
}  // namespace tollkeeper::audit
