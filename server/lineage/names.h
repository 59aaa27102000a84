// Reads what stands where a table's name can.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "server/lineage/diagnostics.h"
#include "server/lineage/dialect.h"
#include "server/lineage/tokens.h"

namespace tollkeeper::lineage {

inline constexpr size_t kMaxNameBytes = 2048;

struct Name {
  enum class Form {
    kMissing,
    kTable,
    kFile,      // A path or a stage.
    kVariable,  // Known only when the script runs.
  };

  Form form = Form::kMissing;
  size_t begin = 0;  // Its tokens.
  size_t end = 0;
  size_t offset = 0;  // Its first byte in the script.

  // Of a kTable:
  std::string text;  // Dotted and unquoted.
  std::string key;   // The same for every spelling of the name.
  size_t parts = 0;  // A quoted part counts once, even with dots in it.
};

// `text` as it would appear in a Name::key if it were written without quotes.
std::string Fold(std::string_view text, const Dialect& dialect);

class NameReader {
 public:
  NameReader(const Tokens& tokens, const Dialect& dialect, Diagnostics& diagnostics)
      : tokens_(tokens), dialect_(dialect), diagnostics_(diagnostics) {}

  // The name that starts at token `i`, whatever its form.
  Name Read(size_t i) const;
  // The name in the brackets that open at `i`, as in IDENTIFIER('db.orders').
  Name ReadLiteral(size_t i) const;
  // The key of the one word or quoted name at `i`.
  std::string Key(size_t i) const;

  // Whether a placeholder starts at `i`: $t, ${t}, {t}, :t, @t, &t, %s, <% t %> or ?.
  bool StartsVariable(size_t i) const;

  // Whether `name` is a table. Refuses a missing or malformed name, and warns of a variable.
  bool Accept(const Name& name) const;
  // Refuses the script because token `i` is not `wanted`.
  void Expected(std::string_view wanted, size_t i) const;

 private:
  bool ReadPart(Name& name) const;
  bool AddLiteral(Name& name, size_t open) const;
  void AddPart(Name& name, std::string_view part, bool quoted) const;
  bool IsFile(const Name& name) const;

  const Tokens& tokens_;
  const Dialect& dialect_;
  Diagnostics& diagnostics_;
};

}  // namespace tollkeeper::lineage
