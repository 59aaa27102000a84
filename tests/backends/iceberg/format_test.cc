#include "absl/strings/escaping.h"
#include "server/backends/iceberg/format/avro.h"
#include "server/backends/iceberg/format/compression.h"
#include "server/backends/iceberg/format/manifest.h"
#include "server/backends/iceberg/format/parquet.h"
#include "tests/backends/iceberg/avro_writer.h"
#include "tests/backends/iceberg/lake.h"
#include "tests/support/status.h"

namespace tollkeeper::backends::iceberg {
namespace {

using test::FailsWith;

void Print(const avro::Value& value, std::string& out) {
  if (value.field_id >= 0) absl::StrAppend(&out, value.field_id, "=");
  if (value.kind == avro::Value::kRecord || value.kind == avro::Value::kList) {
    out += "( ";
    value.ForEach([&](const avro::Value& part) { Print(part, out); });
    out += ")";
  } else if (value.kind == avro::Value::kNull) {
    out += "null";
  } else if (value.bytes.empty()) {
    absl::StrAppend(&out, static_cast<double>(value.integer) + value.real);
  }
  absl::StrAppend(&out, value.bytes, " ");
}

absl::StatusOr<std::string> Printed(std::string_view file) {
  std::string out;
  ABSL_RETURN_IF_ERROR(avro::Read(file, [&](const avro::Value& value) {
    Print(value, out);
    return absl::OkStatus();
  }));
  return out;
}

std::string FromHex(std::string_view hex) {
  std::string bytes;
  CHECK(absl::HexStringToBytes(hex, &bytes));
  return bytes;
}

TEST(Avro, ReadsEveryType) {
  constexpr char kSchema[] = R"({"type": "record", "name": "r", "namespace": "n", "fields": [
    {"field-id": 1, "type": ["null", {"type": "int", "logicalType": "date"}]},
    {"field-id": 2, "type": {"type": "fixed", "name": "two", "size": 2}},
    {"field-id": 3, "type": {"type": "array", "items": "n.two"}},
    {"type": {"type": "map", "values": ["two", "null"]}},
    {"type": {"type": "enum", "name": "e", "symbols": ["a", "b"]}},
    {"type": "boolean"}, {"type": "float"}, {"type": "double"}, {"type": "bytes"}]})";
  const std::string array = Long(-2) + Long(4) + "cdef" + Long(1) + "gh" + Long(0);
  const std::string map = Long(1) + String("key") + Long(1) + Long(0);
  const std::string record = Long(1) + Long(-300) + "ab" + array + map + Long(1) +
                             FromHex("010000003f00000000000004c0") + String("end");
  EXPECT_EQ(Printed(AvroFile(kSchema, 1, record)).value(),
            "( 1=-300 2=ab 3=( cd ef gh ) ( null ) 1 1 0.5 -2.5 end ) ");
  EXPECT_THAT(*ParseManifestList(EmptyManifestList()), testing::IsEmpty());
}

TEST(Avro, ReadsEveryCodecWholeOrNotAtAll) {
  const std::pair<std::string, std::string> cases[] = {
      {"deflate", "6362610300"},
      {"snappy", "030802040671ca6d4d"},
      {"zstandard", "28b52ffd2003190000020406"},
      {"gzip", "1f8b080000000000020363626103004d6dca7103000000"}};
  for (const auto& [codec, hex] : cases) {
    const std::string block = FromHex(hex);
    EXPECT_EQ(Printed(AvroFile(R"("long")", 3, block, codec)).value(), "1 2 3 ");
    EXPECT_THAT(Decompress(codec, block, 2), FailsWith(v1::INVALID_DATA, "longer than 2"));
    for (size_t size = 0; size < block.size(); ++size) {
      EXPECT_THAT(Decompress(codec, block.substr(0, size), 9), FailsWith(v1::INVALID_DATA, codec));
    }
  }
  EXPECT_THAT(Printed(AvroFile(R"("long")", 1, "", "xz")), FailsWith(v1::UNSUPPORTED, "xz"));
}

TEST(Avro, RefusesWhatIsDamagedOrBoundless) {
  const std::string good = AvroFile(R"("long")", 1, Long(5));
  const std::pair<std::string, std::string> cases[] = {
      {"PAR1", "not an Avro file"},
      {good.substr(0, 30), "header"},
      {good.substr(0, good.size() - 1), "cut short"},
      {AvroFile(R"("long")", 2, Long(5)), "record is damaged"},
      {AvroFile(R"("long")", 1, Long(5) + Long(6)), "more than its records"},
      {AvroFile(R"("string")", 1, Long(-1)), "record is damaged"},
      {AvroFile(R"(["null"])", 1, Long(1)), "record is damaged"},
      {AvroFile(R"("null")", INT64_MAX, "x"), "record is damaged"},
      {AvroFile(R"({"type": "array", "items": "null"})", 1, Long(INT64_MIN) + Long(0)), "damaged"},
      {AvroFile(R"({"type": "record", "name": "r", "fields": [{"type": "r"}]})", 1, ""), "schema"},
      {AvroFile(std::string(9999, '[') + std::string(9999, ']'), 1, ""), "too deeply"}};
  for (const auto& [file, words] : cases) {
    EXPECT_THAT(Printed(file), FailsWith(v1::INVALID_DATA, words));
  }
}

TEST(Manifest, IsNeverSilentlyShortened) {
  Lake lake;
  lake.Create("db.t");
  lake.Commit("db.t", "main", {lake.Ids({1}), lake.Ids({2})});
  const std::string url = lake.Metadata("db.t")["snapshots"].Items()[0]["manifest-list"].String();
  const Manifest manifest = ParseManifestList(test::ReadFile(url.substr(7)))->at(0);
  const std::string bytes = test::ReadFile(manifest.url.substr(7));
  ASSERT_EQ(ParseManifest(bytes, manifest, {}, {})->size(), 2);
  for (size_t size = bytes.size() - 400; size < bytes.size(); ++size) {
    EXPECT_FALSE(ParseManifest(bytes.substr(0, size), manifest, {}, {}).ok()) << size;
  }
  const PartitionField unwritten{.id = 1001};
  EXPECT_THAT(ParseManifest(bytes, manifest, {&unwritten, 1}, {}),
              FailsWith(v1::INVALID_DATA, "partition"));
}

TEST(Parquet, NamesTypesAsIcebergDoes) {
  Lake lake;
  const Entry file = lake.Parquet(
      "SELECT true, 1, 1::INT8, 1::FLOAT, 1::DOUBLE, 1.25, current_date, TIME '01:00', now(), 'a', "
      "'a'::BLOB, uuid(), INTERVAL 1 DAY, [1], MAP {1: 2}, {a: 1} FROM range(3)",
      "'auto'");
  ASSERT_OK_AND_ASSIGN(const parquet::Footer footer, parquet::ReadFooter(file.url.substr(7)));
  std::string types;
  for (const parquet::Column& column : footer.columns) absl::StrAppend(&types, column.type, " ");
  EXPECT_EQ(types,
            "boolean int long float double decimal date time timestamp string binary uuid other "
            "list map struct ");
  EXPECT_EQ(footer.columns[5].scale, 2);
  EXPECT_EQ(footer.columns[5].field_id, 5);
  EXPECT_EQ(footer.rows, 3);
}

TEST(Table, ReadsTheFirstVersionOfTheFormat) {
  const auto parse = [](std::string_view text) {
    return Table::Parse({}, "", *Json::Parse(text, ""));
  };
  ASSERT_OK_AND_ASSIGN(const Table table, parse(R"({
    "format-version": 1, "current-snapshot-id": 7,
    "snapshots": [{"snapshot-id": 7, "parent-snapshot-id": 7}],
    "schema": {"fields": [{"id": 1, "name": "a", "type": "fixed[4]"}]},
    "partition-spec": [{"source-id": 1, "transform": "identity"}]})"));
  EXPECT_EQ(table.Head(kMain), 7);
  EXPECT_EQ(table.History(7).size(), 1);
  EXPECT_EQ(table.FindSchema(table.schema_id)->at(0).type, "fixed");
  EXPECT_EQ(table.specs.at(0).at(0).id, 1000);
  EXPECT_THAT(parse(R"({"format-version": 2, "current-snapshot-id": 1,
                        "refs": {"main": {"snapshot-id": 2}}})"),
              FailsWith(v1::INVALID_DATA, "current-snapshot-id"));
}

}  // namespace
}  // namespace tollkeeper::backends::iceberg
