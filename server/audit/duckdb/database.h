// A private DuckDB database that can read the files it was given, and nothing else.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "server/audit/duckdb/api.h"
#include "server/audit/duckdb/instances.h"
#include "server/audit/engine.h"

namespace tollkeeper::audit {

// Starts the names that the audit gives to its own columns and functions. Callers' SQL may not use
// it.
inline constexpr std::string_view kPrivatePrefix = "tk__";

class DuckDbDialect : public Dialect {
 public:
  std::string IsOneOf(std::string_view text, std::string_view literals, int count) const override;
};

class DuckDb : public Connection {
 public:
  // Gets a batch of hashes and a number beside each, from any thread, and gives an answer for each.
  using HashFunction =
      std::function<void(std::span<const uint64_t> hashes, const int64_t* numbers, bool* answers)>;

  // With any files, it may also read the scratch folder. It is in memory, unless `database` names a
  // database file, which is then opened read-only.
  static absl::StatusOr<std::unique_ptr<DuckDb>> Open(
      const std::vector<std::filesystem::path>& files, const Workspace& workspace,
      const std::filesystem::path& database = {});
  ~DuckDb() override;

  const Dialect& dialect() const override { return dialect_; }
  absl::StatusOr<std::vector<TextRow>> Query(const std::string& select) override;
  absl::StatusOr<std::vector<Field>> Describe(const std::string& select) override;
  absl::StatusOr<Usage> Vet(const std::string& select) override;
  absl::Status Export(const std::string& select, const std::filesystem::path& file) override;

  using Statement = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;
  absl::Status Prepare(const std::string& select, Statement& statement);
  // Runs a statement of the daemon's own, which need not be a SELECT.
  absl::Status Execute(const std::string& sql);
  // The error for one of DuckDB's messages.
  absl::Status Failure(const char* message);

  // Adds an SQL function (UBIGINT, BIGINT) -> BOOLEAN, and returns its name. Never pass it NULL.
  absl::StatusOr<std::string> AddFunction(HashFunction function);

  // A private name that has not been given out before.
  std::string NewName();

  // Expires with this object. A function must refuse to run from then on, since it may outlast it.
  std::weak_ptr<void> lifetime() const { return lifetime_; }

  duckdb_connection handle() const { return connection_.handle; }

 private:
  explicit DuckDb(const Workspace& workspace) : workspace_(workspace) {}

  bool is_fileless() const { return pool_ != nullptr && files_.empty(); }

  absl::Status Confine();
  void Watch();

  const Workspace& workspace_;
  const DuckDbDialect dialect_{};
  std::vector<std::filesystem::path> files_;
  // Where the instance came from, if it was not started here.
  InstancePool* pool_ = nullptr;
  bool failed_ = false;
  std::shared_ptr<void> lifetime_ = std::make_shared<char>();
  std::unique_ptr<Instance> instance_;
  Owned<duckdb_connection, duckdb_disconnect> connection_;
  std::jthread watchdog_;
};

}  // namespace tollkeeper::audit
