// A small Iceberg writer, reader and REST server, which share no metadata code with the backend.
// tests/interop/iceberg does the same with the real ones.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/backends/iceberg/catalog/database.h"
#include "server/backends/iceberg/format/json.h"
#include "tests/backends/support.h"
#include "tests/support/scratch.h"

namespace tollkeeper::backends::iceberg {

inline constexpr char kIdColumn[] = R"([{"id": 1, "name": "id", "type": "long"}])";

// The one text value that a DuckDB query gives, or "error: ...".
std::string Duck(const std::string& sql);

// A manifest's entry.
struct Entry {
  std::string url;
  int64_t size = 0;
  int64_t rows = 0;
  int content = 0;
  std::string format = "PARQUET";
  // The value of the text partition field 1000.
  std::optional<std::string> partition;
  std::map<int, int64_t> null_counts;
  // Lower and upper.
  std::map<int, std::pair<std::string, std::string>> bounds;
  // What ReadIds() finds in it.
  std::vector<int64_t> ids;
  // Set by its commit.
  int64_t sequence = 0;
};

// Tables are named "db.NAME" or deeper. Thread-safe.
class Lake {
 public:
  // In SQLite, unless `postgres` is an empty database's URL.
  explicit Lake(const std::string& postgres = "");

  const test::ScratchFolder& folder() const { return folder_; }
  std::string warehouse() const { return folder_.path() / "warehouse"; }

  // A backend on this lake's SQL catalog, or on `catalog`. `more` is TOML.
  Backend& Open(std::string_view more = "", std::string_view catalog = "");

  // `fields` is the schema's JSON list. `patch` is merged into the metadata.
  void Create(const std::string& table, std::string_view fields = kIdColumn,
              std::string_view patch = "{}");
  void Drop(const std::string& table);
  void Patch(const std::string& table, std::string_view patch);
  void ChangeSchema(const std::string& table, std::string_view fields);
  Json Metadata(const std::string& table);
  std::vector<std::string> Refs(const std::string& table);

  // Writes a query's rows. `field_ids` is DuckDB's option of that name, or empty for none.
  Entry Parquet(const std::string& select, const std::string& field_ids = "{id: 1}");
  Entry Ids(const std::vector<int64_t>& ids);

  // Returns the new snapshot. A branch that does not exist gets one with no parent.
  int64_t Commit(const std::string& table, const std::string& branch, std::vector<Entry> added,
                 const std::vector<Entry>& removed = {});

  // Sorted. What main holds.
  std::vector<int64_t> ReadIds(const std::string& table);

  // A whole HTTP answer to a request of the REST protocol, which has the prefix "p/q".
  std::string Serve(const std::string& head, const std::string& body);

  // Runs the contract on `backend`, as its writer and reader.
  void ExpectContractHolds(Backend& backend);

 private:
  struct ManifestFile {
    std::string url;
    int64_t size = 0;
    int64_t sequence = 0;
    std::vector<Entry> entries;
  };

  Connection::Result Sql(const char* sql, const std::vector<std::string>& parameters = {});
  std::string Write(std::string_view suffix, std::string_view bytes);
  nlohmann::json Load(const std::string& table);
  void Store(const std::string& table, const nlohmann::json& metadata);
  ManifestFile WriteManifest(std::vector<Entry> entries, int64_t sequence);
  std::string ServeCommits(const nlohmann::json& requests);
  std::string ServeListing(const std::string& space, bool tables, const std::string& token);

  const test::ScratchFolder folder_;
  const Database database_;
  std::recursive_mutex mutex_;
  std::map<int64_t, std::vector<ManifestFile>> snapshots_;
  std::vector<std::unique_ptr<Registry>> registries_;
};

// Opens a session, which must succeed.
Version Begin(Backend& backend, std::string_view table,
              const std::map<std::string, std::string>& context = {});

// Prepares and publishes.
absl::Status Finish(Backend& backend, Version& version);

}  // namespace tollkeeper::backends::iceberg
