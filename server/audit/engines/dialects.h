// The dialects of engines that run outside the daemon.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/audit/dialect.h"
#include "server/audit/engines/guard.h"

namespace tollkeeper::audit {

// What sets a dialect apart. In the patterns, $0 and $1 are the arguments of Dialect's method.
struct Grammar {
  // How a table's name is spelt, so that it means what it would without quotes.
  enum class Folding { kLower, kUpper, kNone };
  // kDoubled: "a""b". kBacktick: `a``b`. kEscapedBacktick: `a\`b`.
  enum class Names { kDoubled, kBacktick, kEscapedBacktick };

  std::string_view name;
  Lexing lexing = Lexing::kStandard;
  Folding folding = Folding::kLower;
  Names names = Names::kDoubled;
  // Spark replaces ${...} even inside a string.
  bool expands_variables = false;
  std::string_view as_text = "CAST($0 AS VARCHAR)";
  std::string_view as_timestamp = "CAST($0 AS TIMESTAMP WITH TIME ZONE)";
  std::string_view epoch_seconds = "extract(epoch FROM $0)";
  std::string_view matches;
  std::string_view is_nan;
  std::string_view divide = "(CAST($0 AS DOUBLE PRECISION) / $1)";
  std::string_view modulo = "($0 % $1)";
  // Statements that make a session keep Connection's promises.
  std::vector<std::string> set_up;
};

class RemoteDialect : public Dialect {
 public:
  // `name` is one of Known().
  static const RemoteDialect& Named(std::string_view name);
  static std::vector<std::string> Known();

  explicit RemoteDialect(Grammar grammar) : grammar_(std::move(grammar)) {}

  const Grammar& grammar() const { return grammar_; }

  std::string Name(std::string_view name) const override;
  std::string Text(std::string_view text) const override;
  std::string AsText(std::string_view value) const override;
  std::string AsTimestamp(std::string_view text) const override;
  std::string EpochSeconds(std::string_view time) const override;
  std::string Matches(std::string_view text, std::string_view regex) const override;
  std::string IsNan(std::string_view number) const override;
  std::string Divide(std::string_view dividend, std::string_view divisor) const override;
  std::string Modulo(std::string_view dividend, std::string_view divisor) const override;

 private:
  Grammar grammar_;
};

}  // namespace tollkeeper::audit
