#include "server/audit/values.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"

namespace tollkeeper::audit {
namespace {

constexpr std::string_view kMinusSign = "\u2212";

constexpr auto kPowers = [] {
  std::array<__int128, kWideDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

bool StartsWithDigit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

bool TakeMinus(std::string_view& text) {
  return !Take(text, '+') && (Take(text, '-') || absl::ConsumePrefix(&text, kMinusSign));
}

// Takes `min` to `max` digits. Returns -1 if there are fewer.
int TakeInteger(std::string_view& text, int min, int max) {
  int value = 0;
  int count = 0;
  for (; count < max && StartsWithDigit(text); ++count, text.remove_prefix(1)) {
    value = value * 10 + (text[0] - '0');
  }
  return count < min ? -1 : value;
}

// The thousands mark with which `text` starts, or empty.
std::string_view GroupMark(std::string_view text, char decimal_mark) {
  for (const std::string_view mark :
       {decimal_mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"}) {
    if (text.starts_with(mark)) return mark;
  }
  return {};
}

// Collects a number's digits.
struct Digits {
  __int128 value = 0;
  int64_t significant = 0;

  int64_t Take(std::string_view& text) {
    int64_t count = 0;
    for (; StartsWithDigit(text); ++count, text.remove_prefix(1)) {
      if (significant > 0 || text[0] != '0') ++significant;
      if (significant <= kWideDigits) value = value * 10 + (text[0] - '0');
    }
    return count;
  }
};

// 1 to 12 for an English month's name or its first three letters, else -1.
int TakeMonthName(std::string_view& text) {
  static constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                                 "may",       "june",     "july",     "august",
                                                 "september", "october",  "november", "december"};
  const size_t letters = std::ranges::find_if_not(text, absl::ascii_isalpha) - text.begin();
  for (int month = 0; month < 12 && letters >= 3; ++month) {
    if (absl::StartsWithIgnoreCase(kMonths[month], text.substr(0, letters))) {
      text.remove_prefix(letters);
      return month + 1;
    }
  }
  return -1;
}

// Days since 1970 began.
std::optional<int64_t> TakeDate(std::string_view& text, DateOrder order, bool& ordered) {
  int year = -1;
  int month = -1;
  int day = -1;
  if (!StartsWithDigit(text)) {  // Jan 15, 2026
    month = TakeMonthName(text);
    if (month < 0 || !Take(text, ' ')) return {};
    day = TakeInteger(text, 1, 2);
    Take(text, ',');
    if (Take(text, ' ')) year = TakeInteger(text, 4, 4);
  } else {
    const size_t before = text.size();
    const int first = TakeInteger(text, 1, 4);
    const size_t width = before - text.size();
    if (text.empty() || width == 3) return {};
    const char mark = text[0];
    if (mark != '-' && mark != '/' && mark != '.' && mark != ' ') return {};
    text.remove_prefix(1);
    const bool named = !StartsWithDigit(text);
    const int second = named ? TakeMonthName(text) : TakeInteger(text, 1, 2);
    if (!Take(text, mark) || (mark == ' ' && !named)) return {};
    ordered = width != 4 && !named;
    if (ordered && order == DateOrder::kNone) return {};
    year = width == 4 ? first : TakeInteger(text, 4, 4);
    day = width == 4 ? TakeInteger(text, 1, 2) : first;
    month = second;
    if (ordered && order == DateOrder::kMonthFirst) std::swap(day, month);
  }
  if (year < 1 || month < 1 || day < 1) return {};
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return {};
  return std::chrono::sys_days(date).time_since_epoch().count();
}

// Minutes east of UTC, from the whole of `text`.
std::optional<int> ParseOffset(std::string_view text) {
  if (text.empty() || text == "Z" || text == "z" || text == "UTC" || text == "GMT") return 0;
  const int sign = text[0] == '-' ? -1 : 1;
  if (!Take(text, '-') && !Take(text, '+')) return {};
  const int hours = TakeInteger(text, 2, 2);
  const int minutes = Take(text, ':') || !text.empty() ? TakeInteger(text, 2, 2) : 0;
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || !text.empty()) return {};
  return sign * (hours * 60 + minutes);
}

// Adds the time of day that is the whole of `text`.
bool AddTime(std::string_view text, Moment& moment) {
  int hour = TakeInteger(text, 1, 2);
  const int minute = Take(text, ':') ? TakeInteger(text, 2, 2) : -1;
  const bool has_seconds = Take(text, ':');
  const int second = has_seconds ? TakeInteger(text, 2, 2) : 0;
  if (has_seconds && (Take(text, '.') || Take(text, ','))) {
    if (!StartsWithDigit(text)) return false;
    for (int64_t unit = 100'000; StartsWithDigit(text); unit /= 10, text.remove_prefix(1)) {
      moment.micros += unit * (text[0] - '0');
      moment.truncated |= unit == 0 && text[0] != '0';
    }
  }
  Take(text, ' ');
  if (text.size() >= 2 && (text[1] == 'M' || text[1] == 'm') && text != "GMT") {
    const char half = absl::ascii_tolower(text[0]);
    if ((half != 'a' && half != 'p') || hour < 1 || hour > 12) return false;
    hour = hour % 12 + (half == 'p' ? 12 : 0);
    text.remove_prefix(2);
    Take(text, ' ');
  }
  const std::optional<int> offset = ParseOffset(text);
  if (!offset || hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60) {
    return false;
  }
  moment.micros += ((hour * 60 + minute - *offset) * 60 + second) * int64_t{1'000'000};
  moment.has_time = true;
  return true;
}

}  // namespace

std::optional<__int128> Number::Scaled(int to_scale, int width) const {
  if (!exact || whole_digits + to_scale > width) return {};
  if (to_scale >= scale) return digits * kPowers[to_scale - scale];
  const __int128 divisor = kPowers[scale - to_scale];
  if (digits % divisor != 0) return {};
  return digits / divisor;
}

std::optional<Number> ParseNumber(std::string_view text, char mark) {
  Number number;
  const bool negative = TakeMinus(text);
  if (!StartsWithDigit(text) && !text.starts_with(mark)) {
    if (!absl::EqualsIgnoreCase(text, "inf") && !absl::EqualsIgnoreCase(text, "infinity"))
      return {};
    return Number{.exact = false, .fractional = true};
  }
  const bool zero_first = text[0] == '0';
  Digits digits;
  const int64_t whole = digits.Take(text);
  number.leading_zero = zero_first && whole > 1;
  if (!text.empty() && text[0] != mark && whole >= 1 && whole <= 3 && !zero_first) {
    const std::string_view group = GroupMark(text, mark);
    while (!group.empty() && absl::ConsumePrefix(&text, group)) {
      if (digits.Take(text) != 3) return {};
      number.grouped = true;
    }
  }
  int64_t scale = 0;
  if (Take(text, mark)) {
    number.fractional = true;
    scale = digits.Take(text);
  }
  if (whole + scale == 0) return {};
  if (Take(text, 'e') || Take(text, 'E')) {
    number.fractional = true;
    const bool down = TakeMinus(text);
    const int exponent = TakeInteger(text, 1, 3);
    if (exponent < 0) return {};
    scale += down ? exponent : -exponent;
  }
  if (!text.empty()) return {};

  const int64_t whole_digits =
      digits.value == 0 ? 0 : std::max<int64_t>(digits.significant - scale, 0);
  number.exact = whole_digits + std::max<int64_t>(scale, 0) <= kWideDigits;
  if (!number.exact) return number;
  if (scale < 0 && digits.value != 0) digits.value *= kPowers[-scale];
  number.digits = negative ? -digits.value : digits.value;
  number.scale = std::max<int64_t>(scale, 0);
  number.whole_digits = whole_digits;
  return number;
}

double NearestDouble(std::string_view text, char mark) {
  std::string plain;
  while (!text.empty()) {
    if (absl::ConsumePrefix(&text, kMinusSign) || Take(text, '-')) {
      plain += '-';
      continue;
    }
    if (text[0] == mark || absl::ascii_isalnum(text[0])) plain += text[0] == mark ? '.' : text[0];
    text.remove_prefix(1);
  }
  double value = 0;
  fast_float::from_chars(plain.data(), plain.data() + plain.size(), value);
  return value;
}

std::string PlainDecimal(const Number& number) {
  std::string text;
  __int128 rest = number.digits < 0 ? -number.digits : number.digits;
  for (int place = 0; rest != 0 || place <= number.scale; ++place, rest /= 10) {
    if (place == number.scale && place > 0) text += '.';
    text += static_cast<char>('0' + rest % 10);
  }
  if (number.digits < 0) text += '-';
  std::ranges::reverse(text);
  return text;
}

std::optional<Moment> ParseMoment(std::string_view text, DateOrder order) {
  Moment moment;
  const std::optional<int64_t> days = TakeDate(text, order, moment.ordered);
  if (!days) return {};
  moment.micros = *days * kMicrosPerDay;
  if (text.empty()) return moment;
  if (!Take(text, 'T') && !Take(text, ' ') && !absl::ConsumePrefix(&text, ", ")) return {};
  if (!AddTime(text, moment)) return {};
  return moment;
}

std::optional<Moment> ParseMoment(std::string_view text, const std::string& format) {
  absl::Time time;
  if (!absl::ParseTime(format, text, &time, nullptr)) return {};
  // %Y takes any number of digits, and 15/01/26 is not in the year 26.
  const int64_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  if (year < 100 || year > 9999) return {};
  Moment moment{.micros = absl::ToUnixMicros(time)};
  moment.has_time = moment.micros % kMicrosPerDay != 0;
  moment.truncated = absl::FromUnixMicros(moment.micros) != time;
  return moment;
}

std::optional<bool> ParseBoolean(std::string_view text, bool lenient) {
  static constexpr std::string_view kWords[] = {"true", "false", "t", "f", "yes",
                                                "no",   "y",     "n", "1", "0"};
  for (size_t i = 0; i < (lenient ? std::size(kWords) : 2); ++i) {
    if (text.size() == kWords[i].size() && absl::EqualsIgnoreCase(text, kWords[i])) {
      return i % 2 == 0;
    }
  }
  return {};
}

}  // namespace tollkeeper::audit
