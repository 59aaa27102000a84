// The little of SQLite and PostgreSQL that a SQL catalog needs.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tollkeeper::backends::iceberg {

struct Database {
  // A SQLite file's absolute path, or a postgresql:// URL.
  std::string location;
  std::string password;
};

// Closing it rolls back an open transaction. Every error is BACKEND_UNAVAILABLE.
class Connection {
 public:
  struct Result {
    // By column name. NULL is the empty string.
    std::vector<std::map<std::string, std::string>> rows;
    int64_t changed = 0;
  };

  // It creates no database.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const Database& database);

  virtual ~Connection() = default;

  // Starts a transaction. PostgreSQL ends it if this daemon is paused, so that its row locks cannot
  // keep other replicas and writers out.
  virtual absl::Status Begin() { return Run("BEGIN", {}).status(); }

  // The parameters are $1, $2 and so on, and appear in that order.
  virtual absl::StatusOr<Result> Run(const char* sql,
                                     const std::vector<std::string>& parameters) = 0;
};

}  // namespace tollkeeper::backends::iceberg
