#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/audit/fixture.h"

namespace tollkeeper::audit {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using namespace std::string_view_literals;

// Every rule holds whether the file is one block, whose types are settled at once, or many.
class Csv : public AuditTest, public ::testing::WithParamInterface<int> {
 protected:
  Csv() { settings_ = absl::StrCat("threads = 2\nblock_size = ", GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(Blocks, Csv, ::testing::Values(3, 1 << 20));

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const bool high : {big_endian, !big_endian})
      bytes += static_cast<char>(high ? unit >> 8 : unit);
  }
  return bytes;
}

TEST_P(Csv, ReadsTheSameTableHoweverItWasSaved) {
  const std::u16string wide = u"\uFEFFid\tname\tamount\n1\tZoë\t10.5\n2\t\t3\n2\tCy\t-1\n";
  for (const std::string& text : std::vector<std::string>{
           "id,name,amount\n1,Zoë,10.5\n2,,3\n2,Cy,-1\n",
           "\uFEFFid,name,amount\r\n1,Zoë,10.5\r\n2, ,3\r\n2,Cy,-1",
           "id,name,amount\r1,Zoë,10.5\r2,\"\",3\n2,Cy, -1 \r\n",
           "id,name,amount\n1,Zo\xEB,10.5\n2,,3\n2,Cy,-1\n", Utf16(wide, false), Utf16(wide, true),
           "id;name;amount\n1;Zoë;10,5\n2;;3\n2;Cy;-1\n",
           "sep=|\nid|name|amount\n1|Zoë|1.05e1\n2||3\n2|Cy|\u22121\n",
           "id, name, amount\n1, \"Zoë\", 10.5\n2, , 3\n2, Cy, -1\n",
           "Orders,,\nExported:,2026-01-15,\n,,\nID ,Name ,AMOUNT \n1,Zoë,10.5\n2,,3\n2,Cy,-1\n",
           R"("id","name","amount"
"1","Zoë","10.5"
"2","","3"
"2","Cy","-1"
)",
           "\nid,name,amount,\n1,Zoë,10.5,\n\n2,,3,,\n2,Cy,-1\n,,\n\n,,\n"}) {
    const v1::Report report = Audit(text, {NotNull("name"), Unique("id"), Expect("amount > 0"),
                                           Expect("name = 'Zoë' AND amount = 10.5")});
    EXPECT_THAT(Brief(report), ElementsAre("FAILED 1", "FAILED 1", "FAILED 1", "FAILED 2")) << text;
    EXPECT_EQ(report.row_count(), 3) << text;
  }
}

TEST_P(Csv, NotesWhatItAssumedAndNothingElse) {
  EXPECT_THAT(Audit("a,b\n1,2.5\n", {Expect("b > a")}).notes(), IsEmpty());
  EXPECT_THAT(
      Audit("Title\n\na;b;c\n1;2,5;25/01/2026\n\n2;NA;\xE9\n;;\n", {Expect("b > a")}).notes(),
      ElementsAre(HasSubstr("windows-1252"), HasSubstr("2 lines above the header"),
                  HasSubstr("\";\""), HasSubstr("1 row of bare"), HasSubstr("1 empty line"),
                  HasSubstr("read as NULL"), HasSubstr("decimal comma")));
}

TEST_P(Csv, ARowOfTotalsIsDataWithANote) {
  const v1::Report report = Audit("k,n\na,1\n\"Total:\",1\n", {});
  EXPECT_EQ(report.row_count(), 2);
  EXPECT_THAT(report.notes(), ElementsAre(HasSubstr("totals")));
}

TEST_P(Csv, RefusesWhatItCannotReadAndNamesTheLine) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"", "empty"},
      {" \n\n", "empty"},
      {"id,v\n1,a\n2", "line 3 has 1 field, but the header has 2"},
      {"id,v\n1,\"a\nb\"\n2,b,c\n3\n", "line 4 has 3 fields"},
      {"id,v\n1,a\n\n2,b,c\n", "line 4 has 3 fields"},
      {"id,v\n1,ok\n2,\"oops\n3,fine\n", "line 3 opens a quote"},
      {"id,v\n1,\"a\"b\n", "line 2 opens a quote"},
      {"\"id,v\n1,a\n", "line 1 opens a quote"},
      {"id,v\n1,é\n2,\xE9\n", "line 3 is not valid UTF-8"},
      {"id,v;w\n1,a;b\n", "declare the delimiter"},
      {"i\0d\0\n\0"sv, "UTF-16"},
      {"\xFF\xFEi\0d\0\n\0\0\xD8x\0"sv, "line 2 is not valid UTF-16"},
      {"PK\x03\x04...", "zip"},
      {"id,id\n1,2\n", "more than one column"}};
  for (const auto& [text, words] : cases) EXPECT_THAT(One(text, NotNull("id")), IsError(words));
}

TEST_P(Csv, CountsRowsThatLookLikeSomethingElse) {
  EXPECT_EQ(One("id,v\n1,a\n,\n2,b\n", NotNull("id")), "FAILED 1");
  EXPECT_EQ(One("id\n8\n\n9\n\n", NotNull("id")), "FAILED 1");
  EXPECT_EQ(One("id\n8\n\"\"\n", NotNull("id")), "FAILED 1");
  EXPECT_EQ(Audit("id,v\n#1,'a\n2,b'\n3,5\" nail\n", {}).row_count(), 3);
  EXPECT_EQ(Audit("k,v\na,b\n\nc,d\ne,f\n", {}).row_count(), 3);
  EXPECT_EQ(One("id,v\n1,\"say \"\"hi\"\", twice over\"\n", Expect("v = 'say \"hi\", twice over'")),
            "PASSED 0");
  EXPECT_THAT(Brief(Audit("id,v", {"row_count { min: 1 }", NotNull("id"), Expect("v > id")})),
              ElementsAre("FAILED 1", "PASSED 0", "PASSED 0"));
}

TEST_P(Csv, WordsAreNullOnlyAmongNumbersAndDates) {
  const std::string text = "c,n,d,late\nNA,1,null,1\nDE,n/a,2026-01-01,NA\nFR,#N/A,\\N,x\n";
  EXPECT_THAT(Brief(Audit(text, {NotNull("c"), NotNull("n"), NotNull("d"), NotNull("late")})),
              ElementsAre("PASSED 0", "FAILED 2", "FAILED 2", "PASSED 0"));
  EXPECT_EQ(One(text, Unique("n")), "FAILED 1");
  EXPECT_EQ(One(text, NotNull("late")), "PASSED 0");
  Declare("null_words: ['1', 'DE']");
  EXPECT_THAT(Brief(Audit(text, {NotNull("c"), NotNull("d"), NotNull("late")})),
              ElementsAre("FAILED 1", "PASSED 0", "FAILED 1"));
}

TEST_P(Csv, RoundsNoNumber) {
  EXPECT_EQ(One("p\n50\n100.4\n-0.4\n", Expect("p BETWEEN 0 AND 100")), "FAILED 2");
  EXPECT_EQ(One("p\n1\n100.000000000000000000001\n", Expect("p <= 100")), "FAILED 1");
  EXPECT_EQ(One("p\n9007199254740993\n", Expect("p > 9007199254740992")), "PASSED 0");
  EXPECT_EQ(One("a,b,c\n0.1,0.2,0.3\n", Expect("a + b = c")), "PASSED 0");
  EXPECT_EQ(One("p\n1\n1e300\n-inf\n", Expect("p > 0")), "FAILED 1");
  EXPECT_THAT(One("p\n5\nabout 7\n", Expect("p > 0")), IsError("line 3", "about 7"));
  EXPECT_THAT(One("a,b\n5,4\n10,9\n?,?\n", Expect("a > b")), IsError("line 4", "\"?\""));
  EXPECT_THAT(One("a,b\n5,4\n?,9\n", Expect("coalesce(a, b) IS NOT NULL")), IsError("line 3"));
}

TEST_P(Csv, ReadsMarksOnlyWhenThereIsOneReading) {
  EXPECT_EQ(One("k;p\na;1.234\nb;1.234,0\n", Expect("p = 1234")), "PASSED 0");
  EXPECT_EQ(One("k,p\na,\"1,234\"\nb,\"1,234.0\"\nc,1 234\n", Expect("p = 1234")), "PASSED 0");
  EXPECT_EQ(One("k,p\na,1.234\n", Expect("p < 2")), "PASSED 0");
  EXPECT_THAT(One("k;p\na;1\nb;1.234\n", Expect("p < 2")), IsError("line 3", "decimal mark"));
  EXPECT_THAT(One("k,p\na,\"1,234\"\n", Expect("p < 2")), IsError("decimal mark"));
  EXPECT_THAT(One("k;p\na;1.5\nb;2,5\n", Expect("p < 2")), IsError("line 3", "decimal mark"));
  Declare("decimal_mark: ','");
  EXPECT_EQ(One("k;p\na;1.234\n", Expect("p = 1234")), "PASSED 0");
  EXPECT_THAT(One("k;p\na;1.5\n", Expect("p > 0")), IsError("line 2"));
}

TEST_P(Csv, ReadsDatesOnlyWhenThereIsOneReading) {
  const std::string february = Expect("d >= DATE '2026-02-01' AND d < '2026-03-01'");
  EXPECT_EQ(One("d\n01/02/2026\n25/02/2026\n", february), "PASSED 0");
  EXPECT_EQ(One("d\n2/1/2026 1:05 PM\n2/25/2026\n", february), "PASSED 0");
  EXPECT_EQ(One("d\n3 Feb 2026\n\"February 4, 2026\"\n2026/02/05\n", february), "PASSED 0");
  EXPECT_EQ(One("d\n2026-02-02\n2026-02-01T00:30:00+01:00\n2026-01-31 23:30-01\n", february),
            "FAILED 1");
  EXPECT_THAT(One("d\n01/02/2026\n03/04/2026\n", february), IsError("line 2", "format"));
  EXPECT_THAT(One("d\n2026-02-01\n2026-02-30\n", february), IsError("line 3", "2026-02-30"));
  EXPECT_THAT(One("d\n25/02/2026\n02/25/2026\n", february), IsError("line 3", "order"));
  Declare("date_format: '%d/%m/%y'");
  EXPECT_EQ(One("d\n01/02/26\n03/04/26\n", february), "FAILED 1");
  EXPECT_THAT(One("d\n2026-02-01\n", february), IsError("line 2", "declared date format"));
}

TEST_P(Csv, CodesStayAsWrittenUnlessDeclared) {
  const std::string text = "code,v\n42,a\n042,b\n";
  EXPECT_THAT(
      Brief(Audit(text, {Unique("code"), Expect("code = '042'"), Expect("length(code) = 3"),
                         Expect("code = 42"),
                         Query("SELECT code FROM {table} GROUP BY 1 HAVING count(*) > 1")})),
      ElementsAre("PASSED 0", "FAILED 1", "FAILED 1", "PASSED 0", "PASSED 0"));
  Declare("column_types { key: 'code' value: COLUMN_TYPE_INTEGER }");
  EXPECT_EQ(One(text, Unique("code")), "FAILED 1");
  EXPECT_EQ(One("code,v\n42,a\n42.0,b\n", Unique("code")), "FAILED 1");
  EXPECT_THAT(One(text + "4.5,c\n", NotNull("v")), IsError("line 4", "not an integer"));
  EXPECT_THAT(One("v\na\n", NotNull("v")), IsError("no column \"code\""));
}

TEST_P(Csv, EnforcesWhatIsDeclared) {
  Declare("delimiter: ';'");
  EXPECT_THAT(One("id,v\n1,a\n", NotNull("id")), IsError("no column"));
  Declare("encoding: 'utf-8'");
  EXPECT_THAT(One("id,v\n1,\xE9\n", NotNull("id")), IsError("line 2", "UTF-8"));
  Declare("encoding: 'utf-16be'");
  EXPECT_EQ(One(Utf16(u"id\n1\n", true), NotNull("id")), "PASSED 0");
  Declare("header_line: 3");
  EXPECT_THAT(Lines(Audit("a,b,c\n\"x\nid,v\n,a\n", {NotNull("id")}).results(0)), ElementsAre(4));
  Declare("skip_titles: false");
  EXPECT_THAT(One("Title\n\nid,v\n1,a\n", NotNull("id")), IsError("line 1", "line 3"));
}

TEST_P(Csv, SamplesHavePhysicalLines) {
  const v1::Report report = Audit("Title\r\n\r\nid,v\r\n1,\"a\r\nb\"\r\n\r\n,c\r1,d\n,\"e\"\n",
                                  {NotNull("id"), "unique { columns: 'id' ignore_nulls: true }"});
  EXPECT_THAT(Lines(report.results(0)), ElementsAre(7, 9));
  EXPECT_EQ(report.results(0).details(), "2 of 4 rows, first at line 7");
  EXPECT_FALSE(report.results(0).samples(1).cells(0).has_value());
  EXPECT_EQ(report.results(0).samples(1).cells(1).value(), "e");
  EXPECT_THAT(Lines(report.results(1)), ElementsAre(4, 8));
}

TEST_P(Csv, PartsFormOneTable) {
  FileRows parts = {{folder_.Write("a.csv", "id,v\n1,a\n"), folder_.Write("b.csv", ""),
                     folder_.Write("c.csv", "id,v\n0.5,b\n1,c\n")}};
  const v1::Report report = Audit(parts, {Unique("id"), Expect("id >= 1")});
  EXPECT_THAT(Brief(report), ElementsAre("FAILED 1", "FAILED 1"));
  EXPECT_EQ(report.results(1).details(), "1 of 3 rows, first at line 2 of c.csv");
  parts.files.push_back(folder_.Write("d.csv", "v,id\na,1\n"));
  EXPECT_THAT(One(parts, Unique("id")), IsError("d.csv", "header"));
}

using LargeCsv = AuditTest;

TEST_F(LargeCsv, TheEncodingIsSettledByTheWholeFile) {
  settings_ = "block_size = 4096";
  std::string rows;
  while (rows.size() < 100'000) rows += "1,plain\n";
  const v1::Report report = Audit("id,v\n" + rows + "2,5 \x80\n", {Expect("v <> '5 €'")});
  EXPECT_THAT(Brief(report), ElementsAre("FAILED 1"));
  EXPECT_THAT(report.notes(), Contains(HasSubstr("windows-1252")));
  EXPECT_THAT(One("id,v\n" + rows + "2,\x80\n" + rows + "3,€\n", NotNull("id")),
              IsError("line 12502"));
}

TEST_F(LargeCsv, AFieldMaySpanManyBlocks) {
  settings_ = "block_size = 4096";
  const std::string field = absl::StrJoin(std::vector<std::string>(20'000, "a,b"), "\n");
  const v1::Report report =
      Audit("id,v\n1,\"" + field + "\"\n,x\n", {NotNull("id"), Expect("length(v) = 79999")});
  EXPECT_THAT(Lines(report.results(0)), ElementsAre(20'002));
  EXPECT_EQ(Brief(report.results(1)), "FAILED 1");
}

}  // namespace
}  // namespace tollkeeper::audit
