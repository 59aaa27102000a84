// What a database must offer: ordered keys, snapshots, and one writer at a time. The rules stay
// above SQL, so that every database keeps the same ones.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tollkeeper::store {

// New values by key. No value deletes the key.
using Writes = absl::btree_map<std::string, std::optional<std::string>>;

using Row = std::pair<std::string, std::string>;

// Used by one thread at a time. Errors are STORE_UNAVAILABLE or NO_SPACE, and after one the
// connection is good only for destroying, which abandons its transaction.
class Connection {
 public:
  virtual ~Connection() = default;

  // Both start a transaction, and return the database's time. BeginWrite() first waits until no
  // other daemon is writing.
  virtual absl::StatusOr<absl::Time> BeginRead() = 0;
  virtual absl::StatusOr<absl::Time> BeginWrite() = 0;

  // Those of the keys that exist, in any order.
  virtual absl::StatusOr<std::vector<Row>> Get(std::span<const std::string> keys) = 0;

  // The first `limit` rows with `from` <= key < `to`, in bytewise order.
  virtual absl::StatusOr<std::vector<Row>> Scan(std::string_view from, std::string_view to,
                                                int limit) = 0;

  // Ends the transaction. Ok means durable; after an error, the writes may still have landed.
  virtual absl::Status Commit(const Writes& writes) = 0;
};

// Safe to share between threads.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual absl::StatusOr<std::unique_ptr<Connection>> Connect() = 0;

  // Whether the database is a server, which other daemons may be using too.
  virtual bool shared() const = 0;

  // Until stopped, calls `hint` soon after another daemon commits, and now and then regardless.
  virtual void Listen(const std::function<void()>& hint, const std::stop_token& stop) = 0;
};

// Both bring the schema up to date, and refuse one that is newer than this program.
absl::StatusOr<std::unique_ptr<Driver>> OpenSqlite(const std::string& file);
absl::StatusOr<std::unique_ptr<Driver>> OpenPostgres(const std::string& url,
                                                     const std::string& password);

}  // namespace tollkeeper::store
