#include "server/backends/iceberg/scan/filter.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/civil_time.h"

namespace tollkeeper::backends::iceberg {
namespace {

// Bounds of other types are not used, so their files are always read.
bool IsCounted(const Field& column) {
  return column.type == "int" || column.type == "long" || column.type == "date";
}

// The value as a manifest holds it.
std::optional<int64_t> CountOf(const Condition& condition) {
  if (condition.column.type == "date") {
    absl::CivilDay day;
    if (condition.value.size() != 10 || !absl::ParseCivilTime(condition.value, &day)) {
      return std::nullopt;
    }
    return day - absl::CivilDay(1970, 1, 1);
  }
  int64_t number = 0;
  return absl::SimpleAtoi(condition.value, &number) ? std::optional(number) : std::nullopt;
}

// Little-endian. A column promoted to long still has bounds of four bytes in its older files.
std::optional<int64_t> CountOf(const std::string* bound) {
  if (int32_t narrow = 0; bound != nullptr && bound->size() == sizeof narrow) {
    std::memcpy(&narrow, bound->data(), sizeof narrow);
    return narrow;
  }
  if (int64_t wide = 0; bound != nullptr && bound->size() == sizeof wide) {
    std::memcpy(&wide, bound->data(), sizeof wide);
    return wide;
  }
  return std::nullopt;
}

std::optional<std::string> TextOf(const std::string* bound) {
  return bound == nullptr ? std::nullopt : std::optional(*bound);
}

template <typename T>
Match Compare(const ContentFile& file, int64_t column, const T& value,
              std::optional<T> (*decode)(const std::string*)) {
  if (const Scalar* fixed = file.identities.Find(column)) {
    if (std::holds_alternative<std::monostate>(*fixed)) return Match::kNone;
    if (const T* typed = std::get_if<T>(fixed)) return *typed == value ? Match::kAll : Match::kNone;
  }
  // A delete file's metrics describe its own rows, not those that it deletes.
  if (file.content != ContentFile::kData) return Match::kUnknown;
  const std::optional<T> lower = decode(file.lower_bounds.Find(column));
  const std::optional<T> upper = decode(file.upper_bounds.Find(column));
  if ((lower && value < *lower) || (upper && *upper < value)) return Match::kNone;
  const int64_t* nulls = file.null_counts.Find(column);
  if (nulls == nullptr) return Match::kUnknown;
  if (*nulls == file.rows) return Match::kNone;
  return *nulls == 0 && lower == value && upper == value ? Match::kAll : Match::kUnknown;
}

}  // namespace

Filter FilterOf(const Context& context, const Schema& schema) {
  Filter filter;
  for (const auto& [key, value] : Sorted(context)) {
    const auto column = std::ranges::find_if(
        schema, [&](const Field& field) { return absl::EqualsIgnoreCase(field.name, key); });
    if (column != schema.end() && !column->is_nested()) filter.push_back({key, *column, value});
  }
  return filter;
}

bool IsWellFormed(const Condition& condition) {
  return !IsCounted(condition.column) || CountOf(condition).has_value();
}

Match Matches(const ContentFile& file, const Condition& condition) {
  const Field& column = condition.column;
  if (column.type == "string") return Compare(file, column.id, condition.value, &TextOf);
  const std::optional<int64_t> value = IsCounted(column) ? CountOf(condition) : std::nullopt;
  return value ? Compare<int64_t>(file, column.id, *value, &CountOf) : Match::kUnknown;
}

Match Matches(const ContentFile& file, const Filter& filter) {
  Match match = Match::kAll;
  for (const Condition& condition : filter) match = std::min(match, Matches(file, condition));
  return match;
}

}  // namespace tollkeeper::backends::iceberg
