// Works out a CSV file's delimiter and header, and where its rows begin and end.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/csv/record.h"
#include "server/audit/files/file.h"
#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper::audit::csv {

struct Layout {
  Syntax syntax;
  // As written. None if the file holds nothing but blank lines.
  std::vector<std::string> names;
  // The rows' bytes, without the last one's line end. Equal if there are no rows.
  uint64_t begin = 0;
  uint64_t end = 0;
  // The line at `begin`.
  int64_t line = 1;
  std::vector<std::string> notes;
};

// `file` holds UTF-8 from `begin`. INVALID_DATA if the layout is unclear, or not as declared.
absl::StatusOr<Layout> FindLayout(const File& file, uint64_t begin, const v1::ReadOptions& options);

}  // namespace tollkeeper::audit::csv
