// A commit writes a new metadata file, then swaps the table's pointer if it has not moved.
#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/backends/iceberg/catalog/catalog.h"
#include "server/backends/iceberg/format/compression.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

constexpr int64_t kMaxMetadataBytes = 256 << 20;
constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kMetadataSuffix = ".metadata.json";

// Views share the table. Older catalogs have no views, and no such column.
bool IsTable(std::map<std::string, std::string>& row) {
  return row["iceberg_type"].empty() || row["iceberg_type"] == "TABLE";
}

// NNNNN-<uuid>.metadata.json, which is the only form that other writers count on from.
std::string NextFileName(std::string_view location) {
  const std::string_view name = location.substr(location.rfind('/') + 1);
  uint32_t version = 0;
  version = absl::SimpleAtoi(name.substr(0, name.find('-')), &version) ? version + 1 : 0;
  return absl::StrFormat("%05d-%s%s", version, RandomUuid(), kMetadataSuffix);
}

class SqlCatalog : public Catalog {
 public:
  SqlCatalog(Database database, std::string name, objects::Storage& storage)
      : database_(std::move(database)), name_(std::move(name)), storage_(storage) {}

  absl::Status Probe() override {
    return Query("SELECT 1 FROM iceberg_tables WHERE catalog_name = $1 LIMIT 1", {name_}).status();
  }

  bool MayCommitGroups() override { return true; }

  absl::StatusOr<Table> Load(const TableName& name) override {
    ABSL_ASSIGN_OR_RETURN(Connection::Result found,
                          Query("SELECT * FROM iceberg_tables WHERE catalog_name = $1 AND "
                                "table_namespace = $2 AND table_name = $3",
                                {name_, name.space, name.name}));
    if (found.rows.empty() || !IsTable(found.rows.front())) {
      return Error(v1::NOT_FOUND, absl::StrCat("the Iceberg catalog ", Quoted(name_),
                                               " has no table ", name.ToString()));
    }
    const std::string& location = found.rows.front()["metadata_location"];
    absl::StatusOr<std::string> text = storage_.Read(location, kMaxMetadataBytes);
    if (ReasonOf(text.status()) == v1::NOT_FOUND) {
      return Error(v1::BACKEND_UNAVAILABLE, text.status().message());
    }
    if (text.ok() && text->starts_with(kGzipMagic)) {
      text = Decompress("gzip", *text, kMaxMetadataBytes);
    }
    ABSL_RETURN_IF_ERROR(text.status());
    ABSL_ASSIGN_OR_RETURN(Json json,
                          Json::Parse(*text, absl::StrCat("the metadata of ", name.ToString())));
    return Table::Parse(name, location, std::move(json));
  }

  absl::StatusOr<std::vector<TableName>> List() override {
    ABSL_ASSIGN_OR_RETURN(Connection::Result found,
                          Query("SELECT * FROM iceberg_tables WHERE catalog_name = $1", {name_}));
    std::vector<TableName> names;
    for (auto& row : found.rows) {
      if (IsTable(row)) names.push_back({row["table_namespace"], row["table_name"]});
    }
    return names;
  }

  absl::Status Commit(std::span<const Change> changes) override {
    std::vector<Swap> swaps;
    absl::Cleanup remove_new_files = [&] {
      for (const Swap& swap : swaps) storage_.Remove(swap.location).IgnoreError();
    };
    for (const Change& change : changes) {
      ABSL_ASSIGN_OR_RETURN(NextMetadata next, Apply(change, absl::Now()));
      const Table& table = change.table;
      const std::string location = table.MetadataUrl(NextFileName(table.metadata_location));
      ABSL_RETURN_IF_ERROR(storage_.Write(location, next.text));
      swaps.push_back({&table, location, std::move(next.forgotten)});
    }
    // One order of row locks, so that two groups cannot deadlock.
    std::ranges::sort(swaps, {}, [](const Swap& swap) { return swap.table->name.ToString(); });

    ABSL_ASSIGN_OR_RETURN(const auto connection, Connection::Open(database_));
    ABSL_RETURN_IF_ERROR(connection->Begin());
    for (const Swap& swap : swaps) ABSL_RETURN_IF_ERROR(MovePointer(*connection, swap));
    ABSL_RETURN_IF_ERROR(Failpoint("iceberg.before_catalog_commit"));
    // From here on the catalog may name the new files, whatever we hear back.
    std::move(remove_new_files).Cancel();
    ABSL_RETURN_IF_ERROR(connection->Run("COMMIT", {}).status());
    for (const Swap& swap : swaps) RemoveForgotten(swap);
    return absl::OkStatus();
  }

 private:
  struct Swap {
    const Table* table;
    std::string location;
    std::vector<std::string> forgotten;
  };

  absl::StatusOr<Connection::Result> Query(const char* sql,
                                           const std::vector<std::string>& parameters) {
    ABSL_ASSIGN_OR_RETURN(const auto connection, Connection::Open(database_));
    return connection->Run(sql, parameters);
  }

  absl::Status MovePointer(Connection& connection, const Swap& swap) {
    const Table& table = *swap.table;
    ABSL_ASSIGN_OR_RETURN(
        const Connection::Result result,
        connection.Run(
            "UPDATE iceberg_tables SET metadata_location = $1, "
            "previous_metadata_location = metadata_location WHERE catalog_name = $2 AND "
            "table_namespace = $3 AND table_name = $4 AND metadata_location = $5",
            {swap.location, name_, table.name.space, table.name.name, table.metadata_location}));
    if (result.changed == 1) return absl::OkStatus();
    return Error(v1::CONFLICT, absl::StrCat(table.name.ToString(), " had another commit first"));
  }

  void RemoveForgotten(const Swap& swap) {
    const std::string wanted = swap.table->Property("write.metadata.delete-after-commit.enabled");
    if (!absl::EqualsIgnoreCase(wanted, "true")) return;
    for (const std::string& file : swap.forgotten) {
      // The log is input too, so it can remove nothing but this table's own metadata files.
      const std::string_view name = std::string_view(file).substr(file.rfind('/') + 1);
      if (name.ends_with(kMetadataSuffix) && file == swap.table->MetadataUrl(name)) {
        storage_.Remove(file).IgnoreError();
      }
    }
  }

  const Database database_;
  const std::string name_;
  objects::Storage& storage_;
};

}  // namespace

std::unique_ptr<Catalog> MakeSqlCatalog(Database database, std::string catalog_name,
                                        objects::Storage& storage) {
  return std::make_unique<SqlCatalog>(std::move(database), std::move(catalog_name), storage);
}

}  // namespace tollkeeper::backends::iceberg
