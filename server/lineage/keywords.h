// The words that steer the parsers. Rarer ones are compared as text where they matter.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tollkeeper::lineage {

// clang-format off
// Never a bare table name or alias.
#define TOLLKEEPER_RESERVED_WORDS(X) \
  X(As) X(From) X(Having) X(Intersect) X(Into) X(Join) X(On) X(Select) X(Union) X(Using) X(Where) \
  X(With)
// Names in some dialect, so their neighbours decide.
#define TOLLKEEPER_SOFT_WORDS(X) \
  X(All) X(Alter) X(Apply) X(Array) X(Begin) X(By) X(Case) X(Copy) X(Create) X(Delete) \
  X(Distinct) X(Drop) X(End) X(Except) X(For) X(Identifier) X(If) X(Insert) X(Lateral) X(Like) \
  X(Limit) X(Map) X(Merge) X(Minus) X(Not) X(Only) X(Overwrite) X(Pivot) X(Qualify) \
  X(Recursive) X(Reduce) X(Returning) X(Set) X(Struct) X(Table) X(Then) X(Truncate) X(Unpivot) \
  X(Update) X(Values) X(View) X(When) X(Window)

enum class Keyword : uint8_t {
  kNone,
#define X(word) k##word,
  TOLLKEEPER_RESERVED_WORDS(X)
  TOLLKEEPER_SOFT_WORDS(X)
#undef X
};

namespace keywords_internal {

inline constexpr std::string_view kSpellings[] = {
  "",
#define X(word) #word,
  TOLLKEEPER_RESERVED_WORDS(X)
  TOLLKEEPER_SOFT_WORDS(X)
#undef X
};
// clang-format on

#undef TOLLKEEPER_RESERVED_WORDS
#undef TOLLKEEPER_SOFT_WORDS

inline constexpr size_t kSlots = 1024;

constexpr size_t Hash(std::string_view word) {
  return ((word.front() & 31) * 97 + (word.back() & 31) * 11 + word.size() * 41) % kSlots;
}

// Open addressing, and so sparse that most names meet an empty slot at once.
inline constexpr auto kTable = [] {
  std::array<uint8_t, kSlots> table{};
  for (size_t i = 1; i < std::size(kSpellings); ++i) {
    size_t slot = Hash(kSpellings[i]);
    while (table[slot] != 0) slot = (slot + 1) % kSlots;
    table[slot] = i;
  }
  return table;
}();

}  // namespace keywords_internal

constexpr bool IsReserved(Keyword keyword) {
  return keyword != Keyword::kNone && keyword <= Keyword::kWith;
}

// `word` is not empty.
constexpr Keyword FindKeyword(std::string_view word) {
  using keywords_internal::kTable;
  for (size_t slot = keywords_internal::Hash(word); kTable[slot] != 0;
       slot = (slot + 1) % kTable.size()) {
    const std::string_view spelling = keywords_internal::kSpellings[kTable[slot]];
    if (spelling.size() != word.size()) continue;
    size_t same = 0;
    while (same < word.size() && (word[same] | 0x20) == (spelling[same] | 0x20)) ++same;
    if (same == word.size()) return static_cast<Keyword>(kTable[slot]);
  }
  return Keyword::kNone;
}

}  // namespace tollkeeper::lineage
