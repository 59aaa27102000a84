// Adds up a script's reads and writes, statement by statement.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "server/lineage/diagnostics.h"
#include "server/lineage/dialect.h"
#include "server/lineage/lineage.h"
#include "server/lineage/names.h"

namespace tollkeeper::lineage {

// Flows can number sources times sinks, so the size of the script does not bound them.
inline constexpr size_t kMaxEntries = 1'000'000;  // Tables, and likewise flows.
inline constexpr size_t kMaxAnswerBytes = 64 << 20;
inline constexpr size_t kMaxFlowSteps = 20'000'000;

// Every Name given to it is a Name::Form::kTable. It refuses a script that is over a limit.
class Ledger {
 public:
  Ledger(const Options& options, const Dialect& dialect, Diagnostics& diagnostics)
      : options_(options), dialect_(dialect), diagnostics_(diagnostics) {}

  // What the current statement does, in any order.
  void Read(const Name& name);
  void Write(const Name& name);
  void Create(const Name& name, bool temporary);
  void EndStatement();

  // Ends a temporary table, so that its name means the lasting one again.
  void Drop(const Name& name);
  // False, and nothing changes, unless `from` is a temporary table.
  bool RenameTemporary(const Name& from, const Name& to);

  Lineage Summary() const;

 private:
  using Id = uint32_t;

  struct Table {
    std::string name;  // As first written,
    size_t offset;     // which was here.
    bool temporary = false;
    bool source = false;
    bool sink = false;
    absl::flat_hash_set<Id> origins;  // Of a temporary table: the lasting ones that fed it.
  };

  Id Resolve(const Name& name);
  Id Lasting(const Name& name);
  Id Add(Table table);
  std::string Qualifier(const Name& name) const;
  std::string TemporaryKey(const Name& name) const;
  void AddFlow(Id source, Id sink);
  bool WithinLimits();

  const Options& options_;
  const Dialect& dialect_;
  Diagnostics& diagnostics_;

  std::vector<Table> tables_;
  absl::flat_hash_map<std::string, Id> lasting_;
  absl::flat_hash_map<std::string, Id> temporaries_;
  absl::flat_hash_set<std::pair<Id, Id>> flows_;
  size_t answer_bytes_ = 0;
  size_t flow_steps_ = 0;

  // Of the current statement.
  std::vector<Id> reads_;
  std::vector<Id> writes_;
  std::vector<std::pair<std::string, Id>> new_temporaries_;
};

}  // namespace tollkeeper::lineage
