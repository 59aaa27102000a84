// A session's marks in a table, and what its version remembers of them.
//
//   tollkeeper-<id>            the branch that the writer commits to
//   tollkeeper-<id>-<attempt>  a tag on the sealed snapshot, which one attempt to publish asserts
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/backends/iceberg/catalog/catalog.h"
#include "server/core/version.pb.h"

namespace tollkeeper::backends::iceberg {

std::string BranchOf(std::string_view session_id);

// The session whose branch or tag `ref` is. Empty if it is somebody else's.
std::string_view SessionOf(std::string_view ref);

// The backend's part of a Version.
struct Staging {
  static Staging Of(const Version& version);
  void SaveTo(Version& version) const;

  // As the catalog spells it.
  TableName table;
  std::string uuid;
  // Where main was when the session opened.
  std::optional<int64_t> base;
  // Where the branch began: the base, or for a first load an empty snapshot.
  std::optional<int64_t> start;
  // As of opening, and then as of the seal.
  std::optional<int64_t> schema_id;
  std::optional<int64_t> sealed;
  // A revert: `sealed` is a snapshot that main has had before.
  bool restores = false;
  // The latest attempt's tag.
  std::string tag;
};

// Null if the table was dropped, or another has taken its name.
absl::StatusOr<std::optional<Table>> LoadStaged(Catalog& catalog, const Staging& staging);

// Commits what `decide` returns, and asks it again each time that another commit got there first.
// It must load the tables anew. If it returns no changes, that is success. CONFLICT comes only from
// `decide`, and after any other error the changes may have been made.
absl::Status CommitDecided(Catalog& catalog,
                           absl::FunctionRef<absl::StatusOr<std::vector<Change>>()> decide);

// Drops the table's refs that are `doomed`, and returns their names. A missing table has none.
absl::StatusOr<std::vector<std::string>> DropRefs(
    Catalog& catalog, const TableName& name,
    absl::FunctionRef<bool(const Table&, const std::string& ref)> doomed);

}  // namespace tollkeeper::backends::iceberg
