#include "server/ops/deadlines.h"

#include <algorithm>

#include "server/core/time.h"

namespace tollkeeper::ops {
namespace {

namespace keys = store::keys;

store::Key<v1::Contract> ContractOf(const TableRecord& table) {
  return keys::Contract(table.name(), table.contract_version());
}

store::Key<PublishRecord> LastPublishOf(const TableRecord& table) {
  return keys::History(table.name()) / keys::NewestFirst(table.publish_count());
}

absl::Duration MaxAge(const v1::Contract& contract) {
  absl::Duration age = absl::InfiniteDuration();
  for (const v1::Check& check : contract.checks()) {
    if (check.has_freshness() && check.severity() != v1::Check::SEVERITY_WARN) {
      age = std::min(age, FromProto(check.freshness().max_age()));
    }
  }
  return age;
}

}  // namespace

std::vector<Deadline> Deadlines(store::Snapshot& snapshot, std::span<const TableRecord> tables) {
  std::vector<std::string> wanted;
  for (const TableRecord& table : tables) {
    if (table.contract_version() == 0) continue;
    wanted.push_back(ContractOf(table).bytes);
    wanted.push_back(LastPublishOf(table).bytes);
  }
  snapshot.Prefetch(std::move(wanted));

  std::vector<Deadline> deadlines;
  for (const TableRecord& table : tables) {
    if (table.contract_version() == 0) continue;
    const v1::Contract contract = snapshot.Get(ContractOf(table)).value_or(v1::Contract());
    const absl::Duration age = MaxAge(contract);
    if (age == absl::InfiniteDuration()) continue;
    const std::optional<PublishRecord> last = snapshot.Get(LastPublishOf(table));
    deadlines.push_back(
        {table.name(), FromProto(last ? last->time() : contract.apply_time()) + age});
  }
  return deadlines;
}

}  // namespace tollkeeper::ops
