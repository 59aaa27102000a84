#include "server/audit/table.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/audit/csv/record.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kCellBytes = 200;
constexpr size_t kNamesListed = 12;
constexpr size_t kLongestTypo = 64;

std::string Folded(std::string_view name) { return absl::AsciiStrToLower(csv::Trimmed(name)); }

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

absl::Status NoColumn(const std::vector<Field>& fields, std::string_view name) {
  std::vector<std::string> names;
  std::string nearest;
  size_t least = name.size() > kLongestTypo ? 0 : std::min<size_t>(name.size() / 3, 2) + 1;
  for (const Field& field : fields) {
    const std::string known = NameOf(field);
    if (names.size() < kNamesListed) names.push_back(Quoted(known));
    if (least == 0 || known.size() > kLongestTypo) continue;
    if (const size_t distance = EditDistance(Folded(name), Folded(known)); distance < least) {
      least = distance;
      nearest = known;
    }
  }
  if (fields.size() > names.size()) names.emplace_back("...");
  return Error(
      v1::INVALID_SQL,
      absl::StrCat("no column ", Quoted(name),
                   nearest.empty() ? absl::StrCat("; there are ", absl::StrJoin(names, ", "))
                                   : absl::StrCat("; did you mean ", Quoted(nearest), "?")));
}

}  // namespace

absl::StatusOr<bool> Table::Holds(size_t column, v1::ColumnType type) {
  return Fits(fields()[column].type, type);
}

absl::StatusOr<std::vector<Sample>> Table::Fetch(std::span<const int64_t> /*positions*/,
                                                 std::span<const size_t> /*columns*/) {
  return Error(v1::INTERNAL, "these rows have no positions");
}

std::string NameOf(const Field& field) { return absl::StrJoin(field.path, "."); }

absl::StatusOr<size_t> FindColumn(const std::vector<Field>& fields, std::string_view name) {
  std::vector<size_t> exact;
  std::vector<size_t> loose;
  const std::string folded = Folded(name);
  // DuckDB renames the second of two columns that differ only in case.
  const std::string renamed = absl::StrCat(name, "_1");
  bool shadowed = false;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string known = NameOf(fields[i]);
    if (known == name) exact.push_back(i);
    if (Folded(known) == folded) loose.push_back(i);
    shadowed |= known == renamed;
  }
  if (loose.empty()) return NoColumn(fields, name);
  if (exact.size() == 1) return exact[0];
  if (loose.size() == 1 && !shadowed) return loose[0];
  return Error(v1::INVALID_DATA, absl::StrCat("more than one column is named ", Quoted(name)));
}

bool Fits(v1::ColumnType actual, v1::ColumnType wanted) {
  return actual == wanted || actual == v1::COLUMN_TYPE_UNSPECIFIED ||
         wanted == v1::COLUMN_TYPE_UNSPECIFIED ||
         (actual == v1::COLUMN_TYPE_INTEGER && wanted == v1::COLUMN_TYPE_NUMBER);
}

Want WantOf(v1::ColumnType type) {
  switch (type) {
    case v1::COLUMN_TYPE_TEXT:
      return Want::kText;
    case v1::COLUMN_TYPE_INTEGER:
    case v1::COLUMN_TYPE_NUMBER:
      return Want::kNumber;
    case v1::COLUMN_TYPE_BOOLEAN:
      return Want::kBoolean;
    case v1::COLUMN_TYPE_DATE:
    case v1::COLUMN_TYPE_TIMESTAMP:
      return Want::kTime;
    default:
      return Want::kAny;
  }
}

bool Serves(v1::ColumnType type, Want want) {
  return want < Want::kText || type == v1::COLUMN_TYPE_UNSPECIFIED || WantOf(type) == want;
}

std::string TypeName(v1::ColumnType type) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::ColumnType_Name(type), "COLUMN_TYPE_"));
}

absl::StatusOr<int64_t> AsCount(const std::optional<std::string>& text) {
  if (int64_t count = 0; text && absl::SimpleAtoi(*text, &count)) return count;
  return Error(v1::INVALID_DATA, "the engine's answer is not a count");
}

absl::StatusOr<std::optional<double>> AsDouble(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  if (double number = 0; absl::SimpleAtod(*text, &number)) return number;
  return Error(v1::INVALID_DATA, "the engine's answer is not a number");
}

void AddCell(Sample& sample, std::string_view column, const std::optional<std::string>& value) {
  Sample::Cell& cell = *sample.add_cells();
  cell.set_column(AsUtf8(Shortened(column, kCellBytes)));
  if (value) cell.set_value(AsUtf8(Shortened(*value, kCellBytes)));
}

}  // namespace tollkeeper::audit
