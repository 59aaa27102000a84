#include "server/store/transaction.h"

#include <algorithm>

#include "server/core/error.h"
#include "server/core/time.h"

namespace tollkeeper::store {

void Snapshot::Prefetch(std::vector<std::string> keys) {
  std::erase_if(keys, [&](const std::string& key) { return !fetched_.try_emplace(key).second; });
  if (keys.empty() || !failure_.ok()) return;
  absl::StatusOr<std::vector<Row>> rows = connection_.Get(keys);
  failure_.Update(rows.status());
  if (!rows.ok()) return;
  for (auto& [key, value] : *rows) fetched_[key] = std::move(value);
}

const std::optional<std::string>& Snapshot::Find(const std::string& key) {
  for (const Writes* writes : {&pending_, &settled_}) {
    if (const auto found = writes->find(key); found != writes->end()) return found->second;
  }
  if (const auto found = fetched_.find(key); found != fetched_.end()) return found->second;
  Prefetch({key});
  return fetched_[key];
}

void Snapshot::ScanBytes(const std::string& prefix, std::string_view after,
                         absl::FunctionRef<bool(const std::string&, const std::string&)> visit) {
  // Keys are UTF-8, in which this byte never occurs.
  const std::string end = prefix + '\xff';
  std::string from = std::max(prefix, after.empty() ? "" : std::string(after) + '\0');
  for (int limit = 16; from < end && failure_.ok(); limit = std::min(limit * 4, 1024)) {
    absl::StatusOr<std::vector<Row>> rows = connection_.Scan(from, end, limit);
    failure_.Update(rows.status());
    if (!rows.ok()) return;
    const std::string to = std::ssize(*rows) < limit ? end : rows->back().first + '\0';

    Writes page(std::make_move_iterator(rows->begin()), std::make_move_iterator(rows->end()));
    for (const Writes* writes : {&settled_, &pending_}) {
      for (auto at = writes->lower_bound(from); at != writes->end() && at->first < to; ++at) {
        page[at->first] = at->second;
      }
    }
    for (const auto& [key, value] : page) {
      if (value && !visit(key, *value)) return;
    }
    from = to;
  }
}

bool Snapshot::Parse(std::string_view key, std::string_view bytes,
                     google::protobuf::MessageLite& record) {
  if (record.ParseFromString(bytes)) return true;
  failure_.Update(
      Error(v1::INTERNAL, absl::StrCat("the store's record ", Quoted(key), " is damaged")));
  return false;
}

void Transaction::Append(v1::Event event) {
  event.set_revision(revision());
  *event.mutable_time() = ToProto(now());
  *entry_.add_events() = std::move(event);
}

void Transaction::Keep() {
  if (!entry_.events().empty() || !entry_.expiring().empty()) {
    LogHead log = head();
    v1::Cursor& cursor = *log.mutable_newest();
    cursor.set_revision(cursor.revision() + 1);
    cursor.set_epoch(epoch_);
    *entry_.mutable_cursor() = cursor;
    *entry_.mutable_time() = ToProto(now());
    Put(keys::Log(cursor.revision()), entry_);
    Put(keys::Head(), log);
    entries_.push_back(std::move(entry_));
  }
  for (auto& [key, value] : pending_) settled_[key] = std::move(value);
  Drop();
}

void Transaction::Drop() {
  pending_.clear();
  entry_.Clear();
}

}  // namespace tollkeeper::store
