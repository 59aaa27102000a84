// Typed views of the store.
//
// Reads return no errors. After a failure they find nothing, and the store then discards whatever
// the function that used them decided, and reports the failure. So such a function must change
// nothing but its transaction and its own result.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "server/store/driver.h"
#include "server/store/keys.h"

namespace tollkeeper::store {

// The store as of one moment.
class Snapshot {
 public:
  Snapshot(Connection& connection, absl::Time now) : connection_(connection), now_(now) {}

  template <typename Record>
  std::optional<Record> Get(const Key<Record>& key) {
    const std::optional<std::string>& bytes = Find(key.bytes);
    std::optional<Record> record;
    if (bytes) Parse(key.bytes, *bytes, record.emplace());
    return record;
  }

  // Calls `visit(key, record)` in the order of the keys, starting behind `after`, for as long as it
  // returns true. What it writes meanwhile may or may not be visited.
  template <typename Record, typename Visit>
  void Scan(const Range<Record>& range, Visit visit, std::string_view after = {}) {
    ScanBytes(range.prefix, after, [&](const std::string& key, const std::string& bytes) {
      Record record;
      return Parse(key, bytes, record) && visit(key, record);
    });
  }

  template <typename Record>
  std::vector<Record> All(const Range<Record>& range) {
    std::vector<Record> records;
    Scan(range, [&](const std::string& /*key*/, Record& record) {
      records.push_back(std::move(record));
      return true;
    });
    return records;
  }

  // Reads keys in one round trip, ahead of their Get().
  void Prefetch(std::vector<std::string> keys);

  LogHead head() { return Get(keys::Head()).value_or(LogHead()); }

  // By the database's clock, which all replicas share.
  absl::Time now() const { return now_; }

  const absl::Status& failure() const { return failure_; }

 protected:
  // What the current change wrote, and what the changes before it in the same commit did.
  Writes pending_;
  Writes settled_;

 private:
  const std::optional<std::string>& Find(const std::string& key);
  void ScanBytes(const std::string& prefix, std::string_view after,
                 absl::FunctionRef<bool(const std::string&, const std::string&)> visit);
  bool Parse(std::string_view key, std::string_view bytes, google::protobuf::MessageLite& record);

  Connection& connection_;
  absl::Time now_;
  absl::flat_hash_map<std::string, std::optional<std::string>> fetched_;
  absl::Status failure_;
};

// A snapshot that nobody else is changing, and that sees its own writes.
class Transaction : public Snapshot {
 public:
  Transaction(Connection& connection, absl::Time now, std::string epoch)
      : Snapshot(connection, now), epoch_(std::move(epoch)) {}

  template <typename Record>
  void Put(const Key<Record>& key, const Record& record) {
    pending_[key.bytes] = record.SerializeAsString();
  }

  template <typename Record>
  void Delete(const Key<Record>& key) {
    pending_[key.bytes] = std::nullopt;
  }

  // Adds an event to this change's revision, and sets its revision and time.
  void Append(v1::Event event);

  // Has retention remove the record along with this change's revision.
  template <typename Record>
  void Expire(const Key<Record>& key) {
    entry_.add_expiring(key.bytes);
  }

  // The revision that this change takes, if it calls Append() or Expire().
  int64_t revision() { return head().newest().revision() + 1; }

 private:
  friend class Store;

  // Each ends one change of the commit.
  void Keep();
  void Drop();

  std::string epoch_;
  LogEntry entry_;
  std::vector<LogEntry> entries_;
};

}  // namespace tollkeeper::store
