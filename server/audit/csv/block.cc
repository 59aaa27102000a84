#include "server/audit/csv/block.h"

#include <simdutf.h>

#include <algorithm>
#include <cstring>

#include "server/audit/csv/separators.h"
#include "server/audit/files/encoding.h"

namespace tollkeeper::audit::csv {

char* Block::Reset(size_t bytes) {
  if (bytes > capacity_ || !storage_) {
    capacity_ = bytes;
    storage_ = std::make_unique_for_overwrite<char[]>(bytes + 2 * kPadding);
    // A row of one empty field takes one byte, and two separators. Few of them are ever touched.
    separators_ = std::make_unique_for_overwrite<uint32_t[]>(2 * bytes + kPadding);
    text_ = storage_.get() + kPadding;
    std::memset(storage_.get(), 0, kPadding);
  }
  size_ = bytes;
  rows_ = 0;
  std::memset(text_ + size_, 0, kPadding);
  return text_;
}

Block::Outcome Block::Split(size_t begin, size_t limit, bool final, const Syntax& syntax,
                            size_t width) {
  syntax_ = syntax;
  width_ = width;
  begin_ = begin;
  rows_ = 0;
  undoubled_.clear();
  Outcome outcome{.next = begin};
  if (begin >= limit) return outcome;
  bool ascii = false;
  if (!SplitRegular(limit, outcome, ascii)) outcome = SplitAny(limit, final);
  if (ascii) return outcome;
  const simdutf::result valid =
      simdutf::validate_utf8_with_errors(text_ + begin, outcome.next - begin);
  if (valid.error == simdutf::SUCCESS) return outcome;
  return {Fault::kEncoding, begin + valid.count, CountLines(text().substr(begin, valid.count))};
}

bool Block::SplitRegular(size_t limit, Outcome& outcome, bool& ascii) {
  separators_[0] = begin_ - 1;
  const Separators found =
      FindSeparators(text_, begin_, limit - 1, size_, syntax_.delimiter, &separators_[1]);
  if (!found.found || found.count != found.rows * width_) return false;
  for (size_t at = width_; at <= found.count; at += width_) {
    if (text_[separators_[at]] != '\n') return false;
  }
  rows_ = found.rows;
  stride_ = width_;
  plain_ = !found.has_quotes && !syntax_.skip_spaces;
  has_returns_ = found.has_returns;
  ascii = found.ascii;
  outcome.next = separators_[found.count] + 1;
  outcome.lines = found.lines;
  return true;
}

Block::Outcome Block::SplitAny(size_t limit, bool final) {
  stride_ = width_ + 1;
  plain_ = false;
  Outcome outcome{.next = begin_};
  const auto is_empty = [&](size_t field) {
    const size_t begin = field == 0 ? outcome.next : record_.ends[field - 1] + 1;
    return Trimmed(Unquoted(text().substr(begin, record_.ends[field] - begin), syntax_, buffer_))
        .empty();
  };
  for (; outcome.next < limit; outcome.next = record_.next) {
    ReadRecord(text(), outcome.next, final, syntax_, record_);
    if (record_.fault != Fault::kNone) {
      outcome.fault = record_.fault;
      outcome.next = record_.next;
      break;
    }
    size_t fields = record_.ends.size();
    if (fields == 1 && width_ > 1 &&
        Trimmed(text().substr(outcome.next, record_.next - outcome.next)).empty()) {
      ++outcome.empty_lines;
      continue;
    }
    while (fields > width_ && is_empty(fields - 1)) --fields;
    if (fields != width_) {
      outcome.fault = Fault::kWidth;
      outcome.fields = fields;
      break;
    }
    uint32_t* row = &separators_[rows_++ * stride_];
    row[0] = outcome.next - 1;
    std::copy_n(record_.ends.begin(), width_, row + 1);
  }
  outcome.lines = CountLines(text().substr(begin_, outcome.next - begin_));
  return outcome;
}

std::string_view Block::Value(std::string_view raw) {
  if (raw.ends_with('\r')) raw.remove_suffix(1);
  const std::string_view value = Unquoted(raw, syntax_, buffer_);
  if (value.data() != buffer_.data()) return value;
  constexpr size_t kMargin = 16;
  std::string& kept = undoubled_.emplace_back(value.size() + 2 * kMargin, '\0');
  value.copy(&kept[kMargin], value.size());
  return {&kept[kMargin], value.size()};
}

int64_t Block::LinesBefore(size_t row) const {
  const uint32_t start = separators_[row * stride_] + 1;
  return CountLines(text().substr(begin_, start - begin_));
}

}  // namespace tollkeeper::audit::csv
