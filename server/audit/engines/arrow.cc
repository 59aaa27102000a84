#include "server/audit/engines/arrow.h"

#include <arrow-adbc/adbc.h>

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "server/audit/engines/remote.h"

namespace tollkeeper::audit {
namespace {

constexpr const char* kUnshown = "...";

template <typename T>
T At(const ArrowArray& array, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(array.buffers[1]) + index * sizeof(T), sizeof(T));
  return value;
}

bool Bit(const void* bits, int64_t index) {
  return ((static_cast<const uint8_t*>(bits)[index / 8] >> (index % 8)) & 1) != 0;
}

struct Decimal {
  int scale = 0;
  int bits = 128;
};

// The format is d:PRECISION,SCALE[,BITS].
std::optional<Decimal> DecimalOf(std::string_view format) {
  const std::vector<std::string_view> parts = absl::StrSplit(format, ',');
  Decimal decimal;
  if (!format.starts_with("d:") || parts.size() < 2 ||
      !absl::SimpleAtoi(parts[1], &decimal.scale) ||
      (parts.size() > 2 && !absl::SimpleAtoi(parts[2], &decimal.bits))) {
    return {};
  }
  return decimal;
}

std::string_view TypeOf(std::string_view format) {
  if (format.size() == 1 && std::string_view("cCsSiIlL").contains(format)) return "bigint";
  if (format == "f" || format == "g") return "double";
  if (format == "u" || format == "U" || format == "vu") return "varchar";
  if (format == "b") return "boolean";
  if (format == "n") return "null";
  if (format.starts_with("td")) return "date";
  if (format.starts_with("ts")) return "timestamp";
  if (const auto decimal = DecimalOf(format)) return decimal->scale == 0 ? "bigint" : "decimal";
  return "";
}

void AddChildren(const ArrowSchema& parent, const std::vector<std::string>& path,
                 std::vector<Field>& fields) {
  for (const ArrowSchema* child : std::span(parent.children, parent.n_children)) {
    std::vector<std::string> whole = path;
    whole.emplace_back(child->name == nullptr ? "" : child->name);
    const std::string_view format = (child->dictionary ? child->dictionary : child)->format;
    fields.push_back(FieldOf(whole, TypeOf(format)));
    if (std::string_view(child->format) == "+s") AddChildren(*child, whole, fields);
  }
}

std::optional<absl::int128> IntegerAt(std::string_view format, const ArrowArray& array, int64_t i) {
  if (format == "c") return At<int8_t>(array, i);
  if (format == "C") return At<uint8_t>(array, i);
  if (format == "s") return At<int16_t>(array, i);
  if (format == "S") return At<uint16_t>(array, i);
  if (format == "i") return At<int32_t>(array, i);
  if (format == "I") return At<uint32_t>(array, i);
  if (format == "l") return At<int64_t>(array, i);
  if (format == "L") return At<uint64_t>(array, i);
  return {};
}

std::string DecimalAt(Decimal decimal, const ArrowArray& array, int64_t i) {
  absl::int128 digits;
  if (decimal.bits <= 64) {
    digits = decimal.bits == 32 ? At<int32_t>(array, i) : At<int64_t>(array, i);
  } else {
    const int words = decimal.bits / 64;
    digits = absl::MakeInt128(At<int64_t>(array, i * words + 1), At<uint64_t>(array, i * words));
    for (int word = 2; word < words; ++word) {
      if (At<int64_t>(array, i * words + word) != (digits < 0 ? -1 : 0)) return kUnshown;
    }
  }
  std::string text = absl::StrFormat("%d", digits);
  if (decimal.scale <= 0) return text.append(-decimal.scale, '0');
  const size_t sign = digits < 0 ? 1 : 0;
  while (std::cmp_less_equal(text.size() - sign, decimal.scale)) text.insert(sign, "0");
  return text.insert(text.size() - decimal.scale, ".");
}

std::string TimeAt(std::string_view format, const ArrowArray& array, int64_t i) {
  const char unit = format[2];
  const absl::Duration tick = unit == 'D'   ? absl::Hours(24)
                              : unit == 's' ? absl::Seconds(1)
                              : unit == 'm' ? absl::Milliseconds(1)
                              : unit == 'u' ? absl::Microseconds(1)
                                            : absl::Nanoseconds(1);
  const int64_t ticks = unit == 'D' ? At<int32_t>(array, i) : At<int64_t>(array, i);
  return absl::FormatTime(format[1] == 'd' ? "%E4Y-%m-%d" : "%E4Y-%m-%d %H:%M:%E*S",
                          absl::UnixEpoch() + tick * ticks, absl::UTCTimeZone());
}

template <typename Offset>
std::string StringAt(const ArrowArray& array, int64_t i) {
  const char* bytes = static_cast<const char*>(array.buffers[2]);
  return {bytes + At<Offset>(array, i), bytes + At<Offset>(array, i + 1)};
}

// A view is four words: the length, and then up to 12 bytes, or a prefix, a buffer and an offset.
std::string ViewAt(const ArrowArray& array, int64_t i) {
  const size_t length = At<int32_t>(array, 4 * i);
  if (length <= 12) return {static_cast<const char*>(array.buffers[1]) + 16 * i + 4, length};
  const void* buffer = array.buffers[2 + At<int32_t>(array, 4 * i + 2)];
  return {static_cast<const char*>(buffer) + At<int32_t>(array, 4 * i + 3), length};
}

std::optional<std::string> TextAt(const ArrowSchema& schema, const ArrowArray& array, int64_t row) {
  const std::string_view format = schema.format;
  const int64_t i = array.offset + row;
  if (format == "n") return {};
  // Unions and runs have no bitmap of NULLs.
  if (format.starts_with("+u") || format == "+r") return kUnshown;
  if (array.null_count != 0 && array.buffers[0] != nullptr && !Bit(array.buffers[0], i)) return {};
  if (const auto integer = IntegerAt(format, array, i)) {
    if (schema.dictionary == nullptr) return absl::StrFormat("%d", *integer);
    return TextAt(*schema.dictionary, *array.dictionary, static_cast<int64_t>(*integer));
  }
  if (format == "b") return Bit(array.buffers[1], i) ? "true" : "false";
  if (format == "f") return absl::StrFormat("%.9g", At<float>(array, i));
  if (format == "g") return absl::StrFormat("%.17g", At<double>(array, i));
  if (format == "u") return StringAt<int32_t>(array, i);
  if (format == "U") return StringAt<int64_t>(array, i);
  if (format == "vu") return ViewAt(array, i);
  if (format.starts_with("td") || format.starts_with("ts")) return TimeAt(format, array, i);
  if (const auto decimal = DecimalOf(format)) return DecimalAt(*decimal, array, i);
  return kUnshown;
}

}  // namespace

std::vector<Field> FieldsOf(const ArrowSchema& schema) {
  std::vector<Field> fields;
  AddChildren(schema, {}, fields);
  return fields;
}

void AppendRows(const ArrowSchema& schema, const ArrowArray& batch, std::vector<TextRow>& rows) {
  for (int64_t row = 0; row < batch.length; ++row) {
    TextRow& values = rows.emplace_back();
    for (int64_t column = 0; column < batch.n_children; ++column) {
      values.push_back(
          TextAt(*schema.children[column], *batch.children[column], batch.offset + row));
    }
  }
}

}  // namespace tollkeeper::audit
