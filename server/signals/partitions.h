#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/core/names.h"
#include "server/core/records.pb.h"

namespace tollkeeper::signals {

// One table's signal records, indexed so that a cascade over years of partitions stays linear.
class Partitions {
 public:
  explicit Partitions(std::vector<SignalRecord> records = {}) {
    for (SignalRecord& record : records) {
      std::set<std::string> keys;
      for (const auto& [key, value] : record.context()) keys.insert(key);
      shapes_[keys].records.push_back(std::move(record));
    }
  }

  // Those whose contexts agree with `context`.
  std::vector<const SignalRecord*> Near(const Context& context) {
    std::vector<const SignalRecord*> near;
    for (auto& [keys, shape] : shapes_) {
      std::vector<std::string> shared;
      for (const std::string& key : keys) {
        if (context.contains(key)) shared.push_back(key);
      }
      const auto [index, fresh] = shape.indexes.try_emplace(shared);
      for (size_t i = 0; fresh && i < shape.records.size(); ++i) {
        index->second[Values(shape.records[i].context(), shared)].push_back(i);
      }
      for (const size_t i : index->second[Values(context, shared)]) {
        near.push_back(&shape.records[i]);
      }
    }
    return near;
  }

 private:
  using Strings = std::vector<std::string>;

  // The records that have one set of keys; and for some of those keys, their places by value.
  struct Shape {
    std::vector<SignalRecord> records;
    std::map<Strings, std::map<Strings, std::vector<size_t>>> indexes;
  };

  static Strings Values(const Context& context, const Strings& keys) {
    Strings values;
    for (const std::string& key : keys) values.push_back(context.at(key));
    return values;
  }

  std::map<std::set<std::string>, Shape> shapes_;
};

}  // namespace tollkeeper::signals
