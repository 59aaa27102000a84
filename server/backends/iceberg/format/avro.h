// Reads Avro container files by Iceberg's field ids, since writers disagree on field names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tollkeeper::backends::iceberg::avro {

// A decoded value. Its parts follow it in memory, so use it in place. A union is the branch that it
// took, an enum is its index, and a map is the list of its values.
struct Value {
  enum Kind : uint8_t { kNull, kBoolean, kInteger, kReal, kString, kBytes, kRecord, kList };

  // A record's field, or a null.
  const Value& Field(int64_t id) const;

  // Visits a record's fields or a list's items.
  void ForEach(auto visit) const {
    for (const Value* part = this + 1; part != this + span; part += part->span) visit(*part);
  }

  Kind kind = kNull;
  // How many values it is, with all of its parts.
  uint32_t span = 1;
  // As a record's field. Negative if it has none.
  int64_t field_id = -1;
  int64_t integer = 0;
  double real = 0;
  std::string_view bytes;
};

// Visits each record of `file`, which is valid only during the call. Any input is safe: memory and
// time are bounded. INVALID_DATA if it is damaged, and UNSUPPORTED for an unknown codec.
absl::Status Read(std::string_view file, absl::FunctionRef<absl::Status(const Value&)> visit);

// A file with no records. `schema` is JSON.
std::string EmptyFile(std::string_view schema);

}  // namespace tollkeeper::backends::iceberg::avro
