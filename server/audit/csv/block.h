// A piece of a CSV file in memory, split into rows and fields.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "server/audit/csv/record.h"

namespace tollkeeper::audit::csv {

// Used by one thread, for one piece after another.
class Block {
 public:
  struct Outcome {
    Fault fault = Fault::kNone;
    // Where the next row starts, or else where the fault is.
    size_t next = 0;
    // The line ends before `next`.
    int64_t lines = 0;
    int64_t empty_lines = 0;
    // Those of the row with Fault::kWidth.
    size_t fields = 0;
  };

  // One column's fields as written, for loops that handle the common cases themselves. At least 16
  // bytes before and after each may be read.
  struct RawColumn {
    const char* text;
    const uint32_t* separators;
    size_t stride;

    std::string_view operator[](size_t row) const {
      const uint32_t begin = separators[row * stride] + 1;
      return {text + begin, separators[row * stride + 1] - begin};
    }
  };

  // Makes room for the next piece's text, which the caller fills.
  char* Reset(size_t bytes);
  std::string_view text() const { return {text_, size_}; }

  // Takes the rows that start in [begin, limit). `final` is as for ReadRecord().
  Outcome Split(size_t begin, size_t limit, bool final, const Syntax& syntax, size_t width);

  size_t rows() const { return rows_; }
  RawColumn Raw(size_t column) const { return {text_, separators_.get() + column, stride_}; }
  // Whether every field of the column is its own value.
  bool IsPlain(size_t column) const { return plain_ && !(has_returns_ && column + 1 == width_); }
  // The value of a raw field. It is padded likewise, and lasts until the next Split().
  std::string_view Value(std::string_view raw);
  std::string_view Value(size_t row, size_t column) { return Value(Raw(column)[row]); }

  // The line ends between the first row and this one.
  int64_t LinesBefore(size_t row) const;

 private:
  bool SplitRegular(size_t limit, Outcome& outcome, bool& ascii);
  Outcome SplitAny(size_t limit, bool final);

  std::unique_ptr<char[]> storage_;
  size_t capacity_ = 0;
  char* text_ = nullptr;
  size_t size_ = 0;

  Syntax syntax_;
  size_t width_ = 0;
  size_t begin_ = 0;
  size_t rows_ = 0;
  // A field lies between two neighbours. Rows share one if nothing lies between them.
  std::unique_ptr<uint32_t[]> separators_;
  size_t stride_ = 0;
  bool plain_ = false;
  bool has_returns_ = false;

  Record record_;
  std::string buffer_;
  std::deque<std::string> undoubled_;
};

}  // namespace tollkeeper::audit::csv
