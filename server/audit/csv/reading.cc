#include "server/audit/csv/reading.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "absl/strings/match.h"

namespace tollkeeper::audit::csv {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(Text) == 16);

constexpr std::string_view kDefaultWords[] = {"NA", "N/A", "NULL", "NaN", "\\N", "#N/A"};

constexpr auto kPowers = [] {
  std::array<int64_t, kNarrowDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// A field may be NULL, or differ from its value, only if its first two bytes share a bit here.
constexpr auto kSuspects = [] {
  std::array<std::array<uint8_t, 256>, 2> bits{};
  bits[1].fill(1);
  for (const uint8_t c : std::string_view(" \t\n\v\f\r\"\xC2\\#")) bits[0][c] = 1;
  for (const uint8_t c : std::string_view("nN")) bits[0][c] = 2;
  for (const uint8_t c : std::string_view("aAuU/")) bits[1][c] = 3;
  return bits;
}();

// Whether a field of a block is certainly its own value, and not NULL by any default rule.
inline bool IsOrdinary(std::string_view raw) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(raw.data());
  return !raw.empty() && (kSuspects[0][bytes[0]] & kSuspects[1][bytes[1]]) == 0;
}

inline uint64_t Load(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// The low `bytes` of a word, from 0 to 8.
inline uint64_t LowBytes(size_t bytes) { return ~(~uint64_t{0} << 4 * bytes << 4 * bytes); }

inline void Store(std::string_view value, Text& text) {
  const size_t size = value.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): Load() reads a fixed size.
  const uint64_t head = Load(value.data()) & LowBytes(std::min<size_t>(size, 4));
  const uint64_t tail = Load(value.data() + 4) & LowBytes(std::clamp<size_t>(size, 4, 12) - 4);
  const uint64_t words[] = {size | head << 32, size <= Text::kInlineBytes
                                                   ? tail
                                                   : reinterpret_cast<uint64_t>(value.data())};
  std::memcpy(&text, words, sizeof text);
}

constexpr uint64_t kOnes = 0x0101010101010101;

// Reads up to eight bytes of digits with at most one decimal mark, all at once.
inline bool ParseShort(std::string_view text, const Reading& reading, int64_t& out) {
  const bool negative = *text.data() == '-';
  const char* const first = text.data() + (negative ? 1 : 0);
  size_t size = text.data() + text.size() - first;
  if (size - 1 >= 8) return false;
  if (first[0] == '0' && size > 1 && first[1] != reading.mark) return false;
  // Digits become their values, and the bytes before the text zeros.
  uint64_t word = (Load(first + size - 8) ^ '0' * kOnes) & ~LowBytes(8 - size);
  const uint64_t others = (word | (word + 0x76 * kOnes)) & 0x80 * kOnes;
  int scale = 0;
  if (others != 0) {
    const size_t at = std::countr_zero(others) / 8;
    scale = 7 - at;
    if (!std::has_single_bit(others) || reading.mark == '\0' || scale == 0 ||
        scale > reading.scale || first[size - 8 + at] != reading.mark) {
      return false;
    }
    word = (word & ~LowBytes(at + 1)) | (word & LowBytes(at)) << 8;
    --size;
  }
  if (static_cast<int>(size) - scale + reading.scale > kNarrowDigits) return false;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  word = (word * 10'000 + (word >> 32)) & 0xFFFFFFFF;
  const int64_t value = static_cast<int64_t>(word) * kPowers[reading.scale - scale];
  out = negative ? -value : value;
  return true;
}

std::optional<Number> ParseAs(std::string_view text, const Reading& reading) {
  const auto number = ParseNumber(text, reading.mark == '\0' ? '.' : reading.mark);
  if (!number || (number->fractional && reading.mark == '\0') ||
      (number->grouped && !reading.grouped) || (number->leading_zero && !reading.lenient)) {
    return {};
  }
  return number;
}

// Runs over a column. `quick` may take a raw field; `careful` gets the values that are not NULL, as
// written and trimmed.
class Loop {
 public:
  Loop(Block& block, size_t column, size_t first, size_t count, const Reading& reading,
       const Conventions& conventions, Output& output)
      : block_(block),
        column_(column),
        first_(first),
        count_(count),
        reading_(reading),
        conventions_(conventions),
        output_(output) {}

  template <typename T, typename Quick, typename Careful>
  bool Run(Quick quick, Careful careful) {
    T* const values = static_cast<T*>(output_.values);
    Block::RawColumn fields = block_.Raw(column_);
    fields.separators += first_ * fields.stride;
    const size_t count = count_;
    const bool plain = block_.IsPlain(column_);
    // A declared word for NULL could look like anything.
    const bool hurry = conventions_.null_words.empty();
    for (size_t row = 0; row < count; ++row) {
      std::string_view raw = fields[row];
      if (!plain && raw.ends_with('\r')) raw.remove_suffix(1);
      if (hurry && quick(raw, values[row])) [[likely]] {
        continue;
      }
      const std::string_view value = plain ? raw : block_.Value(raw);
      if (hurry && !plain && quick(value, values[row])) continue;
      const std::string_view trimmed = Trimmed(value);
      bool null = conventions_.IsNull(trimmed);
      if (!null && conventions_.IsDefaultWord(trimmed)) {
        if (reading_.words == Reading::Words::kMisfit) return false;
        null = reading_.words == Reading::Words::kNull;
        output_.has_words = true;
      }
      if (null) {
        values[row] = {};
        output_.valid[row / 64] &= ~(uint64_t{1} << row % 64);
        output_.has_nulls = true;
      } else if (!careful(value, trimmed, values[row])) {
        return false;
      }
    }
    return true;
  }

  // For types whose parser needs only the trimmed text.
  template <typename T, typename Parse>
  bool Run(Parse parse) {
    return Run<T>([](std::string_view, T&) { return false; }, Careful<T>(parse));
  }

  template <typename T, typename Parse>
  static auto Careful(Parse parse) {
    return [parse](std::string_view, std::string_view trimmed, T& out) {
      const auto value = parse(trimmed);
      if (value) out = static_cast<T>(*value);
      return value.has_value();
    };
  }

 private:
  Block& block_;
  size_t column_;
  size_t first_;
  size_t count_;
  const Reading& reading_;
  const Conventions& conventions_;
  Output& output_;
};

}  // namespace

bool Conventions::IsNull(std::string_view text) const {
  return text.empty() || std::ranges::contains(null_words, text);
}

bool Conventions::IsDefaultWord(std::string_view text) const {
  return text.size() >= 2 && text.size() <= 4 && null_words.empty() && !IsOrdinary(text) &&
         std::ranges::any_of(kDefaultWords, [&](std::string_view word) {
           return absl::EqualsIgnoreCase(text, word);
         });
}

bool Convert(Block& block, size_t column, size_t first, size_t count, const Reading& reading,
             const Conventions& conventions, Output& output) {
  Loop loop(block, column, first, count, reading, conventions, output);
  const auto scaled = [&](int width) {
    return [&, width](std::string_view text) -> std::optional<__int128> {
      const auto number = ParseAs(text, reading);
      // Only a column that is declared as integers may drop the zeros of "5.0".
      if (!number || (number->scale > reading.scale && reading.scale > 0)) return {};
      return number->Scaled(reading.scale, width);
    };
  };
  const auto moment = [&](bool with_time, int64_t unit) {
    return [&, with_time, unit](std::string_view text) -> std::optional<int64_t> {
      const auto time = conventions.ParseTime(text, reading.order);
      if (!time || (time->has_time && !with_time) || (time->truncated && !reading.truncated)) {
        return {};
      }
      return time->micros / unit;
    };
  };
  switch (reading.kind) {
    using enum Reading::Kind;
    case kPresence:
      std::memset(output.values, 1, count);
      return loop.Run<bool>([](std::string_view raw, bool&) { return IsOrdinary(raw); },
                            [](std::string_view, std::string_view, bool&) { return true; });
    case kText:
      return loop.Run<Text>(
          [](std::string_view raw, Text& out) {
            Store(raw, out);
            return IsOrdinary(raw);
          },
          [](std::string_view value, std::string_view, Text& out) {
            Store(value, out);
            return true;
          });
    case kInteger:
    case kDecimal:
      return loop.Run<int64_t>(
          [reading](std::string_view raw, int64_t& out) { return ParseShort(raw, reading, out); },
          Loop::Careful<int64_t>(scaled(kNarrowDigits)));
    case kWide:
      // DuckDB aligns these to 8 bytes only.
      using Halves = std::array<uint64_t, 2>;
      return loop.Run<Halves>([parse = scaled(kWideDigits)](std::string_view text) {
        return parse(text).transform([](__int128 value) { return std::bit_cast<Halves>(value); });
      });
    case kDouble:
      return loop.Run<double>([&](std::string_view text) {
        return ParseAs(text, reading).transform([&](const Number&) {
          return NearestDouble(text, reading.mark == '\0' ? '.' : reading.mark);
        });
      });
    case kBoolean:
      return loop.Run<bool>(
          [&](std::string_view text) { return ParseBoolean(text, reading.lenient); });
    case kDate:
      return loop.Run<int32_t>(moment(false, kMicrosPerDay));
    case kTimestamp:
      return loop.Run<int64_t>(moment(true, 1));
  }
  std::unreachable();
}

}  // namespace tollkeeper::audit::csv
