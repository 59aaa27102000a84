// The archive's two kinds of record, as JSON. This is a stored format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/core/file_set.h"

namespace tollkeeper::archive {

// Whether `text` has the form of a SHA-256, and so is safe in a path.
bool IsHash(std::string_view text);

// One version's files, by content. It is an object too, and its hash is the version's archive id.
struct Snapshot {
  // Nothing, if it is malformed or of a newer format.
  static std::optional<Snapshot> Parse(std::string_view text);

  // Equal snapshots give equal text.
  std::string Text() const;
  std::string Id() const;

  // Whose data it is, so that a caller who may read one table cannot ask for another's by hash.
  std::string subject;
  // The paths are not recorded.
  FileSet content;
};

// Keeps objects alive. It lists them all, so it does so even if only a part of an archive arrived.
struct Root {
  static std::optional<Root> Parse(std::string_view text);

  std::string Text() const;

  // For people, such as "version 5f3a of sales".
  std::string label;
  std::vector<std::string> objects;
};

}  // namespace tollkeeper::archive
