#include "server/audit/csv/layout.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/audit/files/encoding.h"
#include "server/audit/values.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit::csv {
namespace {

constexpr size_t kHeadBytes = 1 << 20;
constexpr size_t kMaxTitles = 20;
constexpr size_t kRowsConsulted = 50;
constexpr size_t kMaxColumns = 20'000;

// The start of the file, and how much of it is already accounted for.
struct Head {
  std::string text;
  bool final = false;
  size_t at = 0;

  int64_t LineAt(size_t offset) const {
    return 1 + CountLines(std::string_view(text).substr(0, offset));
  }
  std::string_view Line() const {
    return std::string_view(text).substr(at, text.find_first_of("\r\n", at) - at);
  }
  void SkipLine() {
    at += Line().size();
    at = std::min(text.size(), at + (text.compare(at, 2, "\r\n") == 0 ? 2 : 1));
  }
};

struct Row {
  size_t begin = 0;
  size_t next = 0;
  std::vector<std::string> cells;
  // The cells up to the last one that holds something.
  size_t filled = 0;
  bool spaced = false;
};

// The head as one delimiter splits it.
struct Candidate {
  Syntax syntax;
  // The header, then the first rows. Empty if the header cannot be read.
  std::vector<Row> rows;
  std::vector<Row> titles;
  // What stopped the reading, if anything.
  Record stop;
  // The first rows are as wide as the header.
  bool consistent = false;

  size_t width() const { return rows.empty() ? 0 : rows[0].filled; }
  size_t named_titles() const {
    return std::ranges::count_if(titles, [](const Row& row) { return row.filled > 0; });
  }
};

std::vector<Row> ReadRows(const Head& head, size_t at, size_t count, const Syntax& syntax,
                          Record& record) {
  std::vector<Row> rows;
  std::string buffer;
  for (; at < head.text.size() && rows.size() < count; at = record.next) {
    ReadRecord(head.text, at, head.final, syntax, record);
    if (record.fault != Fault::kNone) break;
    Row& row = rows.emplace_back(at, record.next);
    row.spaced = record.ends.size() > 1;
    for (size_t begin = at; const size_t end : record.ends) {
      const std::string_view raw = std::string_view(head.text).substr(begin, end - begin);
      if (begin > at && !raw.empty() && raw[0] != ' ') row.spaced = false;
      row.cells.emplace_back(Unquoted(raw, syntax, buffer));
      if (!Trimmed(row.cells.back()).empty()) row.filled = row.cells.size();
      begin = end + 1;
    }
    row.spaced &= row.filled > 1;
  }
  return rows;
}

bool IsData(std::string_view cell) {
  cell = Trimmed(cell);
  return ParseNumber(cell, '.') || ParseNumber(cell, ',') ||
         ParseMoment(cell, DateOrder::kDayFirst) || ParseMoment(cell, DateOrder::kMonthFirst);
}

// How many rows are above the header.
size_t CountTitles(const std::vector<Row>& rows) {
  const size_t most = std::min(rows.size(), kMaxTitles + 1);
  const auto skip = [&](size_t at, size_t filled) {
    while (at < most && rows[at].filled <= filled) ++at;
    return at;
  };
  const auto is_header = [&](size_t at) { return at < most && !IsData(rows[at].cells[0]); };
  const size_t blank = skip(0, 0);
  const size_t first = skip(0, 1);
  if (first == most) return blank == most ? 0 : blank;

  // Labels with values look just like a table of two columns, so something must tell them apart.
  const Row& pair = rows[first];
  const bool labelled = Trimmed(pair.cells[0]).ends_with(':') || IsData(pair.cells[1]);
  const size_t wide = skip(first, 2);
  std::optional<size_t> header;
  for (size_t at = first; at < wide; ++at) {
    if (rows[at].filled != 0) continue;
    const size_t below = skip(at, 1);
    if (!is_header(below)) continue;
    if (below == wide || (!header && labelled && !IsData(rows[below].cells[1]))) header = below;
  }
  if (header) return *header;
  return first == blank || is_header(first) ? first : blank;
}

Candidate Split(const Head& head, char delimiter, bool header_known) {
  Candidate candidate{.syntax = {delimiter}};
  const auto read = [&](size_t at, size_t count) {
    return ReadRows(head, at, count, candidate.syntax, candidate.stop);
  };
  size_t at = head.at;
  if (!header_known) {
    candidate.titles = read(at, kMaxTitles + 1);
    candidate.titles.resize(CountTitles(candidate.titles));
    if (!candidate.titles.empty()) at = candidate.titles.back().next;
  }
  const std::vector<Row> header = read(at, 1);
  candidate.syntax.skip_spaces = !header.empty() && header[0].spaced && delimiter != ' ';
  candidate.rows = read(at, 1 + kRowsConsulted);
  if (candidate.rows.empty()) return candidate;
  const Row& names = candidate.rows[0];
  candidate.consistent = std::ranges::all_of(candidate.rows, [&](const Row& row) {
    return row.filled == 0 ||
           (row.filled <= names.cells.size() && row.cells.size() >= names.filled);
  });
  candidate.consistent &= candidate.stop.fault != Fault::kTextAfterQuote;
  return candidate;
}

absl::StatusOr<Candidate> Choose(const Head& head, std::string_view delimiters, bool header_known) {
  std::vector<Candidate> candidates;
  for (const char delimiter : delimiters)
    candidates.push_back(Split(head, delimiter, header_known));
  // Best is a table that holds together; then one column that does; then what gives the best error.
  const auto rank = [](const Candidate& c) {
    const bool table = c.width() > 1;
    const bool bare = c.named_titles() == 0;
    const int grade = table && c.consistent && (bare || c.rows.size() > 1)  ? 4
                      : table && bare                                       ? 3
                      : table && c.titles.back().filled == 0                ? 2
                      : !table && c.consistent && c.syntax.delimiter == ',' ? 1
                                                                            : 0;
    return std::tuple(grade, table, -static_cast<int>(c.named_titles()), table ? c.width() : 0);
  };
  std::ranges::stable_sort(candidates, std::greater(), rank);
  if (candidates.size() > 1 && std::get<0>(rank(candidates[0])) == 4 &&
      rank(candidates[0]) == rank(candidates[1])) {
    return Error(
        v1::INVALID_DATA,
        absl::StrCat("line ", head.LineAt(candidates[0].rows[0].begin), " splits at ",
                     Quoted({&candidates[0].syntax.delimiter, 1}), " as well as at ",
                     Quoted({&candidates[1].syntax.delimiter, 1}), "; declare the delimiter"));
  }
  return std::move(candidates[0]);
}

// The delimiter that a spreadsheet's "sep=;" line names.
std::optional<char> SeparatorLine(std::string_view line) {
  const bool quoted = line.starts_with('"');
  if (!absl::StartsWithIgnoreCase(line.substr(quoted ? 1 : 0), "sep=")) return {};
  line.remove_prefix(quoted ? 5 : 4);
  if (line.empty() || line[0] == '"' || static_cast<unsigned char>(line[0]) >= 0x80) return {};
  const char rest[] = {line[0], '"', '\0'};
  if (line.find_first_not_of(rest) != std::string_view::npos) return {};
  return line[0];
}

// Moves the layout's end back over empty lines and rows of bare delimiters.
absl::Status TrimEnd(const File& file, Layout& layout) {
  int64_t bare_rows = 0;
  bool bare = false;
  bool empty = true;
  layout.end = file.size();
  for (uint64_t at = file.size(); at > layout.begin && empty;) {
    const size_t bytes = std::min<uint64_t>(at - layout.begin, 4096);
    ABSL_ASSIGN_OR_RETURN(const std::string piece, file.ReadSome(at - bytes, bytes));
    for (size_t i = bytes; i-- > 0 && empty;) {
      --at;
      if (piece[i] == '\n' || piece[i] == '\r') {
        layout.end = at;
        bare_rows += std::exchange(bare, false) ? 1 : 0;
      } else if (piece[i] == layout.syntax.delimiter) {
        bare = true;
      } else {
        // DOS ends a file with Ctrl-Z.
        empty = IsSpace(piece[i]) || (piece[i] == '\x1A' && at + 1 == file.size());
      }
    }
  }
  if (empty) {
    layout.end = layout.begin;
    bare_rows += bare ? 1 : 0;
  }
  if (bare_rows > 0) {
    layout.notes.push_back(
        absl::StrCat("skipped ", Counted(bare_rows, "row"), " of bare delimiters at the end"));
  }
  return absl::OkStatus();
}

// A spreadsheet's row of sums is data to whoever reads the file next, so it is only pointed out.
absl::Status NoteTotals(const File& file, Layout& layout) {
  const size_t bytes = std::min<uint64_t>(layout.end - layout.begin, 4096);
  ABSL_ASSIGN_OR_RETURN(const std::string tail, file.ReadSome(layout.end - bytes, bytes));
  std::string_view cell = std::string_view(tail).substr(tail.find_last_of("\r\n") + 1);
  cell = cell.substr(0, cell.find(layout.syntax.delimiter));
  const std::string word =
      absl::AsciiStrToLower(absl::StrReplaceAll(cell, {{"\"", ""}, {":", ""}}));
  if (word == "total" || word == "totals" || word == "grand total") {
    layout.notes.emplace_back("the last row looks like a row of totals, and was checked as data");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Layout> FindLayout(const File& file, uint64_t begin,
                                  const v1::ReadOptions& options) {
  Layout layout;
  Head head;
  ABSL_ASSIGN_OR_RETURN(head.text, file.ReadSome(begin, kHeadBytes));
  head.final = begin + head.text.size() >= file.size();
  if (head.final && Trimmed(head.text).empty()) return layout;
  if (head.final && !head.text.ends_with('\n')) head.text += '\n';

  std::string delimiters = options.delimiter().empty() ? ",;\t|" : options.delimiter();
  if (const auto named = SeparatorLine(head.Line()); named && options.header_line() != 1) {
    if (!options.delimiter().empty() && options.delimiter()[0] != *named) {
      return Error(v1::INVALID_DATA, "line 1 names another delimiter than the declared one");
    }
    delimiters = {*named};
    head.SkipLine();
    layout.notes.emplace_back("skipped line 1, which names the delimiter");
  }
  for (int line = head.LineAt(head.at); line < options.header_line(); ++line) {
    if (head.at == head.text.size()) break;
    head.SkipLine();
  }

  ABSL_ASSIGN_OR_RETURN(Candidate chosen, Choose(head, delimiters, options.header_line() > 0));
  if (chosen.rows.empty() && chosen.stop.fault == Fault::kIncomplete) {
    return Error(v1::INVALID_DATA, "the header does not end within the first MiB");
  }
  if (chosen.rows.empty() && chosen.stop.fault != Fault::kNone) {
    return Error(v1::INVALID_DATA, Describe(chosen.stop.fault, head.LineAt(chosen.stop.next)));
  }
  const int64_t line = chosen.rows.empty() ? std::max<int64_t>(options.header_line(), 2)
                                           : head.LineAt(chosen.rows[0].begin);
  if (chosen.width() == 0) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat("line ", line, " should be the header, but is empty"));
  }
  if (!chosen.titles.empty()) {
    const int64_t first = head.LineAt(head.at);
    if (options.has_skip_titles() && !options.skip_titles()) {
      return Error(v1::INVALID_DATA,
                   absl::StrCat("line ", first, " is not the header, which seems to be on line ",
                                line, "; declare the header line, or allow titles to be skipped"));
    }
    layout.notes.push_back(absl::StrCat("skipped ", Counted(line - first, "line"),
                                        " above the header, which is on line ", line));
  }

  Row& header = chosen.rows[0];
  const std::string_view above = std::string_view(head.text).substr(0, header.next);
  if (!IsUtf8(above)) {
    const size_t bad = std::ranges::mismatch(above, AsUtf8(above)).in1 - above.begin();
    return Error(v1::INVALID_DATA, Describe(Fault::kEncoding, head.LineAt(bad)));
  }
  // Nameless cells at the header's end are columns only if there is something below them.
  const size_t filled = std::ranges::max(chosen.rows, {}, &Row::filled).filled;
  header.cells.resize(std::min(header.cells.size(), filled));
  if (header.cells.size() > kMaxColumns) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat("line ", line, " has more than ", Counted(kMaxColumns, "column")));
  }
  layout.names = std::move(header.cells);
  layout.syntax = chosen.syntax;
  if (delimiters.size() > 1 && layout.syntax.delimiter != ',') {
    layout.notes.push_back(
        absl::StrCat("took ", Quoted({&layout.syntax.delimiter, 1}), " for the delimiter"));
  }
  if (layout.syntax.skip_spaces) layout.notes.emplace_back("skipped spaces after delimiters");
  layout.begin = std::min(begin + header.next, file.size());
  layout.line = head.LineAt(header.next);
  ABSL_RETURN_IF_ERROR(TrimEnd(file, layout));
  ABSL_RETURN_IF_ERROR(NoteTotals(file, layout));
  return layout;
}

}  // namespace tollkeeper::audit::csv
