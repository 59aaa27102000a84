// One way to turn a column's fields into values, and the loops that do so.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "server/audit/csv/block.h"
#include "server/audit/values.h"

namespace tollkeeper::audit::csv {

// What is declared for every column.
struct Conventions {
  // NULL everywhere. If there are any, the default words are not used.
  std::vector<std::string> null_words;
  // '\0' if it is not declared.
  char decimal_mark = '\0';
  std::string date_format;
  char delimiter = ',';

  // Both take a trimmed text.
  bool IsNull(std::string_view text) const;
  bool IsDefaultWord(std::string_view text) const;

  std::optional<Moment> ParseTime(std::string_view text, DateOrder order) const {
    return date_format.empty() ? ParseMoment(text, order) : ParseMoment(text, date_format);
  }
};

// A reading takes no more than the values that it was chosen for. So if one that was chosen for the
// first rows takes them all, it is the one that the whole column would have given.
struct Reading {
  // With the type that Convert() writes.
  enum class Kind {
    kPresence,   // bool, always true
    kText,       // Text
    kInteger,    // int64_t
    kDecimal,    // int64_t
    kWide,       // __int128
    kDouble,     // double
    kBoolean,    // bool
    kDate,       // int32_t, in days
    kTimestamp,  // int64_t, in microseconds
  };
  // What NA and the like are.
  enum class Words { kNull, kText, kMisfit };

  Kind kind = Kind::kText;
  Words words = Words::kNull;
  int scale = 0;
  // The decimal mark, or '\0' for nothing but digits and a sign.
  char mark = '\0';
  bool grouped = false;
  // It takes leading zeros, and booleans other than true and false.
  bool lenient = false;
  DateOrder order = DateOrder::kNone;
  bool truncated = false;

  bool operator==(const Reading&) const = default;
};

// A string as DuckDB holds it: short ones in place and padded with zeros, long ones by reference.
struct Text {
  static constexpr size_t kInlineBytes = 12;

  uint32_t size;
  char prefix[4];
  const char* data;
};

// Where Convert() writes.
struct Output {
  void* values;
  // A bit for each row, set beforehand, and cleared for NULL.
  uint64_t* valid;
  bool has_nulls = false;
  // It met NA or the like.
  bool has_words = false;
};

// Converts `count` rows of a column from `first`. False if one does not fit the reading.
bool Convert(Block& block, size_t column, size_t first, size_t count, const Reading& reading,
             const Conventions& conventions, Output& output);

}  // namespace tollkeeper::audit::csv
