// Where the files backend puts things. Every path follows from the settings and from validated
// names, never from a stored path. It touches no storage.
//
//   STAGING/sales.tollkeeper-ID.csv        the ref
//   STAGING/.tollkeeper-ID/                the session's sealed copies
//   PUBLISH/.tollkeeper-ID/                its attempts to publish
//   PUBLISH/sales.csv                      published with no context, or flat
//   PUBLISH/sales/ds=2026-01-15/data.csv   published with a context
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/backends/backend.h"
#include "server/backends/files/disk.h"
#include "server/core/names.h"
#include "server/core/version.pb.h"

namespace tollkeeper::backends::files {

// Every ending that a published name can have. A target has one of them at a time.
inline constexpr std::array<std::string_view, 9> kSuffixes = {
    ".csv",         ".csv.gz", ".csv.zst",  ".parquet",  ".parquet.gz",
    ".parquet.zst", ".jsonl",  ".jsonl.gz", ".jsonl.zst"};

// Such as ".csv".
std::string_view SuffixOf(v1::Format format);
v1::Format FormatOf(std::string_view suffix);

// ".gz", ".zst" or nothing, for a file that starts with these four bytes.
std::string_view CompressionSuffix(std::string_view head);

// Whether a file in a folder is a writer's bookkeeping, such as _SUCCESS, and holds no rows.
bool IsMarker(std::string_view name);

// The session that a name in the staging or publish folder belongs to, if any.
std::optional<std::string_view> SessionOf(std::string_view name);

// A session's own folder in `parent`.
Path SessionFolder(const Path& parent, const Version& version);

struct Layout {
  // Refuses a version that these folders cannot hold.
  absl::Status Check(const Version& version) const;

  // As Backend::TargetOf().
  absl::StatusOr<Target> TargetOf(const Version& version) const;

  Path Ref(const Version& version) const;

  // The published path without its suffix.
  Path Stem(std::string_view table, const Context& context) const;

  // The folder of a table's partitions.
  Path TableFolder(std::string_view table) const;

  Path staging;
  Path publish;
  bool flat = false;
};

}  // namespace tollkeeper::backends::files
