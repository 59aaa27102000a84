#include <sqlite3.h>

#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/base/file_lock.h"
#include "server/core/error.h"
#include "server/store/driver.h"
#include "server/store/migrations.h"
#include "server/store/sqlite_log.h"

namespace tollkeeper::store {
namespace {

using Statement =
    std::unique_ptr<sqlite3_stmt,
                    decltype([](sqlite3_stmt* statement) { sqlite3_finalize(statement); })>;

// FULL syncs the write-ahead log at every commit. Readers drop their page cache whenever anybody
// commits, so they read through a mapping instead.
constexpr char kPragmas[] =
    "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
    "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864;"
    "PRAGMA mmap_size = 1073741824; PRAGMA cache_size = -8192";

std::string Column(sqlite3_stmt* statement, int index) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
  return {bytes, bytes + sqlite3_column_bytes(statement, index)};
}

class SqliteConnection : public Connection {
 public:
  ~SqliteConnection() override { sqlite3_close_v2(db_); }

  absl::Status Open(const std::string& file) {
    file_ = file;
    constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(file.c_str(), &db_, kFlags, JoinedLogVfs()) != SQLITE_OK) return Failure();
    return Execute(kPragmas);
  }

  absl::Status Migrate() {
    ABSL_RETURN_IF_ERROR(Execute(absl::StrCat("BEGIN IMMEDIATE; ", kCreateSchemaTable)));
    int64_t version = 0;
    ABSL_RETURN_IF_ERROR(Run(kSelectSchemaVersion, {}, [&](sqlite3_stmt* row) {
      version = sqlite3_column_int64(row, 0);
      return true;
    }));
    ABSL_ASSIGN_OR_RETURN(const std::string script, MigrationScript(version, &Migration::sqlite));
    return Execute(script + "COMMIT");
  }

  absl::StatusOr<absl::Time> BeginRead() override {
    ABSL_RETURN_IF_ERROR(Run("BEGIN"));
    return absl::Now();
  }

  absl::StatusOr<absl::Time> BeginWrite() override {
    ABSL_RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
    return absl::Now();
  }

  absl::StatusOr<std::vector<Row>> Get(std::span<const std::string> keys) override {
    std::vector<Row> rows;
    for (const std::string& key : keys) {
      ABSL_RETURN_IF_ERROR(
          Run("SELECT value FROM tollkeeper_records WHERE key = ?", {key}, [&](sqlite3_stmt* row) {
            rows.emplace_back(key, Column(row, 0));
            return false;
          }));
    }
    return rows;
  }

  absl::StatusOr<std::vector<Row>> Scan(std::string_view from, std::string_view to,
                                        int limit) override {
    std::vector<Row> rows;
    ABSL_RETURN_IF_ERROR(
        Run("SELECT key, value FROM tollkeeper_records WHERE key >= ? AND key < ? ORDER BY key",
            {from, to}, [&](sqlite3_stmt* row) {
              rows.emplace_back(Column(row, 0), Column(row, 1));
              return std::ssize(rows) < limit;
            }));
    return rows;
  }

  absl::Status Commit(const Writes& writes) override {
    for (const auto& [key, value] : writes) {
      ABSL_RETURN_IF_ERROR(value ? Run("INSERT INTO tollkeeper_records VALUES (?, ?)"
                                       " ON CONFLICT (key) DO UPDATE SET value = excluded.value",
                                       {key, *value})
                                 : Run("DELETE FROM tollkeeper_records WHERE key = ?", {key}));
    }
    return Run("COMMIT");
  }

 private:
  absl::Status Failure() const {
    return Error(sqlite3_errcode(db_) == SQLITE_FULL ? v1::NO_SPACE : v1::STORE_UNAVAILABLE,
                 absl::StrCat("cannot use the store in ", file_, ": ", sqlite3_errmsg(db_)));
  }

  absl::Status Execute(const std::string& script) {
    const int code = sqlite3_exec(db_, script.c_str(), nullptr, nullptr, nullptr);
    return code == SQLITE_OK ? absl::OkStatus() : Failure();
  }

  // `sql` is a literal, prepared once. `on_row` says whether it wants another.
  absl::Status Run(const char* sql, std::initializer_list<std::string_view> blobs = {},
                   const std::function<bool(sqlite3_stmt*)>& on_row = {}) {
    Statement& cached = statements_[sql];
    sqlite3_stmt* statement = cached.get();
    if (statement == nullptr) {
      if (sqlite3_prepare_v2(db_, sql, -1, &statement, nullptr) != SQLITE_OK) return Failure();
      cached.reset(statement);
    }
    int index = 0;
    for (const std::string_view blob : blobs) {
      if (sqlite3_bind_blob64(statement, ++index, blob.empty() ? "" : blob.data(), blob.size(),
                              SQLITE_STATIC) != SQLITE_OK) {
        return Failure();
      }
    }
    int code = sqlite3_step(statement);
    while (code == SQLITE_ROW && on_row(statement)) code = sqlite3_step(statement);
    absl::Status status = code == SQLITE_ROW || code == SQLITE_DONE ? absl::OkStatus() : Failure();
    sqlite3_reset(statement);
    return status;
  }

  std::string file_;
  sqlite3* db_ = nullptr;
  absl::btree_map<const char*, Statement> statements_;
};

class SqliteDriver : public Driver {
 public:
  SqliteDriver(std::string file, FileLock lock) : file_(std::move(file)), lock_(std::move(lock)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect() override {
    auto connection = std::make_unique<SqliteConnection>();
    ABSL_RETURN_IF_ERROR(connection->Open(file_));
    return connection;
  }

  bool shared() const override { return false; }

  void Listen(const std::function<void()>& /*hint*/, const std::stop_token& /*stop*/) override {}

 private:
  std::string file_;
  FileLock lock_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Driver>> OpenSqlite(const std::string& file) {
  // Its memory statistics put every allocation under one mutex. Too late is harmless.
  static const int configured [[maybe_unused]] = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

  std::error_code ignored;
  const std::filesystem::path real = std::filesystem::weakly_canonical(file, ignored);
  std::filesystem::create_directories(real.parent_path(), ignored);
  absl::StatusOr<FileLock> lock = FileLock::Take(absl::StrCat(real.string(), ".lock"));
  if (ReasonOf(lock.status()) == v1::BUSY) {
    return Error(v1::STORE_UNAVAILABLE,
                 absl::StrCat("another tollkeeperd is already using the store in ", file),
                 "stop it, choose another --home, or let both share a PostgreSQL --store");
  }
  ABSL_RETURN_IF_ERROR(lock.status());

  SqliteConnection connection;
  ABSL_RETURN_IF_ERROR(connection.Open(file));
  ABSL_RETURN_IF_ERROR(connection.Migrate());
  return std::make_unique<SqliteDriver>(file, *std::move(lock));
}

}  // namespace tollkeeper::store
