// Text files in any supported encoding, as UTF-8.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/audit/workspace.h"

namespace tollkeeper::audit {

struct TextFile {
  // The file itself, or a converted copy in the scratch folder.
  std::filesystem::path path;
  // Where the text starts, after any byte order mark.
  uint64_t begin = 0;
  // What was assumed, or empty.
  std::string note;
};

// The usual spelling of a supported encoding's name, or empty.
std::string_view EncodingNamed(std::string_view name);

// Expands and converts `path` as needed. `encoding` is the declared one, or empty.
//
// With neither a declaration nor a byte order mark, the choice between UTF-8 and Windows-1252 takes
// the whole file. Unless `thorough`, a file that starts as UTF-8 is returned unread. In every case
// the caller validates UTF-8 as it reads.
absl::StatusOr<TextFile> OpenText(const std::filesystem::path& path, std::string_view encoding,
                                  bool thorough, const Workspace& workspace);

// The line ends in `text`: LF, CRLF and CR.
int64_t CountLines(std::string_view text);

}  // namespace tollkeeper::audit
