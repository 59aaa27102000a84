#include "client/cli/report.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/invocation.h"
#include "client/cli/output.h"
#include "tollkeeper/time.h"

namespace tollkeeper::cli {
namespace {

using Result = v1::CheckResult;

constexpr int kCellsShown = 8;

int64_t CountOf(const v1::Report& report, Result::Outcome outcome) {
  return std::ranges::count(report.results(), outcome, &Result::outcome);
}

Colour ColourOf(Result::Outcome outcome) {
  if (outcome == Result::OUTCOME_PASSED) return Colour::kGreen;
  const bool blocks = outcome != Result::OUTCOME_WARNED && outcome != Result::OUTCOME_SKIPPED;
  return blocks ? Colour::kRed : Colour::kYellow;
}

// line 3: id=NULL, name="Ada"
std::string SampleText(const Result::Sample& sample) {
  std::vector<std::string> cells;
  for (const Result::Sample::Cell& cell : sample.cells()) {
    if (cells.size() == kCellsShown) {
      cells.push_back(absl::StrCat("and ", sample.cells_size() - kCellsShown, " more"));
      break;
    }
    cells.push_back(cell.has_value() ? absl::StrCat(cell.column(), "=\"", cell.value(), "\"")
                                     : absl::StrCat(cell.column(), "=NULL"));
  }
  std::string place = sample.file();
  if (sample.line() > 0) absl::StrAppend(&place, place.empty() ? "" : " ", "line ", sample.line());
  return absl::StrCat(place, place.empty() ? "" : ": ", absl::StrJoin(cells, ", "));
}

// XML cannot hold control characters or the last two of Unicode's first plane, even escaped.
std::string Xml(std::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\"", "&quot;"},
                                               {"\xEF\xBF\xBE", "\\ufffe"},
                                               {"\xEF\xBF\xBF", "\\uffff"}});
}

std::string TestCase(std::string_view suite, const Result& result) {
  std::string rows;
  for (const Result::Sample& sample : result.samples()) rows += Xml(SampleText(sample)) + "\n";
  const std::string details = Xml(result.details());
  std::string body;
  if (result.outcome() == Result::OUTCOME_WARNED) {
    body = absl::StrCat("<system-out>warning: ", details, "\n", rows, "</system-out>");
  } else if (result.outcome() != Result::OUTCOME_PASSED) {
    const std::string_view tag = result.outcome() == Result::OUTCOME_FAILED    ? "failure"
                                 : result.outcome() == Result::OUTCOME_SKIPPED ? "skipped"
                                                                               : "error";
    body = absl::StrCat("<", tag, " message=\"", details, "\">", rows, "</", tag, ">");
  }
  return absl::StrFormat("    <testcase classname=\"%s\" name=\"%s\">%s</testcase>\n", Xml(suite),
                         Xml(result.name()), body);
}

}  // namespace

void PrintReport(const v1::Report& report) {
  Table table;
  for (const Result& result : report.results()) {
    table.Add({absl::AsciiStrToUpper(Word(result.outcome())),
               absl::StrCat(result.name(), result.required() ? " (contract)" : "",
                            result.reported() ? " (reported)" : ""),
               result.details()},
              ColourOf(result.outcome()));
    for (const Result::Sample& sample : result.samples()) table.AddDetail(SampleText(sample));
  }
  table.Print();
  for (const std::string& note : report.notes()) PrintLine("note: " + note);
  PrintLine(Tally(report));
}

std::string Tally(const v1::Report& report) {
  std::vector<std::string> parts;
  for (const auto outcome : {Result::OUTCOME_PASSED, Result::OUTCOME_WARNED, Result::OUTCOME_FAILED,
                             Result::OUTCOME_ERROR, Result::OUTCOME_SKIPPED}) {
    if (const int64_t count = CountOf(report, outcome)) {
      parts.push_back(absl::StrCat(
          count, " ", outcome == Result::OUTCOME_ERROR ? "could not run" : Word(outcome)));
    }
  }
  if (parts.empty()) parts.emplace_back("no checks");
  if (report.counted()) parts.push_back("on " + Counted(report.row_count(), "row"));
  return absl::StrJoin(parts, ", ");
}

std::string JunitXml(std::string_view suite, const v1::Report& report) {
  std::string xml = absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"%s\" "
      "tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\">\n",
      Xml(suite), report.results_size(), CountOf(report, Result::OUTCOME_FAILED),
      CountOf(report, Result::OUTCOME_ERROR), CountOf(report, Result::OUTCOME_SKIPPED),
      absl::ToDoubleSeconds(client::FromProto(report.duration())));
  for (const Result& result : report.results()) xml += TestCase(suite, result);
  if (!report.notes().empty()) {
    xml += "    <system-out>";
    for (const std::string& note : report.notes()) xml += Xml(note) + "\n";
    xml += "</system-out>\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace tollkeeper::cli
