// The table in which a publish records itself, in its own transaction. An attempt has one row,
// which either its publish or its recovery writes. The primary key lets only the first one in.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/backends/postgres/database.h"
#include "server/core/text.h"
#include "server/core/version.pb.h"

namespace tollkeeper::backends::postgres {

class Ledger {
 public:
  explicit Ledger(std::string_view schema) : name_(SqlName(schema) + ".versions") {}

  // Gives the version a new attempt.
  static void StartAttempt(Version& version);

  absl::StatusOr<bool> Exists(Transaction& sql) const;
  absl::Status Create(Transaction& sql) const;

  // Changes with every publish of the table.
  absl::StatusOr<std::string> Latest(Transaction& sql, const std::string& oid) const;

  // Says that the attempt landed, if the transaction commits. False if it was fenced, or if the
  // session has landed before. Hold the table's lock, which keeps its publishes in order.
  absl::StatusOr<bool> Record(Transaction& sql, const Version& version,
                              const std::string& oid) const;

  // Waits for a Record() of the attempt that is in flight, and rules out any later one.
  absl::Status Fence(Transaction& sql, const Version& version) const;

  absl::StatusOr<bool> HasLanded(Transaction& sql, const Version& version) const;

  // Forgets the old attempts of sessions that are not live, but for each table's latest publish.
  absl::Status Prune(Database& database, absl::Time before,
                     absl::FunctionRef<bool(std::string_view)> is_live) const;

 private:
  std::string name_;
};

}  // namespace tollkeeper::backends::postgres
