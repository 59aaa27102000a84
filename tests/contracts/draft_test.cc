// Drafts, made and then tried with the real auditor.
#include "server/contracts/draft.h"

#include "absl/strings/str_format.h"
#include "tests/contracts/support.h"
#include "tests/support/scratch.h"

namespace tollkeeper::contracts {
namespace {

using test::FailsWith;
using testing::HasSubstr;
using testing::Not;

// `header`, then 20 rows made by `row`.
std::string Csv(std::string_view header, const std::function<std::string(int)>& row) {
  std::string text = absl::StrCat(header, "\n");
  for (int i = 1; i <= 20; ++i) absl::StrAppend(&text, row(i), "\n");
  return text;
}

std::string Orders() {
  return Csv("order_id,customer_id,status,amount,change,day,note", [](int i) {
    return absl::StrFormat("%d,%d,%s,%d.5,%d,2026-01-%02d,%s", i, 100 + i, i % 3 ? "paid" : "new",
                           i, i - 5, i, i % 2 ? absl::StrCat("note ", i) : "");
  });
}

class DraftTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(auditor_, audit::Auditor::Open(settings_, scratch_.path() / "spill"));
  }

  absl::StatusOr<std::string> DraftOf(std::string_view data, std::string_view table = "t") {
    source_.emplace(FileRows{{scratch_.Write("data", data)}, format_});
    job_.source = &*source_;
    return Draft(*auditor_, job_, table);
  }

  // The draft, which must pass as a stored contract would be run.
  std::string PassingDraft(std::string_view data, std::string_view table = "t") {
    const absl::StatusOr<std::string> text = DraftOf(data, table);
    EXPECT_OK(text);
    const v1::Contract contract = Read(text.value_or(""));
    EXPECT_EQ(contract.table(), table);
    audit::Job job = job_;
    job.checks = {contract.checks().begin(), contract.checks().end()};
    job.read_options = contract.read_options();
    job.read_options.set_skip_titles(contract.read_options().skip_titles());
    const absl::StatusOr<v1::Report> report = auditor_->Run(job);
    EXPECT_OK(report);
    for (int i = 0; report.ok() && i < report->results_size(); ++i) {
      EXPECT_THAT(Line(report->results(i)), HasSubstr("outcome: OUTCOME_PASSED"));
    }
    return text.value_or("");
  }

  test::ScratchFolder scratch_;
  settings::Settings settings_;
  std::unique_ptr<audit::Auditor> auditor_;
  std::optional<WholeSource> source_;
  v1::Format format_ = v1::FORMAT_CSV;
  audit::Job job_;
};

TEST_F(DraftTest, KeepsWhatTheDataBearsOut) {
  EXPECT_EQ(
      PassingDraft(Orders(), "shop.orders"),
      R"(# Drafted from 20 rows. Keep the checks that must always hold, then run `tollkeeper apply`.

[tables."shop.orders"]
checks = [
  { schema = [
    { order_id = "integer" },
    { customer_id = "integer" },
    { status = "text" },
    { amount = "number" },
    { change = "integer" },
    { day = "date" },
    { note = "text" },
  ], no_extra_columns = true },
  { min_rows = 1 },
  { primary_key = "order_id" },
  { not_null = "customer_id" },
  { not_null = "status" },
  { not_null = "amount" },
  { not_null = "change" },
  { not_null = "day" },
  { accepted_values = "status", values = ["new", "paid"], ignore_nulls = true },
  { range = "amount", min = 0, ignore_nulls = true },
]
)");
}

TEST_F(DraftTest, QuotesNoValueWithSamplesOff) {
  job_.samples = false;
  const std::string draft = PassingDraft(Orders());
  EXPECT_THAT(draft, HasSubstr("samples = false"));
  EXPECT_THAT(draft, Not(HasSubstr("paid")));
}

TEST_F(DraftTest, NamesAndValuesStayText) {
  const std::string draft =
      PassingDraft(Csv("n,\"a \"\"b\"\" \\ é\",\"x\ny\",{table}",
                       [](int i) {
                         return absl::StrCat(i, i % 2 ? ",\"it's \"\"q\"\"\"" : ",]\\", ",1,",
                                             i % 2 ? "a" : "b");
                       }),
                   "größe \"1\"");
  EXPECT_THAT(draft, HasSubstr(R"(= "a \"b\" \\ é", values = ["]\\", "it's \"q\""])"));
  EXPECT_THAT(draft, HasSubstr(R"({ not_null = "x\u000Ay" })"));
}

TEST_F(DraftTest, LeavesOutColumnsThatNoCheckCanName) {
  const std::string draft = PassingDraft("id,a,a,,b\n1,2,3,4,5\n2,2,3,4,5\n");
  EXPECT_THAT(draft, HasSubstr(R"({ b = "integer" })"));
  EXPECT_THAT(draft, Not(HasSubstr(R"("a")")));
}

TEST_F(DraftTest, AllowsTitlesOnlyWhereThereAreSome) {
  EXPECT_THAT(PassingDraft("Sales report\n\nid,amount\n1,2\n"), HasSubstr("skip_titles = true"));
  EXPECT_THAT(PassingDraft("Sales report,,\nid,a,b\n1,2,3\n"), HasSubstr("skip_titles = true"));
  EXPECT_THAT(PassingDraft("id;country\n1;NA\n2;DE\n"), Not(HasSubstr("skip_titles")));
}

TEST_F(DraftTest, KeepsDeclaredReaderOptions) {
  constexpr std::string_view kAmbiguous = "id;day;zip\n1;01/02/2026;1234\n";
  EXPECT_THAT(PassingDraft(kAmbiguous), HasSubstr(R"({ id = "integer" })"));
  job_.read_options.set_date_format("%d/%m/%Y");
  (*job_.read_options.mutable_column_types())["zip"] = v1::COLUMN_TYPE_TEXT;
  const std::string draft = PassingDraft(kAmbiguous);
  EXPECT_THAT(draft, HasSubstr(R"({ day = "date" })"));
  EXPECT_EQ(Line(Read(draft).read_options()), Line(job_.read_options));
}

TEST_F(DraftTest, ClaimsNothingOfRowsItHasNotSeen) {
  EXPECT_EQ(Read(PassingDraft("id,amount\n")).checks_size(), 1);
}

TEST_F(DraftTest, AWideTableStaysWithinTheLimit) {
  std::string header = "id";
  std::string row = "1";
  for (int i = 1; i < 520; ++i) {
    absl::StrAppend(&header, ",c", i);
    row += ",1";
  }
  EXPECT_THAT(PassingDraft(absl::StrCat(header, "\n", row, "\n", row, "\n")),
              HasSubstr(R"({ c519 = "integer" })"));
}

TEST_F(DraftTest, ReadsJsonLines) {
  format_ = v1::FORMAT_JSONL;
  EXPECT_THAT(PassingDraft("{\"id\":1,\"to\":{\"city\":\"A\"}}\n{\"id\":2,\"to\":null}\n"),
              testing::AllOf(HasSubstr(R"(primary_key = "id")"), HasSubstr(R"(to = "other")")));
}

TEST_F(DraftTest, RefusesWhatCannotBeRead) {
  EXPECT_THAT(DraftOf(""), FailsWith(v1::INVALID_DATA, "empty"));
  EXPECT_THAT(DraftOf("a,b\n1,2\n1,2,3\n"), FailsWith(v1::INVALID_DATA, "line 3"));
  EXPECT_THAT(DraftOf("a\n1\n", "../t"), FailsWith(v1::INVALID_NAME, ""));
}

}  // namespace
}  // namespace tollkeeper::contracts
