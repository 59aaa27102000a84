// A manifest's reads, and the lockfile beside it. The Python client's _project.py has the same
// rules.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/invocation.h"
#include "client/cli/lockfile.h"

namespace tollkeeper::cli {

class Project {
 public:
  // One table and context, which is in the manifest, the lockfile or both.
  struct Entry {
    std::optional<v1::Read> declared;
    std::optional<v1::Pin> pin;

    const v1::Read& read() const { return declared ? *declared : pin->read(); }
    std::string Name() const;
    // Why the two files disagree on it, or nothing.
    std::string Mismatch() const;
  };

  enum class Purpose {
    // Neither file need be there, unless --manifest or --frozen is given.
    kFetch,
    kInspect,
    // It waits for other commands that change the lockfile, and holds them off while it lives.
    kChange,
  };

  // Reads the file of --manifest, or the current folder's. With --frozen, it fails with WRONG_STATE
  // unless the lockfile is there and agrees.
  static absl::StatusOr<Project> Open(Invocation& in, Purpose purpose);

  const std::filesystem::path& lockfile_path() const { return lockfile_path_; }
  const std::optional<Lockfile>& lockfile() const { return lockfile_; }
  const std::map<ReadKey, Entry>& entries() const { return entries_; }

  // The declared reads of the table whose contexts include the wanted one; or only the one that has
  // exactly that context, if `exact_first`. Finding none is an error.
  absl::StatusOr<std::vector<const Entry*>> Select(const v1::Read& wanted, bool exact_first) const;

  // What reading this table and context means: its pin, or else current data. With no context, it
  // is the table's only entry.
  absl::StatusOr<v1::ReadDataRequest> Resolve(const v1::Read& wanted) const;

 private:
  absl::Status CheckFrozen() const;

  std::filesystem::path manifest_path_;
  std::filesystem::path lockfile_path_;
  bool frozen_ = false;
  std::optional<Lockfile> lockfile_;
  std::map<ReadKey, Entry> entries_;
  std::shared_ptr<void> turn_;
};

}  // namespace tollkeeper::cli
