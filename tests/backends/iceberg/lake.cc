#include "tests/backends/iceberg/lake.h"

#include <arrow-adbc/adbc.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "server/backends/iceberg/format/table.h"
#include "tests/backends/iceberg/avro_writer.h"
#include "tests/http/fake_server.h"

namespace tollkeeper::backends::iceberg {
namespace {

using nlohmann::json;
using test::HttpAnswer;

// The names are not the specification's, which a reader must not rely on.
constexpr char kListSchema[] = R"({"type": "record", "name": "list", "fields": [
  {"name": "a", "field-id": 500, "type": "string"}, {"name": "b", "field-id": 501, "type": "long"},
  {"name": "c", "field-id": 502, "type": "int"}, {"name": "d", "field-id": 517, "type": "int"},
  {"name": "e", "field-id": 515, "type": "long"}, {"name": "f", "field-id": 504, "type": "int"},
  {"name": "g", "field-id": 505, "type": "int"}]})";
constexpr char kManifestSchema[] = R"({"type": "record", "name": "entry", "fields": [
  {"name": "a", "field-id": 0, "type": "int"}, {"name": "b", "field-id": 3, "type": ["null", "long"]},
  {"name": "c", "field-id": 2, "type": {"type": "record", "name": "file", "fields": [
    {"name": "a", "field-id": 134, "type": "int"}, {"name": "b", "field-id": 100, "type": "string"},
    {"name": "c", "field-id": 101, "type": "string"},
    {"name": "d", "field-id": 102, "type": {"type": "record", "name": "partition", "fields": [
      {"name": "a", "field-id": 1000, "type": ["null", "string"]}]}},
    {"name": "e", "field-id": 103, "type": "long"}, {"name": "f", "field-id": 104, "type": "long"},
    {"name": "g", "field-id": 110, "type": {"type": "array", "items": {
      "type": "record", "name": "count", "fields": [{"name": "k", "field-id": 121, "type": "int"},
        {"name": "v", "field-id": 122, "type": "long"}]}}},
    {"name": "h", "field-id": 125, "type": {"type": "array", "items": {
      "type": "record", "name": "lower", "fields": [{"name": "k", "field-id": 126, "type": "int"},
        {"name": "v", "field-id": 127, "type": "bytes"}]}}},
    {"name": "i", "field-id": 128, "type": {"type": "array", "items": {
      "type": "record", "name": "upper", "fields": [{"name": "k", "field-id": 129, "type": "int"},
        {"name": "v", "field-id": 130, "type": "bytes"}]}}}]}}]})";

std::string Encode(const Entry& entry, int64_t sequence) {
  const auto map = [](const auto& values, auto encode) {
    std::string bytes;
    for (const auto& [id, value] : values) bytes += Long(1) + Long(id) + encode(value);
    return bytes + Long(0);
  };
  return absl::StrCat(
      entry.sequence == sequence ? Long(1) + Long(0) : Long(0) + Long(1) + Long(entry.sequence),
      Long(entry.content), String(entry.url), String(entry.format),
      entry.partition ? Long(1) + String(*entry.partition) : Long(0), Long(entry.rows),
      Long(entry.size), map(entry.null_counts, Long),
      map(entry.bounds, [](const auto& bounds) { return String(bounds.first); }),
      map(entry.bounds, [](const auto& bounds) { return String(bounds.second); }));
}

json HeadOf(json metadata, const std::string& ref) { return metadata["refs"][ref]["snapshot-id"]; }

std::string Refusal(int status, const std::string& type) {
  return HttpAnswer(status, json{{"error", {{"type", type}, {"message", type}}}}.dump());
}

bool Holds(const json& requirement, const json& metadata) {
  const std::string type = requirement.at("type");
  if (type == "assert-table-uuid") return requirement.at("uuid") == metadata.at("table-uuid");
  if (type == "assert-ref-snapshot-id") {
    return requirement.at("snapshot-id") == HeadOf(metadata, requirement.at("ref"));
  }
  CHECK_EQ(type, "assert-current-schema-id");
  return requirement.at("current-schema-id") == metadata.at("current-schema-id");
}

void Update(json update, json& metadata) {
  const std::string action = update.at("action");
  const std::string ref = update.value("ref-name", "");
  update.erase("action");
  update.erase("ref-name");
  if (action == "add-snapshot") {
    CHECK(update["snapshot"]["sequence-number"] > metadata["last-sequence-number"]);
    metadata["last-sequence-number"] = update["snapshot"]["sequence-number"];
    metadata["snapshots"].push_back(update["snapshot"]);
  } else if (action == "set-snapshot-ref") {
    if (ref == "main") metadata["current-snapshot-id"] = update["snapshot-id"];
    metadata["refs"][ref] = update;
  } else if (action == "remove-snapshot-ref") {
    CHECK_EQ(metadata["refs"].erase(ref), 1);
  } else {
    CHECK_EQ(action, "set-properties");
    metadata["properties"].update(update.at("updates"));
  }
}

class LakeSampler : public Sampler {
 public:
  explicit LakeSampler(Lake& lake) : lake_(lake) {}

  absl::StatusOr<std::string> CreateTable(std::string_view name) override {
    const std::string table = absl::StrCat("db.deep.", name);
    lake_.Create(table);
    return table;
  }
  absl::Status Write(const Version& version, std::span<const int64_t> ids) override {
    lake_.Commit(version.table(), version.ref(), {lake_.Ids({ids.begin(), ids.end()})});
    return absl::OkStatus();
  }
  absl::StatusOr<std::vector<int64_t>> ReadPublished(std::string_view table) override {
    return lake_.ReadIds(std::string(table));
  }
  absl::Status DropTable(std::string_view table) override {
    lake_.Drop(std::string(table));
    return absl::OkStatus();
  }

 private:
  Lake& lake_;
};

// The daemon writes no Iceberg data, so the backend has no sampler of its own.
class Sampled : public Backend {
 public:
  Sampled(Backend& backend, Lake& lake) : inner_(backend), lake_(lake) {}

  std::unique_ptr<Sampler> NewSampler() override { return std::make_unique<LakeSampler>(lake_); }

  v1::Backend Describe() override { return inner_.Describe(); }
  absl::Status Probe() override { return inner_.Probe(); }
  absl::StatusOr<Target> TargetOf(const Version& v) const override { return inner_.TargetOf(v); }
  absl::Status Create(Version& v) override { return inner_.Create(v); }
  absl::Status Seal(Version& v, const Expected& e) override { return inner_.Seal(v, e); }
  absl::Status Restore(Version& v, const Version& e) override { return inner_.Restore(v, e); }
  absl::Status Prepare(Version& v) override { return inner_.Prepare(v); }
  absl::Status Publish(std::span<Version> v) override { return inner_.Publish(v); }
  absl::StatusOr<bool> Recover(std::span<Version> v) override { return inner_.Recover(v); }
  absl::Status Discard(const Version& v) override { return inner_.Discard(v); }
  absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& v) override {
    return inner_.Locate(v);
  }
  absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view table,
                                                          const Context& context) override {
    return inner_.LocatePublished(table, context);
  }
  absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time before, absl::FunctionRef<bool(std::string_view)> is_live) override {
    return inner_.Sweep(before, is_live);
  }

 private:
  Backend& inner_;
  Lake& lake_;
};

}  // namespace

std::string Duck(const std::string& sql) {
  static AdbcConnection& connection = *[] {
    static AdbcDatabase storage{};
    AdbcDatabase* database = &storage;
    auto* opened = new AdbcConnection{};
    AdbcError error{};
    CHECK(AdbcDatabaseNew(database, &error) == 0 &&
          AdbcDatabaseSetOption(database, "driver", DUCKDB_LIBRARY, &error) == 0 &&
          AdbcDatabaseSetOption(database, "entrypoint", "duckdb_adbc_init", &error) == 0 &&
          AdbcDatabaseSetOption(database, "autoinstall_known_extensions", "false", &error) == 0 &&
          AdbcDatabaseInit(database, &error) == 0 && AdbcConnectionNew(opened, &error) == 0 &&
          AdbcConnectionInit(opened, database, &error) == 0)
        << error.message;
    return opened;
  }();
  AdbcStatement statement{};
  AdbcError error{};
  ArrowArrayStream stream{};
  ArrowArray batch{};
  const absl::Cleanup release = [&] {
    if (batch.release != nullptr) batch.release(&batch);
    if (stream.release != nullptr) stream.release(&stream);
    if (error.release != nullptr) error.release(&error);
    AdbcStatementRelease(&statement, nullptr);
  };
  if (AdbcStatementNew(&connection, &statement, &error) != 0 ||
      AdbcStatementSetSqlQuery(&statement, sql.c_str(), &error) != 0 ||
      AdbcStatementExecuteQuery(&statement, &stream, nullptr, &error) != 0) {
    return absl::StrCat("error: ", error.message);
  }
  CHECK_EQ(stream.get_next(&stream, &batch), 0);
  if (batch.release == nullptr || batch.children[0]->n_buffers != 3) return "";
  const void** buffers = batch.children[0]->buffers;
  return {static_cast<const char*>(buffers[2]), static_cast<const uint32_t*>(buffers[1])[1]};
}

Lake::Lake(const std::string& postgres)
    : database_{postgres.empty() ? folder_.Write("catalog.db", "").string() : postgres} {
  std::filesystem::create_directory(warehouse());
  Sql("CREATE TABLE iceberg_tables (catalog_name TEXT, table_namespace TEXT, table_name TEXT, "
      "metadata_location TEXT, previous_metadata_location TEXT)");
}

Backend& Lake::Open(std::string_view more, std::string_view catalog) {
  absl::StatusOr<Registry> registry = OpenRegistry(
      folder_.path(),
      absl::StrCat("[backends.lake]\nkind = 'iceberg'\nwarehouse = 'file://", warehouse(),
                   "'\ncatalog = '", catalog.empty() ? database_.location : catalog, "'\n", more));
  CHECK_OK(registry);
  return **registries_.emplace_back(std::make_unique<Registry>(*std::move(registry)))->Find("lake");
}

Connection::Result Lake::Sql(const char* sql, const std::vector<std::string>& parameters) {
  return Connection::Open(database_).value()->Run(sql, parameters).value();
}

std::string Lake::Write(std::string_view suffix, std::string_view bytes) {
  return "file://" + folder_.Write(absl::StrCat("warehouse/", RandomId(), suffix), bytes).string();
}

json Lake::Load(const std::string& table) {
  auto found =
      Sql("SELECT * FROM iceberg_tables WHERE table_namespace || '.' || table_name = $1", {table});
  if (found.rows.empty()) return {};
  return json::parse(test::ReadFile(found.rows[0]["metadata_location"].substr(7)));
}

void Lake::Store(const std::string& table, const json& metadata) {
  Sql("UPDATE iceberg_tables SET metadata_location = $1 "
      "WHERE table_namespace || '.' || table_name = $2",
      {Write(".metadata.json", metadata.dump()), table});
}

void Lake::Create(const std::string& table, std::string_view fields, std::string_view patch) {
  const std::scoped_lock lock(mutex_);
  json metadata = json::parse(absl::StrCat(
      R"({"format-version": 2, "last-sequence-number": 0, "current-snapshot-id": -1, "refs": {},
          "partition-specs": [{"spec-id": 0, "fields": []}], "properties": {},
          "current-schema-id": 0, "schemas": [{"schema-id": 0, "fields": )",
      fields, "}]}"));
  metadata["table-uuid"] = RandomId();
  metadata["location"] = absl::StrCat("file://", warehouse(), "/", RandomId());
  metadata["last-updated-ms"] = absl::ToUnixMillis(absl::Now());
  metadata.merge_patch(json::parse(patch));
  const TableName name = TableName::Parse(table);
  Sql("INSERT INTO iceberg_tables VALUES ('default', $1, $2, '', NULL)", {name.space, name.name});
  Store(table, metadata);
}

void Lake::Drop(const std::string& table) {
  Sql("DELETE FROM iceberg_tables WHERE table_namespace || '.' || table_name = $1", {table});
}

void Lake::Patch(const std::string& table, std::string_view patch) {
  const std::scoped_lock lock(mutex_);
  json metadata = Load(table);
  metadata.merge_patch(json::parse(patch));
  Store(table, metadata);
}

void Lake::ChangeSchema(const std::string& table, std::string_view fields) {
  const std::scoped_lock lock(mutex_);
  json metadata = Load(table);
  const size_t id = metadata["schemas"].size();
  metadata["schemas"].push_back({{"schema-id", id}, {"fields", json::parse(fields)}});
  metadata["current-schema-id"] = id;
  Store(table, metadata);
}

Json Lake::Metadata(const std::string& table) { return *Json::Parse(Load(table).dump(), ""); }

std::vector<std::string> Lake::Refs(const std::string& table) {
  std::vector<std::string> names;
  for (const auto& [name, ref] : Metadata(table)["refs"].Members()) names.push_back(name);
  return names;
}

Entry Lake::Parquet(const std::string& select, const std::string& field_ids) {
  const std::string path = absl::StrCat(warehouse(), "/", RandomId(), "'s.parquet");
  const std::string quoted = absl::StrReplaceAll(path, {{"'", "''"}});
  CHECK_EQ(Duck(absl::StrCat("COPY (", select, ") TO '", quoted, "' (FORMAT parquet",
                             field_ids.empty() ? "" : ", FIELD_IDS ", field_ids, ")")),
           "");
  return {.url = "file://" + path,
          .size = static_cast<int64_t>(std::filesystem::file_size(path)),
          .rows = std::stoll(Duck(absl::StrCat("SELECT count(*)::TEXT FROM '", quoted, "'")))};
}

Entry Lake::Ids(const std::vector<int64_t>& ids) {
  Entry entry = Parquet(absl::StrCat("SELECT unnest([", absl::StrJoin(ids, ","), "])::INT8 AS id"));
  entry.ids = ids;
  entry.null_counts = {{1, 0}};
  return entry;
}

Lake::ManifestFile Lake::WriteManifest(std::vector<Entry> entries, int64_t sequence) {
  std::string block;
  for (const Entry& entry : entries) block += Encode(entry, sequence);
  const std::string file = AvroFile(kManifestSchema, std::ssize(entries), block);
  return {Write("-m0.avro", file), std::ssize(file), sequence, std::move(entries)};
}

int64_t Lake::Commit(const std::string& table, const std::string& branch, std::vector<Entry> added,
                     const std::vector<Entry>& removed) {
  const std::scoped_lock lock(mutex_);
  json metadata = Load(table);
  const json parent = HeadOf(metadata, branch);
  const int64_t sequence = metadata["last-sequence-number"].get<int64_t>() + 1;
  const bool appends = removed.empty() && std::ranges::none_of(added, &Entry::content);

  std::vector<ManifestFile> manifests;
  for (ManifestFile old : snapshots_[parent.is_null() ? 0 : parent.get<int64_t>()]) {
    const size_t erased = std::erase_if(old.entries, [&](const Entry& entry) {
      return std::ranges::contains(removed, entry.url, &Entry::url);
    });
    if (old.entries.empty()) continue;
    manifests.push_back(erased == 0 ? old : WriteManifest(old.entries, sequence));
  }
  std::map<bool, std::vector<Entry>> by_content;
  for (Entry& entry : added) {
    entry.sequence = sequence;
    by_content[entry.content != 0].push_back(entry);
  }
  for (const auto& [_, entries] : by_content) manifests.push_back(WriteManifest(entries, sequence));

  std::string list;
  for (const ManifestFile& manifest : manifests) {
    absl::StrAppend(&list, String(manifest.url), Long(manifest.size), Long(0),
                    Long(manifest.entries[0].content != 0 ? 1 : 0), Long(manifest.sequence),
                    Long(std::ssize(manifest.entries)), Long(0));
  }
  // Past what a double holds exactly.
  const int64_t id = (int64_t{1} << 62) + std::ssize(snapshots_) + 1;
  json snapshot = {
      {"snapshot-id", id},
      {"parent-snapshot-id", parent},
      {"sequence-number", sequence},
      {"schema-id", metadata["current-schema-id"]},
      {"summary", {{"operation", appends ? "append" : "overwrite"}}},
      {"manifest-list", Write("-list.avro", AvroFile(kListSchema, std::ssize(manifests), list))}};
  snapshots_[id] = std::move(manifests);
  Update({{"action", "add-snapshot"}, {"snapshot", snapshot}}, metadata);
  Update({{"action", "set-snapshot-ref"},
          {"ref-name", branch},
          {"snapshot-id", id},
          {"type", "branch"}},
         metadata);
  Store(table, metadata);
  return id;
}

std::vector<int64_t> Lake::ReadIds(const std::string& table) {
  const std::scoped_lock lock(mutex_);
  const json metadata = Load(table);
  const int64_t current = metadata.at("current-snapshot-id");
  CHECK(HeadOf(metadata, "main") == (current == -1 ? json() : json(current)));
  std::vector<int64_t> ids;
  for (const ManifestFile& manifest : snapshots_[current]) {
    for (const Entry& entry : manifest.entries) ids.append_range(entry.ids);
  }
  std::ranges::sort(ids);
  return ids;
}

std::string Lake::ServeCommits(const json& requests) {
  std::map<std::string, json> changed;
  for (const json& request : requests) {
    const json& name = request.at("identifier");
    const std::string table =
        absl::StrCat(absl::StrJoin(name.at("namespace").get<std::vector<std::string>>(), "."), ".",
                     name.at("name").get<std::string>());
    json& metadata = changed[table] = Load(table);
    if (metadata.is_null()) return Refusal(404, "NoSuchTableException");
    for (const json& requirement : request.at("requirements")) {
      if (!Holds(requirement, metadata)) return Refusal(409, "CommitFailedException");
    }
    for (const json& update : request.at("updates")) Update(update, metadata);
  }
  for (const auto& [table, metadata] : changed) Store(table, metadata);
  if (changed.size() > 1) return HttpAnswer(204, "");
  return HttpAnswer(200, json{{"metadata", changed.begin()->second}}.dump());
}

// The first page is always empty.
std::string Lake::ServeListing(const std::string& space, bool tables, const std::string& token) {
  if (token.empty()) return HttpAnswer(200, R"({"next-page-token": "2"})");
  const size_t depth = space.empty() ? 0 : std::ranges::count(space, '.') + 1;
  json page;
  for (auto& row : Sql("SELECT * FROM iceberg_tables").rows) {
    std::vector<std::string> levels = absl::StrSplit(row["table_namespace"], '.');
    if (tables && row["table_namespace"] == space) {
      page["identifiers"].push_back({{"name", row["table_name"]}});
    } else if (!tables && levels.size() > depth && row["table_namespace"].starts_with(space)) {
      levels.resize(depth + 1);
      page["namespaces"].push_back(levels);
    }
  }
  return HttpAnswer(200, page.dump());
}

std::string Lake::Serve(const std::string& head, const std::string& body) {
  const std::scoped_lock lock(mutex_);
  const std::vector<std::string> words = absl::StrSplit(head, ' ');
  const std::pair<std::string, std::string> url = absl::StrSplit(words[1], '?');
  if (url.first == "/v1/config") return HttpAnswer(200, R"({"overrides": {"prefix": "p/q"}})");
  // A dot in the URL is no separator.
  const auto decode = [](std::string_view text) {
    return absl::StrReplaceAll(text, {{"%1F", "."}, {".", "!"}, {"%20", " "}, {"%3F", "?"}});
  };
  std::map<std::string, std::string> query = absl::StrSplit(url.second, absl::ByAnyChar("&="));
  if (!url.first.starts_with("/v1/p/q/")) return HttpAnswer(404, "");
  const std::vector<std::string> path = absl::StrSplit(decode(url.first.substr(8)), '/');

  if (path[0] == "transactions") return ServeCommits(json::parse(body).at("table-changes"));
  if (path.size() == 1) return ServeListing(decode(query["parent"]), false, query["pageToken"]);
  if (path.size() == 3) return ServeListing(path[1], true, query["pageToken"]);
  const json metadata = Load(path[1] + "." + path[3]);
  if (metadata.is_null()) return Refusal(404, "NoSuchTableException");
  if (words[0] == "POST") return ServeCommits(json::array({json::parse(body)}));
  return HttpAnswer(200, json{{"metadata", metadata}}.dump());
}

void Lake::ExpectContractHolds(Backend& backend) {
  Sampled sampled(backend, *this);
  backends::ExpectContractHolds(
      sampled, {"a replace leaves only the new rows", "an upload is verified and published"});
}

Version Begin(Backend& backend, std::string_view table,
              const std::map<std::string, std::string>& context) {
  Version version = NewVersion(table, context);
  *version.mutable_target() = backend.TargetOf(version).value();
  CHECK_OK(backend.Create(version));
  return version;
}

absl::Status Finish(Backend& backend, Version& version) {
  ABSL_RETURN_IF_ERROR(backend.Prepare(version));
  return backend.Publish({&version, 1});
}

}  // namespace tollkeeper::backends::iceberg
