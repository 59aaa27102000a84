// Numbers, dates and booleans as people write them. No function here trims its text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tollkeeper::audit {

// The most digits that a decimal holds in 64 bits, and in 128.
inline constexpr int kNarrowDigits = 18;
inline constexpr int kWideDigits = 38;

// digits * 10^-scale
struct Number {
  __int128 digits = 0;
  // As written, so 2 for "1.50". Never negative.
  int scale = 0;
  // The digits before the decimal mark, without leading zeros.
  int whole_digits = 0;
  // False if `digits` could not hold it.
  bool exact = true;
  // It has a decimal mark or an exponent.
  bool fractional = false;
  // It has thousands marks.
  bool grouped = false;
  // As in "042".
  bool leading_zero = false;

  // Its digits at another scale, if that loses nothing and they are at most `width`.
  std::optional<__int128> Scaled(int to_scale, int width) const;
};

// `mark` is the decimal mark, '.' or ','. The other of them, a space or an apostrophe may group
// thousands.
std::optional<Number> ParseNumber(std::string_view text, char mark);

// The double nearest to a text that ParseNumber() accepts.
double NearestDouble(std::string_view text, char mark);

// An exact number without exponent or grouping, as in "-0.015".
std::string PlainDecimal(const Number& number);

// How to read a date such as 01/02/2026. Those that start with the year or name the month need
// none.
enum class DateOrder { kNone, kDayFirst, kMonthFirst };

struct Moment {
  // Since 1970 began, in UTC.
  int64_t micros = 0;
  bool has_time = false;
  // It was read by the order given.
  bool ordered = false;
  // It had digits below the microsecond, which are dropped.
  bool truncated = false;
};

inline constexpr int64_t kMicrosPerDay = int64_t{86'400} * 1'000'000;

std::optional<Moment> ParseMoment(std::string_view text, DateOrder order = DateOrder::kNone);

// By a strptime pattern.
std::optional<Moment> ParseMoment(std::string_view text, const std::string& format);

// "true" or "false" in any case, and if `lenient` also t, f, yes, no, y, n, 1 and 0.
std::optional<bool> ParseBoolean(std::string_view text, bool lenient);

}  // namespace tollkeeper::audit
