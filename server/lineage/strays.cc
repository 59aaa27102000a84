#include "server/lineage/strays.h"

namespace tollkeeper::lineage {
namespace {

bool IsPlainWord(const Tokens& tokens, size_t i) {
  return tokens.Is(i, Kind::kWord) && tokens.Is(i, Keyword::kNone);
}

bool IsOperand(const Tokens& tokens, size_t i) {
  return IsPlainWord(tokens, i) && !tokens.Is(i + 1, Keyword::kBy) &&
         !tokens.IsAmong(
             i, {"and",       "or",      "is",     "in",       "between", "else",   "ilike",
                 "rlike",     "regexp",  "glob",   "similar",  "to",      "escape", "collate",
                 "div",       "mod",     "xor",    "interval", "at",      "time",   "zone",
                 "precision", "varying", "over",   "nulls",    "exclude", "rename", "value",
                 "row",       "rows",    "fields", "within",   "fetch",   "offset"});
}

}  // namespace

bool FollowsTable(const Tokens& tokens, size_t i) {
  return !tokens.Is(i, Keyword::kNone) || tokens.Is(i + 1, Keyword::kBy) ||
         tokens.IsAmong(i, {"left",
                            "right",
                            "full",
                            "inner",
                            "outer",
                            "cross",
                            "natural",
                            "semi",
                            "anti",
                            "asof",
                            "positional",
                            "directed",
                            "tablesample",
                            "sample",
                            "offset",
                            "fetch",
                            "start",
                            "at",
                            "before",
                            "changes",
                            "version",
                            "timestamp",
                            "system_time",
                            "system_version",
                            "match_recognize",
                            "match_condition",
                            "watermark",
                            "partition",
                            "do",
                            "loop"});
}

std::optional<size_t> FindStrayAfterTable(const Tokens& tokens, size_t i) {
  const bool announced = tokens.Is(i, Keyword::kAs);
  if (announced) ++i;
  if (!tokens.IsName(i) || !IsPlainWord(tokens, i + 1) || FollowsTable(tokens, i + 1) ||
      (!announced && FollowsTable(tokens, i))) {
    return std::nullopt;
  }
  return i;
}

std::optional<size_t> FindStrayInSelectList(const Tokens& tokens, size_t begin, size_t end) {
  for (size_t i = begin; i + 2 < end; i = tokens.Next(i)) {
    const size_t next = tokens.Next(i);
    const bool operand = tokens.Is(i, '*') ? i == begin || tokens.Is(i - 1, Kind::kDot)
                                           : tokens.Is(i, '(') || IsOperand(tokens, i);
    if (operand && IsOperand(tokens, next) && IsOperand(tokens, next + 1)) return next;
  }
  return std::nullopt;
}

}  // namespace tollkeeper::lineage
