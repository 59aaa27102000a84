#include "server/lineage/lexer.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/lineage/jinja.h"

namespace tollkeeper::lineage {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

enum class Byte : uint8_t { kOther, kSpace, kLetter, kDigit, kWide };

constexpr auto kBytes = [] {
  std::array<Byte, 256> bytes{};
  for (const char c : std::string_view(" \t\n\r\f\v")) bytes[c] = Byte::kSpace;
  for (int c = 'a'; c <= 'z'; ++c) bytes[c] = bytes[c - 'a' + 'A'] = Byte::kLetter;
  bytes['_'] = bytes['$'] = Byte::kLetter;
  for (int c = '0'; c <= '9'; ++c) bytes[c] = Byte::kDigit;
  for (int c = 0x80; c <= 0xFF; ++c) bytes[c] = Byte::kWide;
  return bytes;
}();

Byte Classify(char c) { return kBytes[static_cast<unsigned char>(c)]; }

// The length of the Unicode space that `text` starts with, or 0. Pasted SQL often has them.
size_t WideSpaceLength(std::string_view text) {
  if (text.starts_with("\u00A0")) return 2;
  const std::string_view c = text.substr(0, 3);
  const bool space = (c.size() == 3 && c >= "\u2000" && c <= "\u200B") || c == "\u2028" ||
                     c == "\u2029" || c == "\u202F" || c == "\u3000" || c == kByteOrderMark;
  return space ? 3 : 0;
}

// Each method that lexes takes the offset where its piece starts and returns the one after it.
class Lexer {
 public:
  Lexer(std::string_view sql, const Dialect& dialect, Diagnostics& diagnostics)
      : sql_(sql), dialect_(dialect), diagnostics_(diagnostics) {}

  Tokens Run() && {
    tokens_.reserve(sql_.size() / 2 + 1);
    size_t at = 0;
    while (at < sql_.size()) {
      if (at >= command_end_) {
        command_end_ = kNowhere;
        at = Add(Kind::kEnd, at, at);
      }
      const Byte byte = Classify(sql_[at]);
      if (byte == Byte::kSpace) {
        do ++at;
        while (at < sql_.size() && sql_[at] == ' ');
      } else if (byte == Byte::kOther) {
        at = Punctuation(at);
      } else {
        at = Word(at);
      }
    }
    if (!open_.empty()) {
      const size_t bracket = tokens_[open_.back()].offset;
      Refuse(bracket, absl::StrCat(Excerpt(sql_.substr(bracket, 1)), " is never closed"));
    }
    Add(Kind::kEnd, sql_.size(), sql_.size());
    return {sql_, std::move(tokens_)};
  }

 private:
  char Peek(size_t at) const { return at < sql_.size() ? sql_[at] : '\0'; }
  bool Has(size_t at, std::string_view text) const { return sql_.substr(at).starts_with(text); }

  size_t Add(Kind kind, size_t begin, size_t end, Keyword keyword = Keyword::kNone) {
    tokens_.push_back(Token{begin, end - begin, kind, keyword});
    return end;
  }

  size_t Refuse(size_t at, std::string_view message) {
    diagnostics_.Refuse(at, message);
    return sql_.size();
  }

  size_t RefuseJinja(size_t at) {
    return Refuse(at,
                  "this is a Jinja template, whose tables are unknown until it is rendered; render "
                  "it first, or give the sources explicitly");
  }

  size_t LineEnd(size_t at) const {
    while (at < sql_.size() && sql_[at] != '\n' && sql_[at] != '\r') ++at;
    return at;
  }

  size_t WordEnd(size_t at) const {
    for (; at < sql_.size(); ++at) {
      const Byte byte = Classify(sql_[at]);
      if (byte == Byte::kLetter || byte == Byte::kDigit) continue;
      if (byte != Byte::kWide || WideSpaceLength(sql_.substr(at)) > 0) break;
    }
    return at;
  }

  size_t Word(size_t at) {
    if (sql_[at] == '$') {
      if (const std::string_view tag = DollarTag(at); !tag.empty()) return DollarString(at, tag);
    }
    const size_t end = WordEnd(at);
    if (end == at) return at + WideSpaceLength(sql_.substr(at));
    if (Classify(sql_[at]) == Byte::kDigit) return Add(Kind::kNumber, at, end);

    const std::string_view word(sql_.data() + at, end - at);
    const char next = Peek(end);
    if (word.size() == 1 && (next == '\'' || next == '"')) {
      const char prefix = word[0] | 0x20;
      if (prefix == 'e' && next == '\'') return Quoted(Kind::kString, end, /*escapes=*/true);
      if (prefix == 'r' && dialect_.raw_strings) return Quoted(Kind::kString, end, false);
    }
    if (next == ':' && Has(end, "://")) return Path(at);
    const Keyword keyword = FindKeyword(word);
    const bool name = keyword == Keyword::kNone || IsInPath(at, end);
    return Add(Kind::kWord, at, end, name ? Keyword::kNone : keyword);
  }

  // Whether the word at [begin, end) is a step of a.b, doc:field or :variable.
  bool IsInPath(size_t begin, size_t end) const {
    if (Peek(end) == '.' && Classify(Peek(end + 1)) != Byte::kDigit) return true;
    if (tokens_.size() < 2) return false;
    const Token& previous = tokens_.back();
    const bool touches = size_t{previous.offset} + 1 == begin;
    // The dot of "SELECT 1. FROM t" ends a number.
    if (previous.kind == Kind::kDot) return touches || tokens_.end()[-2].kind != Kind::kNumber;
    return touches && (sql_[previous.offset] == ':' || sql_[previous.offset] == '@');
  }

  size_t Punctuation(size_t at) {
    const char c = sql_[at];
    const char next = Peek(at + 1);
    switch (c) {
      case ',':
        return Add(Kind::kComma, at, at + 1);
      case '.':
        return Add(Kind::kDot, at, at + 1);
      case ';':
        return Semicolon(at);
      case '{':
        if (next == '{' || next == '%' || next == '#') return RefuseJinja(at);
        return Open(at);
      case '(':
      case '[':
        return Open(at);
      case ')':
        return Close(at, '(');
      case ']':
        return Close(at, '[');
      case '}':
        return Close(at, '{');
      case '\'':
        return Quoted(Kind::kString, at, dialect_.backslash_escapes);
      case '"':
        return Quoted(Kind::kQuoted, at, dialect_.double_quoted_strings);
      case '`':
        return Quoted(Kind::kQuoted, at, dialect_.triple_quotes);
      case '-':
        if (next == '-') return LineEnd(at);
        if (dialect_.statement_pipes && open_.empty() && Has(at, "->>")) {
          return Add(Kind::kEnd, at, at + 3);
        }
        break;
      case '/':
        if (next == '*') return BlockComment(at);
        if (next == '/' && dialect_.slash_comments) return LineEnd(at);
        break;
      case '#':
        if (dialect_.hash_comments) return LineEnd(at);
        break;
      case '@':
        if (dialect_.stages &&
            (Classify(next) > Byte::kSpace || next == '~' || next == '%' || next == '"')) {
          return Path(at);
        }
        break;
      case '\\':
        if (dialect_.psql && open_.empty()) return Command(at);
        break;
      default:
        if (c < ' ' || c == '\x7F') {
          return Refuse(at, absl::StrCat("found the control character ", Excerpt({&c, 1}),
                                         "; SQL must be text in UTF-8"));
        }
    }
    return Add(Kind::kSymbol, at, at + 1);
  }

  size_t Open(size_t at) {
    if (open_.size() == kMaxNesting) {
      return Refuse(at, absl::StrCat("brackets are nested more than ", kMaxNesting, " deep"));
    }
    open_.push_back(tokens_.size());
    return Add(Kind::kOpen, at, at + 1);
  }

  size_t Close(size_t at, char opener) {
    if (open_.empty() || sql_[tokens_[open_.back()].offset] != opener) {
      return Refuse(at, absl::StrCat(Excerpt(sql_.substr(at, 1)), " has no matching ",
                                     Excerpt({&opener, 1})));
    }
    tokens_[open_.back()].extent = tokens_.size();
    open_.pop_back();
    return Add(Kind::kClose, at, at + 1);
  }

  size_t Semicolon(size_t at) {
    // Only the actions of CREATE RULE have semicolons in brackets. Queries refuse this symbol.
    if (!open_.empty()) return Add(Kind::kSymbol, at, at + 1);
    const bool rows_follow = dialect_.psql && CopiesFromStdin();
    Add(Kind::kEnd, at, at + 1);
    statement_ = tokens_.size();
    if (!rows_follow || rows_are_unmarked_) return at + 1;
    const size_t mark = sql_.find("\n\\.", at);
    rows_are_unmarked_ = mark == kNowhere;
    return rows_are_unmarked_ ? at + 1 : mark + 3;
  }

  bool CopiesFromStdin() const {
    if (statement_ >= tokens_.size() || tokens_[statement_].keyword != Keyword::kCopy) return false;
    for (size_t i = statement_ + 1; i < tokens_.size(); ++i) {
      if (tokens_[i - 1].keyword != Keyword::kFrom) continue;
      return absl::StartsWithIgnoreCase(sql_.substr(tokens_[i].offset), "stdin");
    }
    return false;
  }

  // A psql command ends the statement before it, and itself ends with its line.
  size_t Command(size_t at) {
    if (command_end_ != kNowhere) return Add(Kind::kSymbol, at, at + 1);
    if (Peek(at + 1) == ';') return at + 1;
    if (!tokens_.empty() && tokens_.back().kind != Kind::kEnd) Add(Kind::kEnd, at, at);
    command_end_ = LineEnd(at);
    if (absl::StartsWithIgnoreCase(sql_.substr(at), "\\copy ")) return at + 1;
    Add(Kind::kCommand, at, command_end_);
    statement_ = tokens_.size() + 1;
    return CheckForJinja(at, command_end_);
  }

  size_t BlockComment(size_t at) {
    if (nesting_ != Dialect::Nesting::kNever) {
      size_t depth = 0;
      for (size_t i = at; i + 1 < sql_.size(); ++i) {
        if (sql_[i] == '/' && sql_[i + 1] == '*') {
          ++depth;
          ++i;
        } else if (sql_[i] == '*' && sql_[i + 1] == '/') {
          if (--depth == 0) return i + 2;
          ++i;
        }
      }
      if (nesting_ == Dialect::Nesting::kAlways) return Refuse(at, "this comment is never closed");
      nesting_ = Dialect::Nesting::kNever;
    }
    const size_t close = sql_.find("*/", at + 2);
    return close == kNowhere ? Refuse(at, "this comment is never closed") : close + 2;
  }

  size_t Quoted(Kind kind, size_t at, bool escapes) {
    const char quote = sql_[at];
    const bool triple =
        dialect_.triple_quotes && quote != '`' && Peek(at + 1) == quote && Peek(at + 2) == quote;
    for (size_t i = at + (triple ? 3 : 1); i < sql_.size(); ++i) {
      const bool closing = sql_[i] == quote;
      const bool doubled = closing && Peek(i + 1) == quote;
      if (triple && doubled && Peek(i + 2) == quote) return AddQuoted(Kind::kString, at, i + 3);
      if (!triple && closing && !doubled) return AddQuoted(kind, at, i + 1);
      if ((doubled && !triple) || (escapes && sql_[i] == '\\')) ++i;
    }
    return RefuseUnclosed(at);
  }

  // The $$ or $tag$ at `at`, if there is one.
  std::string_view DollarTag(size_t at) const {
    size_t end = at + 1;
    if (dialect_.dollar_tags && Classify(Peek(end)) != Byte::kDigit) {
      while (Peek(end) != '$' && Classify(Peek(end)) > Byte::kSpace) ++end;
    }
    return Peek(end) == '$' ? sql_.substr(at, end + 1 - at) : std::string_view();
  }

  size_t DollarString(size_t at, std::string_view tag) {
    const size_t close = sql_.find(tag, at + tag.size());
    if (close == kNowhere) return RefuseUnclosed(at);
    return AddQuoted(Kind::kString, at, close + tag.size());
  }

  size_t RefuseUnclosed(size_t at) {
    if (const auto tag = FindJinjaInQuotes(sql_, at, LineEnd(at))) return RefuseJinja(*tag);
    return Refuse(at, "this quote is never closed");
  }

  size_t AddQuoted(Kind kind, size_t begin, size_t end) {
    return CheckForJinja(begin, Add(kind, begin, end));
  }

  size_t CheckForJinja(size_t begin, size_t end) {
    const auto tag = FindJinjaInQuotes(sql_, begin, end);
    return tag ? RefuseJinja(*tag) : end;
  }

  // What looks like a comment or a keyword in a path is neither.
  size_t Path(size_t at) {
    size_t end = at;
    for (bool quoted = false; end < sql_.size(); ++end) {
      const char c = sql_[end];
      quoted ^= c == '"';
      if (!quoted && (Classify(c) == Byte::kSpace || std::string_view(",;()[]{}'").contains(c))) {
        return AddQuoted(Kind::kPath, at, end);
      }
    }
    if (std::ranges::count(sql_.substr(at), '"') % 2 != 0) return RefuseUnclosed(at);
    return AddQuoted(Kind::kPath, at, end);
  }

  const std::string_view sql_;
  const Dialect& dialect_;
  Diagnostics& diagnostics_;
  Dialect::Nesting nesting_ = dialect_.comment_nesting;
  std::vector<Token> tokens_;
  std::vector<size_t> open_;        // The unclosed brackets, as indices of tokens.
  size_t statement_ = 0;            // The index of the current statement's first token.
  size_t command_end_ = kNowhere;   // Where the line of the current psql command ends.
  bool rows_are_unmarked_ = false;  // No \. is left in the script, so searching again is futile.
};

}  // namespace

Tokens Lex(std::string_view sql, const Dialect& dialect, Diagnostics& diagnostics) {
  return Lexer(sql, dialect, diagnostics).Run();
}

}  // namespace tollkeeper::lineage
