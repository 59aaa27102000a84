#include "server/lineage/ledger.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tollkeeper::lineage {
namespace {

template <typename T>
void SortAndDeduplicate(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

// The length of the prefix by which PostgreSQL or BigQuery names the session's own schema, or 0.
size_t SessionPrefixLength(std::string_view key) {
  for (const std::string_view prefix : {"pg_temp.", "_session."}) {
    if (key.starts_with(prefix)) return prefix.size();
  }
  return 0;
}

}  // namespace

void Ledger::Read(const Name& name) { reads_.push_back(Resolve(name)); }

void Ledger::Write(const Name& name) { writes_.push_back(Resolve(name)); }

void Ledger::Create(const Name& name, bool temporary) {
  if (!temporary && SessionPrefixLength(name.key) == 0 &&
      !(dialect_.hash_temporaries && name.key.starts_with('#'))) {
    writes_.push_back(Lasting(name));
    return;
  }
  // The statement that makes it still reads whatever had the name before.
  writes_.push_back(Add({.temporary = true}));
  new_temporaries_.emplace_back(TemporaryKey(name), writes_.back());
}

void Ledger::EndStatement() {
  SortAndDeduplicate(reads_);
  SortAndDeduplicate(writes_);
  for (const Id read : reads_) {
    Table& table = tables_[read];
    table.source |= !table.temporary && !table.sink;
    for (const Id written : writes_) {
      if (!WithinLimits()) return;
      if (read == written) continue;
      ++flow_steps_;
      if (!table.temporary) AddFlow(read, written);
      for (const Id origin : table.origins) AddFlow(origin, written);
    }
  }
  for (const Id written : writes_) tables_[written].sink = !tables_[written].temporary;
  for (auto& [key, id] : new_temporaries_) temporaries_[std::move(key)] = id;
  reads_.clear();
  writes_.clear();
  new_temporaries_.clear();
  WithinLimits();
}

void Ledger::Drop(const Name& name) { temporaries_.erase(TemporaryKey(name)); }

bool Ledger::RenameTemporary(const Name& from, const Name& to) {
  const auto entry = temporaries_.extract(TemporaryKey(from));
  if (entry) temporaries_[TemporaryKey(to)] = entry.mapped();
  return !entry.empty();
}

Lineage Ledger::Summary() const {
  Lineage lineage;
  for (const Table& table : tables_) {
    if (table.source) lineage.sources.push_back(table.name);
    if (table.sink) lineage.sinks.push_back(table.name);
  }
  for (const auto& [source, sink] : flows_) {
    // Two tables can share a spelling: "Orders" and Orders differ in PostgreSQL.
    if (tables_[source].name == tables_[sink].name) continue;
    lineage.flows.push_back({tables_[source].name, tables_[sink].name});
  }
  SortAndDeduplicate(lineage.sources);
  SortAndDeduplicate(lineage.sinks);
  SortAndDeduplicate(lineage.flows);
  return lineage;
}

Ledger::Id Ledger::Resolve(const Name& name) {
  if (!temporaries_.empty()) {
    const auto found = temporaries_.find(TemporaryKey(name));
    if (found != temporaries_.end()) return found->second;
  }
  return Lasting(name);
}

Ledger::Id Ledger::Lasting(const Name& name) {
  const std::string qualifier = Qualifier(name);
  const auto [entry, added] =
      lasting_.try_emplace(Fold(qualifier, dialect_) + name.key, tables_.size());
  if (added) return Add({.name = qualifier + name.text, .offset = name.offset});
  // Subqueries are not parsed in the order that they are written.
  if (Table& table = tables_[entry->second]; name.offset < table.offset) {
    table.name = qualifier + name.text;
    table.offset = name.offset;
  }
  return entry->second;
}

Ledger::Id Ledger::Add(Table table) {
  answer_bytes_ += table.name.size();
  tables_.push_back(std::move(table));
  WithinLimits();
  return tables_.size() - 1;
}

// What the defaults put before `name`. It counts dots, since BigQuery quotes a path as a whole.
std::string Ledger::Qualifier(const Name& name) const {
  std::string qualifier;
  auto dots = std::ranges::count(name.text, '.');
  if (dots == 0 && !options_.default_schema.empty()) {
    qualifier = options_.default_schema + '.';
    dots = std::ranges::count(qualifier, '.');
  }
  if (dots == 1 && !options_.default_catalog.empty()) {
    qualifier.insert(0, options_.default_catalog + '.');
  }
  return qualifier;
}

std::string Ledger::TemporaryKey(const Name& name) const {
  if (dialect_.schema_temporaries) return Fold(Qualifier(name), dialect_) + name.key;
  return name.key.substr(SessionPrefixLength(name.key));
}

void Ledger::AddFlow(Id source, Id sink) {
  ++flow_steps_;
  if (tables_[sink].temporary) {
    tables_[sink].origins.insert(source);
  } else if (source != sink && flows_.emplace(source, sink).second) {
    answer_bytes_ += tables_[source].name.size() + tables_[sink].name.size();
  }
}

bool Ledger::WithinLimits() {
  if (tables_.size() > kMaxEntries || flows_.size() > kMaxEntries ||
      answer_bytes_ > kMaxAnswerBytes || flow_steps_ > kMaxFlowSteps) {
    diagnostics_.Refuse("the SQL has too many tables, or flows between them; split the script");
  }
  return diagnostics_.ok();
}

}  // namespace tollkeeper::lineage
