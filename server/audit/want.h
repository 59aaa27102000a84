// What checks need of a column. A format without types reads the column accordingly.
#pragma once

#include <algorithm>
#include <map>
#include <string>

namespace tollkeeper::audit {

// Where one check uses a column in two ways, the later one here prevails.
enum class Want {
  // Only whether it is NULL.
  kPresence,
  // Its own type.
  kAny,
  // Its own type, to be ordered or added: numbers with a word among them must not compare as text.
  kOrdered,
  // As written, unless its type is declared.
  kKey,
  // As written.
  kText,
  kBoolean,
  kTime,
  kNumber,
};

// What a piece of SQL needs of the tables that it reads.
struct Usage {
  // By the names that it uses, some of which may be no columns.
  std::map<std::string, Want> columns;
  // It may read columns without naming them, as `*` does.
  bool all_columns = false;

  void Add(const std::string& name, Want want) {
    Want& known = columns[name];
    known = std::max(known, want);
  }
};

}  // namespace tollkeeper::audit
