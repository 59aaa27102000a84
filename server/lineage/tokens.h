// A lexed script, with the questions that parsers ask of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "server/lineage/keywords.h"
#include "server/lineage/lineage.h"

namespace tollkeeper::lineage {

enum class Kind : uint8_t {
  kEnd,  // A semicolon, or the end of the script.
  kWord,
  kQuoted,  // "name" or `name`
  kString,
  kNumber,   // Starts with a digit, as 5min_bars does. A decimal point is a kDot.
  kPath,     // @stage/file or s3://bucket/key
  kCommand,  // A line for psql.
  kOpen,     // ( [ {
  kClose,
  kComma,
  kDot,
  kSymbol,  // Any other single character.
};

// Eight bytes, since a script can have as many tokens as bytes.
struct Token {
  uint64_t offset : 26;
  // For kOpen, the index of its kClose. For the others, the length.
  uint64_t extent : 26;
  Kind kind : 4;
  // kNone where the word can only be a name, as in `t.from`.
  Keyword keyword : 8;
};
static_assert(kMaxSqlBytes < 1 << 26);

// Brackets are balanced. Any index may be asked about: those out of range are kEnd.
class Tokens {
 public:
  // The last of `tokens` is kEnd.
  Tokens(std::string_view sql, std::vector<Token> tokens)
      : sql_(sql), tokens_(std::move(tokens)), last_(tokens_.size() - 1) {}

  bool Exhausted(size_t i) const { return i >= last_; }
  Kind kind(size_t i) const { return at(i).kind; }
  Keyword keyword(size_t i) const { return at(i).keyword; }
  size_t offset(size_t i) const { return at(i).offset; }
  std::string_view text(size_t i) const {
    return {sql_.data() + offset(i), kind(i) == Kind::kOpen ? size_t{1} : at(i).extent};
  }
  // The script from token `first` through token `last`.
  std::string_view text(size_t first, size_t last) const {
    return sql_.substr(offset(first), offset(last) + text(last).size() - offset(first));
  }

  bool Is(size_t i, Kind wanted) const { return kind(i) == wanted; }
  bool Is(size_t i, Keyword wanted) const { return keyword(i) == wanted; }
  // A symbol or an opening bracket.
  bool Is(size_t i, char wanted) const {
    return (Is(i, Kind::kSymbol) || Is(i, Kind::kOpen)) && sql_[offset(i)] == wanted;
  }
  // A word, in any case.
  bool Is(size_t i, std::string_view wanted) const {
    return Is(i, Kind::kWord) && at(i).extent == wanted.size() &&
           absl::EqualsIgnoreCase(text(i), wanted);
  }
  template <typename... Wanted>
  bool IsAny(size_t i, const Wanted&... wanted) const {
    return (Is(i, wanted) || ...);
  }
  bool IsAmong(size_t i, std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return Is(i, word); });
  }

  // Whether the token can be a name without a qualifier.
  bool IsName(size_t i) const {
    return Is(i, Kind::kQuoted) || (Is(i, Kind::kWord) && !IsReserved(keyword(i)));
  }
  // Whether the token ends a statement or the inside of a bracket.
  bool IsStop(size_t i) const { return IsAny(i, Kind::kEnd, Kind::kClose); }
  // Whether nothing separates the token from the one before.
  bool Touches(size_t i) const { return offset(i - 1) + text(i - 1).size() == offset(i); }

  // The index after the token, or after all that it opens.
  size_t Next(size_t i) const { return (Is(i, Kind::kOpen) ? size_t{at(i).extent} : i) + 1; }
  // The index after `words` if they all come at `i`, and otherwise `i`.
  template <typename... Words>
  size_t Skip(size_t i, const Words&... words) const {
    size_t next = i;
    return (Is(next++, words) && ...) ? next : i;
  }
  // The first of `wanted` from `i` on, outside brackets, or else the stop.
  template <typename... Wanted>
  size_t Find(size_t i, const Wanted&... wanted) const {
    while (!IsStop(i) && !IsAny(i, wanted...)) i = Next(i);
    return i;
  }
  size_t FindStop(size_t i) const { return Find(i, Kind::kEnd); }

 private:
  const Token& at(size_t i) const { return tokens_[i < last_ ? i : last_]; }

  std::string_view sql_;
  std::vector<Token> tokens_;
  size_t last_;
};

}  // namespace tollkeeper::lineage
