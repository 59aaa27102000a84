#include "server/audit/engines/guard.h"

#include <algorithm>
#include <array>
#include <string>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/audit/duckdb/database.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

constexpr auto kQueryStarts =
    std::to_array<std::string_view>({"select", "with", "values", "table", "from"});

absl::Status Refusal(std::string_view why) { return Error(v1::INVALID_SQL, why); }

absl::Status NotOneSelect() { return Refusal("the SQL is not one SELECT statement"); }

bool InWord(char c) { return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c); }

class Scanner {
 public:
  Scanner(std::string_view sql, Lexing lexing)
      : rest_(sql), lexing_(lexing), may_escape_(lexing == Lexing::kOther) {}

  absl::StatusOr<Usage> Run() {
    if (rest_.contains('\0')) return Refusal("SQL cannot hold a NUL character");
    while (!rest_.empty()) ABSL_RETURN_IF_ERROR(Next());
    if (!started_) return NotOneSelect();
    if (depth_ > 0) return Refusal("the SQL leaves a parenthesis open");
    return usage_;
  }

 private:
  std::string_view Take(size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  absl::Status Next() {
    const char c = rest_[0];
    if (absl::ascii_isspace(c)) {
      Take(1);
      return absl::OkStatus();
    }
    if (rest_.starts_with("--")) return LineComment();
    if (rest_.starts_with("/*")) return BlockComment();
    if (InWord(c)) return Word();
    if (!started_ && c != '(') return NotOneSelect();
    // Such a function can hand any statement to the database behind a catalog.
    if (std::exchange(after_table_, false) && c == '(') {
      return Refusal("a check cannot call a table function with TABLE(...)");
    }
    if (c == '\'' || c == '"' || (c == '`' && lexing_ == Lexing::kOther)) return Quote();
    return Symbol();
  }

  absl::Status LineComment() {
    const std::string_view comment = Take(rest_.find_first_of("\r\n"));
    if (comment.ends_with('\\') || (rest_.starts_with('\r') && !rest_.starts_with("\r\n"))) {
      return Refusal("a comment cannot end in a backslash or a bare carriage return");
    }
    return absl::OkStatus();
  }

  absl::Status BlockComment() {
    const size_t end = rest_.find("*/", 2);
    if (end == rest_.npos) return Refusal("the SQL leaves a comment open");
    const std::string_view comment = Take(end + 2).substr(2);
    if (comment.contains("/*") || comment.starts_with('+') || comment.starts_with('!')) {
      return Refusal("the SQL cannot have nested comments or hints");
    }
    return absl::OkStatus();
  }

  absl::Status Word() {
    const std::string_view word = Take(std::ranges::find_if_not(rest_, InWord) - rest_.begin());
    const std::string lower = absl::AsciiStrToLower(word);
    if (!std::exchange(started_, true) && !std::ranges::contains(kQueryStarts, lower)) {
      return NotOneSelect();
    }
    after_table_ = lower == "table";
    // It stays on, since such a string may go on in the next line.
    may_escape_ |= lexing_ == Lexing::kPostgres && lower.ends_with('e') && rest_.starts_with('\'');
    return rest_.starts_with('(') ? absl::OkStatus() : Name(word);
  }

  absl::Status Name(std::string_view name) {
    if (absl::StartsWithIgnoreCase(name, kPrivatePrefix)) {
      return Refusal(absl::StrCat("names that start with ", kPrivatePrefix, " are reserved"));
    }
    usage_.Add(std::string(name), Want::kAny);
    return absl::OkStatus();
  }

  // A doubled quote reads as two quoted texts, which cover the same characters as one.
  absl::Status Quote() {
    const char quote = rest_[0];
    if (lexing_ == Lexing::kOther && rest_.starts_with(std::string(3, quote))) {
      return Refusal("the SQL cannot have triple quotes");
    }
    const size_t end = rest_.find(quote, 1);
    if (end == rest_.npos) return Refusal("the SQL leaves a quote open");
    const std::string_view text = Take(end + 1).substr(1, end - 1);
    const size_t backslashes = text.size() - (text.find_last_not_of('\\') + 1);
    if (may_escape_ && backslashes % 2 == 1) {
      return Refusal("the SQL cannot have a backslash before a quote");
    }
    return quote == '\'' ? absl::OkStatus() : Name(text);
  }

  absl::Status Symbol() {
    const bool comment = rest_.starts_with('#') || rest_.starts_with("//");
    const std::string_view symbol = Take(1);
    if (symbol == ";") return NotOneSelect();
    if (symbol == "$" || symbol == "`" || symbol == "\\" ||
        (comment && lexing_ == Lexing::kOther)) {
      return Refusal(absl::StrCat("the SQL cannot have ", Quoted(symbol), " there"));
    }
    if (symbol == "(") ++depth_;
    if (symbol == ")" && --depth_ < 0) {
      return Refusal("the SQL closes a parenthesis that it did not open");
    }
    return absl::OkStatus();
  }

  std::string_view rest_;
  const Lexing lexing_;
  bool may_escape_;
  bool started_ = false;
  bool after_table_ = false;
  int depth_ = 0;
  Usage usage_;
};

}  // namespace

absl::StatusOr<Usage> Guard(std::string_view sql, Lexing lexing) {
  return Scanner(sql, lexing).Run();
}

}  // namespace tollkeeper::audit
