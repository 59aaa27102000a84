#include "tests/audit/reader_invariants.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "server/audit/csv/profile.h"
#include "server/audit/csv/reader.h"
#include "server/audit/files/encoding.h"
#include "server/core/text.h"

namespace tollkeeper::audit::csv {
namespace {

constexpr size_t kColumnsChecked = 3;

struct Plain {
  std::vector<std::vector<std::string>> rows;
  std::vector<int64_t> lines;
  bool failed = false;
};

Plain ReadPlainly(const TextFile& source, const v1::ReadOptions& options) {
  const File file = *File::Open(source.path);
  const Layout layout = *FindLayout(file, source.begin, options);
  Plain plain;
  if (layout.begin == layout.end) return plain;
  const std::string text = *file.ReadSome(layout.begin, layout.end - layout.begin) + "\n";
  const size_t width = layout.names.size();
  Record record;
  std::string buffer;
  int64_t line = layout.line;
  for (size_t at = 0; at < text.size(); at = record.next) {
    ReadRecord(text, at, true, layout.syntax, record);
    const std::string_view whole = std::string_view(text).substr(at, record.next - at);
    plain.failed = record.fault != Fault::kNone || !IsUtf8(whole);
    if (plain.failed) break;
    std::vector<std::string> row;
    for (size_t begin = at; const size_t end : record.ends) {
      row.emplace_back(
          Unquoted(std::string_view(text).substr(begin, end - begin), layout.syntax, buffer));
      begin = end + 1;
    }
    if (width == 1 || row.size() > 1 || !Trimmed(whole).empty()) {
      while (row.size() > width && Trimmed(row.back()).empty()) row.pop_back();
      plain.failed = row.size() != width;
      if (plain.failed) break;
      plain.rows.push_back(row);
      plain.lines.push_back(line);
    }
    line += CountLines(whole);
  }
  return plain;
}

size_t BytesOf(Reading::Kind kind) {
  using enum Reading::Kind;
  if (kind == kPresence || kind == kBoolean) return 1;
  if (kind == kText || kind == kWide) return 16;
  return kind == kDate ? 4 : 8;
}

using Column = std::vector<std::optional<std::string>>;

// Each value's bytes, or nothing if one does not fit.
std::optional<Column> ConvertAll(std::deque<Block>& blocks, size_t column, const Reading& reading,
                                 const Conventions& conventions) {
  Column all;
  for (Block& block : blocks) {
    if (block.rows() == 0) continue;
    std::vector<Text> values(block.rows());
    std::vector<uint64_t> valid(block.rows() / 64 + 1, ~uint64_t{0});
    Output output{values.data(), valid.data()};
    if (!Convert(block, column, 0, block.rows(), reading, conventions, output)) return {};
    for (size_t row = 0; row < block.rows(); ++row) {
      std::optional<std::string>& value = all.emplace_back();
      if ((valid[row / 64] >> row % 64 & 1) == 0) continue;
      const size_t bytes = BytesOf(reading.kind);
      const char* start = reinterpret_cast<const char*>(values.data()) + row * bytes;
      value.emplace(start, bytes);
      if (reading.kind != Reading::Kind::kText) continue;
      const Text& text = values[row];
      const bool in_place = text.size <= Text::kInlineBytes;
      if (in_place) CHECK_EQ(value->find_first_not_of('\0', 4 + text.size), std::string::npos);
      value.emplace(in_place ? start + 4 : text.data, text.size);
    }
  }
  return all;
}

void CheckValues(const Plain& plain, size_t column, const Reading& reading, const Column& values) {
  for (size_t row = 0; row < values.size(); ++row) {
    const std::string& written = plain.rows[row][column];
    if (Trimmed(written).empty()) CHECK(!values[row]);
    if (!values[row]) continue;
    if (reading.kind == Reading::Kind::kText) CHECK_EQ(*values[row], written);
    if (reading.kind != Reading::Kind::kInteger && reading.kind != Reading::Kind::kDecimal)
      continue;
    int64_t value = 0;
    std::memcpy(&value, values[row]->data(), sizeof value);
    const auto number = ParseNumber(Trimmed(written), reading.mark == ',' ? ',' : '.');
    CHECK(number && number->Scaled(reading.scale, kNarrowDigits) == value) << written;
  }
}

void CheckColumn(std::deque<Block>& blocks, const Plain& plain, size_t column,
                 const Conventions& conventions) {
  Profile first;
  Profile whole;
  for (size_t index = 0; index < blocks.size(); ++index) {
    Profile one;
    one.Add(blocks[index], index, column, conventions);
    whole.Merge(one);
    if (index == 0) first = one;
  }
  const auto check = [&](Want want, v1::ColumnType declared) {
    const auto choice = whole.Choose(want, declared, true, conventions);
    std::optional<Column> values;
    if (choice) {
      values = ConvertAll(blocks, column, choice->reading, conventions);
      CHECK(values);
      CheckValues(plain, column, choice->reading, *values);
    } else {
      CHECK_LT(static_cast<size_t>(choice.error().position >> kRowBits), blocks.size());
    }
    const auto guess = first.Choose(want, declared, false, conventions);
    if (!guess || !guess->stable) return;
    const std::optional<Column> guessed = ConvertAll(blocks, column, guess->reading, conventions);
    if (!guessed) return;
    CHECK(choice && choice->type == guess->type && choice->note == guess->note);
    CHECK(choice->reading.scale == guess->reading.scale && values == guessed);
  };
  for (const Want want : {Want::kPresence, Want::kAny, Want::kOrdered, Want::kText, Want::kBoolean,
                          Want::kTime, Want::kNumber}) {
    check(want, v1::COLUMN_TYPE_UNSPECIFIED);
  }
  for (const auto declared : {v1::COLUMN_TYPE_INTEGER, v1::COLUMN_TYPE_DATE})
    check(Want::kAny, declared);
}

}  // namespace

bool CheckReader(const std::filesystem::path& file, size_t block_bytes,
                 const v1::ReadOptions& options, const std::filesystem::path& scratch) {
  Control control;
  const Workspace workspace{{.block_bytes = block_bytes}, control, scratch};
  const auto opened = Reader::Open({file}, options, /*thorough=*/true, workspace);
  if (!opened.ok()) {
    CHECK(IsCheckError(opened.status()) && IsUtf8(opened.status().message())) << opened.status();
    return false;
  }
  Reader& reader = **opened;
  const Plain plain = ReadPlainly(*OpenText(file, options.encoding(), true, workspace), options);

  std::deque<Block> blocks;
  size_t rows = 0;
  for (size_t index = 0; index < reader.blocks(); ++index) {
    Block& block = blocks.emplace_back();
    if (const absl::Status status = reader.Load(index, block); !status.ok()) {
      CHECK(plain.failed && IsCheckError(status)) << status;
      return false;
    }
    CHECK_LE(rows + block.rows(), plain.rows.size());
    for (size_t row = 0; row < block.rows(); ++row, ++rows) {
      for (size_t column = 0; column < reader.names().size(); ++column) {
        CHECK_EQ(block.Value(row, column), plain.rows[rows][column]);
      }
    }
    if (block.rows() == 0) continue;
    CHECK_EQ(reader.Fetch(PositionOf(index, block.rows() - 1))->line, plain.lines[rows - 1]);
  }
  CHECK(!plain.failed && rows == plain.rows.size());

  const Conventions conventions{.decimal_mark = options.decimal_mark().c_str()[0],
                                .date_format = options.date_format(),
                                .delimiter = reader.delimiter()};
  for (size_t column = 0; column < std::min(reader.names().size(), kColumnsChecked); ++column) {
    CheckColumn(blocks, plain, column, conventions);
  }
  return true;
}

}  // namespace tollkeeper::audit::csv
