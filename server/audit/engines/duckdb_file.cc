// A DuckDB database file. Each audit opens it anew and read-only, so that between audits a writer
// can take its lock.
#include <filesystem>

#include "absl/status/status_macros.h"
#include "server/audit/duckdb/database.h"
#include "server/audit/engine.h"

namespace tollkeeper::audit {
namespace {

class DuckDbFile : public Engine {
 public:
  explicit DuckDbFile(std::filesystem::path file) : file_(std::move(file)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(const Workspace& workspace) override {
    ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Connection> database, DuckDb::Open({}, workspace, file_));
    return database;
  }

 private:
  const std::filesystem::path file_;
};

absl::StatusOr<std::unique_ptr<Engine>> MakeDuckDbFile(const settings::Section& section) {
  ABSL_ASSIGN_OR_RETURN(std::string file, section.Location("url"));
  if (const size_t end = file.find("://"); end != file.npos) file.erase(0, end + 3);
  if (!file.starts_with('/')) {
    return section.Invalid("url", "must be a path, or a URL such as duckdb:///srv/shop.duckdb");
  }
  return std::make_unique<DuckDbFile>(file);
}

const EngineKind kPath("", &MakeDuckDbFile);
const EngineKind kUrl("duckdb", &MakeDuckDbFile);

}  // namespace
}  // namespace tollkeeper::audit
