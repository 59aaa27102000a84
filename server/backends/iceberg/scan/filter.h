// A session's context, as conditions on the table's columns.
#pragma once

#include <string>
#include <vector>

#include "server/backends/iceberg/format/manifest.h"
#include "server/core/names.h"

namespace tollkeeper::backends::iceberg {

// The column equals the value.
struct Condition {
  // As the context spells it.
  std::string key;
  Field column;
  std::string value;
};

using Filter = std::vector<Condition>;

// The entries whose keys name columns that are not nested, in any letter case.
Filter FilterOf(const Context& context, const Schema& schema);

// False if the value is certainly not one of the column's type.
bool IsWellFormed(const Condition& condition);

// How many of a file's rows meet a condition, as far as its metadata proves.
enum class Match { kNone, kUnknown, kAll };

Match Matches(const ContentFile& file, const Condition& condition);
Match Matches(const ContentFile& file, const Filter& filter);

}  // namespace tollkeeper::backends::iceberg
