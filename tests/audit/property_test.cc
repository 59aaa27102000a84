#include <hwy/targets.h>

#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/audit/duckdb/database.h"
#include "server/audit/key_hashes.h"
#include "tests/audit/fixture.h"
#include "tests/audit/reader_invariants.h"

namespace tollkeeper::audit {
namespace {

class Random {
 public:
  explicit Random(int seed) : bits_(seed) {}

  int Below(int limit) { return bits_() % limit; }
  bool OneIn(int chances) { return Below(chances) == 0; }
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[Below(choices.size())];
  }
  uint64_t Bits() { return bits_(); }

 private:
  std::mt19937_64 bits_;
};

// The same rows as a CSV file, saved in some way, and as SQL.
struct RandomTable {
  std::string csv;
  std::string select;
};

RandomTable MakeTable(Random& random) {
  const std::string delimiter = random.Pick({",", ";", "\t", "|"});
  const std::string line_end = random.Pick({"\n", "\n", "\r\n", "\r"});
  const bool comma = delimiter == ";" && random.OneIn(2);
  const bool untidy = random.OneIn(2);
  const int rows = 1 + random.Below(120);
  const int keys = 1 + random.Below(rows * 20);
  // Before this row, values are tame enough to be guessed wrong.
  const int turn = random.OneIn(2) ? 0 : random.Below(rows);

  std::string csv = absl::StrJoin({"id", "amount", "label", "day"}, delimiter) + line_end;
  std::vector<std::string> values;
  int line = 2;
  for (int row = 0; row < rows; ++row) {
    std::vector<std::string> fields;
    std::vector<std::string> literals = {absl::StrCat(line)};
    const auto add = [&](std::string text, const std::string& literal, bool words) {
      // The last row must not be all NULL, and a label column needs one label.
      const bool null = row > 0 && random.OneIn(12) && !(fields.empty() && row == rows - 1);
      if (null) text = untidy ? random.Pick({"", " ", words && row >= turn ? "NA" : ""}) : "";
      literals.push_back(null ? "NULL" : literal);
      line += std::ranges::count(text, '\n');
      const bool quote = text.find_first_of(delimiter + "\n") != text.npos ||
                         text.starts_with('"') || (untidy && random.OneIn(6));
      fields.push_back(quote ? absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"")
                             : text);
    };
    const std::string id = absl::StrCat(random.Below(keys));
    add(id, id, true);
    std::string amount = absl::StrCat(random.Below(140) - 20);
    if (row >= turn) amount += random.Pick({"", ".5", ".25", ".00", ".0001"});
    add(absl::StrReplaceAll(amount, {{".", comma ? "," : "."}}), amount, true);
    const std::string label =
        row <= turn
            ? random.Pick({"new", "paid"})
            : random.Pick({"new", "NA", "7", "Zoë", "a,b;c|d", "two\nlines", "\"q\"", "5\" nail",
                           "a label that is longer than twelve bytes", "\n1,2,3,4\n"});
    add(label, Dialect().Text(label), false);
    const std::string day = absl::StrFormat("2026-01-%02d", 1 + random.Below(31));
    add(day, "DATE '" + day + "'", true);
    absl::StrAppend(&csv, absl::StrJoin(fields, delimiter), line_end);
    const bool gap = untidy && random.OneIn(15);
    if (gap) csv += line_end;
    line += gap ? 2 : 1;
    values.push_back(absl::StrCat("(", absl::StrJoin(literals, ", "), ")"));
  }
  return {csv, absl::StrCat("FROM (VALUES ", absl::StrJoin(values, ", "),
                            ") t(line, id, amount, label, day)")};
}

// A check, and the plain SQL for the rows or keys that violate it.
std::vector<std::pair<std::string, std::string>> Questions() {
  return {{NotNull("amount"), "WHERE amount IS NULL"},
          {NotNull("label"), "WHERE label IS NULL"},
          {"range { column: 'amount' min { integer: 0 } max { integer: 100 } }",
           "WHERE (amount BETWEEN 0 AND 100) IS NOT TRUE"},
          {"accepted_values { column: 'label' values: [{text: 'new'}, {text: '\"q\"'}] }",
           "WHERE (label IN ('new', '\"q\"')) IS NOT TRUE"},
          {"length { column: 'label' min: 3 max: 9 ignore_nulls: true }",
           "WHERE length(label) NOT BETWEEN 3 AND 9"},
          {Expect("amount * 2 > id % 50 OR label LIKE '%e'"),
           "WHERE (amount * 2 > id % 50 OR label LIKE '%e') IS NOT TRUE"},
          {Expect("day >= '2026-01-09'") + "where: 'amount < 60'",
           "WHERE amount < 60 AND (day >= DATE '2026-01-09') IS NOT TRUE"},
          {Unique("id"), "GROUP BY id HAVING count(*) > 1"},
          {"unique { columns: ['label', 'day'] ignore_nulls: true } where: 'id > 2'",
           "WHERE id > 2 AND label IS NOT NULL AND day IS NOT NULL GROUP BY label, day HAVING "
           "count(*) > 1"}};
}

using Property = AuditTest;

TEST_F(Property, EveryPathAgreesWithPlainSql) {
  Control control;
  const Workspace workspace{{}, control, folder_.path()};
  ASSERT_OK_AND_ASSIGN(const auto oracle, DuckDb::Open({}, workspace));
  Checks checks;
  std::vector<std::string> counts;
  for (const auto& [check, sql] : Questions()) {
    checks.push_back(check);
    counts.push_back(absl::StrCat("(SELECT count(*) FROM (SELECT 1 FROM t ", sql, "))"));
  }
  counts.emplace_back("(SELECT coalesce(min(line), 0) FROM t WHERE amount IS NULL)");

  for (int seed = 0; seed < 48; ++seed) {
    Random random(seed);
    const RandomTable table = MakeTable(random);
    settings_ = absl::StrCat("threads = ", 1 + random.Below(4),
                             "\nblock_size = ", 1 + random.Below(random.OneIn(2) ? 40 : 900),
                             "\nfast_path = ", seed % 8 == 7 ? "false" : "true");
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", settings_, "\n", table.csv));
    ASSERT_OK_AND_ASSIGN(const auto answers,
                         oracle->Query(absl::StrCat("WITH t AS (", table.select, ") SELECT ",
                                                    absl::StrJoin(counts, ", "))));
    const bool parquet = seed % 8 == 3;
    const v1::Report report =
        Audit(parquet ? WriteParquet(table.select) : Write(table.csv), checks);
    for (size_t i = 0; i < checks.size(); ++i) {
      const std::string& count = *answers[0][i];
      ASSERT_EQ(Brief(report.results(i)), (count == "0" ? "PASSED " : "FAILED ") + count)
          << checks[i];
    }
    const std::vector<int64_t> lines = Lines(report.results(0));
    if (!parquet) {
      ASSERT_EQ(absl::StrCat(lines.empty() ? 0 : lines[0]), answers[0].back());
    }
  }
}

std::string RandomText(Random& random) {
  static const std::vector<std::vector<std::string>> kKinds = {
      {"1", "-20", "0", "007", "12345678", "123456789012345678", "+5", "NA"},
      {"1", "0.5", "-1.25", "1.234", "99999.99", ".5", "5.", "1e3", "5.0", "\"1,234.5\"", "inf"},
      {"1", "\"1,5\"", "\"1,234\"", "1.234", "1 234", "\"1.234,56\""},
      {"2026-01-15", "01/02/2026", "13/02/2026", "02/13/2026", "2026-01-15 10:00Z", "null"},
      {"true", "FALSE", "1", "no", "N/A"},
      {"a", "é", "\"a\nb\"", "\"\"\"\"", "a\"b", "\"a\" ", "\"x,\r\n\"", "twelve bytes",
       "thirteen byte"}};
  const std::string line_end = random.Pick({"\n", "\r\n"});
  std::vector<std::vector<std::string>> columns(1 + random.Below(3));
  std::string text;
  for (std::vector<std::string>& choices : columns) {
    const std::vector<std::string>& kind = kKinds[random.Below(kKinds.size())];
    choices.assign(6, random.Pick(kind));
    choices.insert(choices.end(), {random.Pick(kind), random.Pick(kind), ""});
    absl::StrAppend(&text, text.empty() ? "" : ",", "c", text.size());
  }
  for (int rows = random.Below(40); rows > 0; --rows) {
    for (const auto& choices : columns) {
      absl::StrAppend(&text, &choices == &columns[0] ? line_end : ",", random.Pick(choices));
    }
  }
  while (random.OneIn(3)) {
    text.insert(random.Below(text.size()), random.Pick({"\"", ",", "\n", "\r", " ", "\xE9"}));
  }
  return text;
}

TEST_F(Property, BlocksEqualRecordsWithEveryInstructionSet) {
  std::vector<int64_t> targets;
  for (int64_t rest = hwy::SupportedTargets(); rest != 0; rest &= rest - 1)
    targets.push_back(rest & -rest);
  int tables = 0;
  for (int seed = 0; seed < 600; ++seed) {
    Random random(seed);
    hwy::SetSupportedTargetsForTest(targets[seed % targets.size()] | HWY_STATIC_TARGET);
    const std::filesystem::path file = folder_.Write("random.csv", RandomText(random));
    tables += csv::CheckReader(file, 1 + random.Below(300), {}, folder_.path()) ? 1 : 0;
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_GT(tables, 300);
  EXPECT_LT(tables, 600);
}

TEST_F(Property, SpilledHashesLoseNoTie) {
  Control control;
  const Workspace workspace{{.threads = 2}, control, folder_.path()};
  KeyHashes hashes(workspace, 64 << 10, {.shift = 10, .count = 100});
  Random random(1);
  std::vector<uint64_t> all(100 << 10);
  std::vector<int64_t> positions(all.size());
  std::ranges::generate(all, [&] { return random.Bits(); });
  std::iota(positions.begin(), positions.end(), 0);
  all[99 << 10] = all[5];
  all[(7 << 10) + 1] = all[7 << 10];
  hashes.Add(all, positions.data());
  EXPECT_FALSE(std::filesystem::is_empty(folder_.path()));

  ASSERT_OK_AND_ASSIGN(const std::optional<Ties> ties, hashes.FindTies());
  ASSERT_TRUE(ties);
  EXPECT_EQ(ties->hashes.size(), 2);
  EXPECT_TRUE(ties->Has(all[5]) && ties->Has(all[7 << 10]));
  EXPECT_THAT(ties->zones, ::testing::ElementsAre(0, 7, 99));
}

}  // namespace
}  // namespace tollkeeper::audit
