// Transactions on one of the PostgreSQL connections in the settings.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/settings/settings.h"

struct pg_conn;

namespace tollkeeper::backends::postgres {

// A text as SQL, which reads the same under any server setting.
std::string Literal(std::string_view text);

// Values as text. NULL is empty, and booleans are "t" and "f".
using Row = std::vector<std::string>;

// Errors carry the server's sentence but never its details, which can hold rows. A value or a row
// that the server refuses is INVALID_DATA, a missing privilege is UNSUPPORTED, and nearly all else
// BACKEND_UNAVAILABLE.
class Transaction {
 public:
  explicit Transaction(pg_conn* connection) : connection_(connection) {}

  // One statement, with $1, $2 and so on.
  absl::StatusOr<std::vector<Row>> Query(const std::string& sql, const Row& parameters = {});

  // The first value of the first row, or nothing.
  absl::StatusOr<std::string> Value(const std::string& sql, const Row& parameters = {});

  // Any number of statements.
  absl::Status Run(const std::string& sql);

 private:
  pg_conn* connection_;
};

// Whether an error says that the role lacks a privilege, or that a lock was not granted in time.
bool IsDenied(const absl::Status& status);
bool IsLockTimeout(const absl::Status& status);

// Safe to share between threads. It connects when first used, and again whenever it must.
class Database {
 public:
  // Whether a section of [connections] has a PostgreSQL URL.
  static bool IsPostgres(const settings::Section& connection);

  // Reads its `url`, and `password_env` or `password_file`.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const settings::Section& connection,
                                                        absl::Duration lock_timeout);

  // The role that the URL names, if it names one.
  const std::string& role() const { return role_; }

  // Runs `body` at READ COMMITTED, and commits durably if it succeeds. After an error from the
  // commit itself, it may have committed.
  absl::Status Transact(absl::FunctionRef<absl::Status(Transaction&)> body);

 private:
  using Connection = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

  Database() = default;
  absl::StatusOr<Connection> Connect() const;
  absl::StatusOr<Connection> Begin();

  std::string name_;
  std::string url_;
  std::string password_;
  std::string role_;
  std::string begin_;
  std::mutex mutex_;
  std::vector<Connection> idle_;
};

}  // namespace tollkeeper::backends::postgres
