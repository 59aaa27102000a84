// SQL engines, and the kinds of them that the settings can name.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/dialect.h"
#include "server/audit/want.h"
#include "server/audit/workspace.h"
#include "server/settings/settings.h"
#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper::audit {

// A column of a SELECT, or a field nested in one.
struct Field {
  // The column's exact name, and then those of the fields down to this one.
  std::vector<std::string> path;
  v1::ColumnType type = v1::COLUMN_TYPE_UNSPECIFIED;
  // It can hold NaN.
  bool floating = false;
};

// Values as text, with nothing for NULL. Numbers are decimal, and may have an exponent.
using TextRow = std::vector<std::optional<std::string>>;

// One audit's session with an engine. It is read-only, its time zone is UTC, and one thread uses it
// at a time. A call ends soon after the workspace's Control says so, with that error.
//
// Errors that lie with the SQL or the data are INVALID_SQL and INVALID_DATA, and become a check's
// OUTCOME_ERROR; the connection must stay usable after them. Only INVALID_DATA may quote the
// table's values. Anything else, such as ENGINE_UNAVAILABLE, fails the audit.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual const Dialect& dialect() const = 0;

  // Runs one SELECT, which may start with WITH. The audit asks only for a few rows.
  virtual absl::StatusOr<std::vector<TextRow>> Query(const std::string& select) = 0;

  // The columns that it would return, each followed by its nested fields.
  virtual absl::StatusOr<std::vector<Field>> Describe(const std::string& select) = 0;

  // Refuses, without running it, a caller's text that does not parse as one read-only SELECT. The
  // tables that it names need not exist. The audit relies on this to put the text in parentheses.
  // An engine that cannot tell how columns are used returns an empty Usage.
  virtual absl::StatusOr<Usage> Vet(const std::string& select) = 0;

  // SQL for a table whose name comes unquoted and in any letter case. By default, in lower case.
  virtual absl::StatusOr<std::string> TableName(const std::vector<std::string>& parts);

  // As Auditor's, and UNSUPPORTED by default. `file` is in the workspace's scratch folder.
  virtual absl::StatusOr<std::string> FindVersion(const std::vector<std::string>& table,
                                                  std::string_view label);
  virtual absl::Status Export(const std::string& select, const std::filesystem::path& file);
};

// One of [connections.*]. Safe to share between threads.
class Engine {
 public:
  virtual ~Engine() = default;

  // `workspace` outlives the connection.
  virtual absl::StatusOr<std::unique_ptr<Connection>> Connect(const Workspace& workspace) = 0;
};

// Reads [connections.NAME], keeping only values. It must succeed while the engine is down.
using EngineFactory = absl::StatusOr<std::unique_ptr<Engine>> (*)(const settings::Section&);

// Adds a kind of engine to the program, for the URLs with one scheme. A bare path has the scheme
// "". Define one in the kind's folder:
//
//   const EngineKind kPostgres("postgresql", &MakePostgresEngine);
struct EngineKind {
  EngineKind(std::string_view scheme, EngineFactory factory);
};

using EngineMap = std::map<std::string, std::unique_ptr<Engine>, std::less<>>;

absl::StatusOr<EngineMap> OpenEngines(const settings::Section& connections);

}  // namespace tollkeeper::audit
