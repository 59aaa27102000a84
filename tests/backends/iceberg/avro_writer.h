// Avro's binary encoding, for making manifests and broken ones.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace tollkeeper::backends::iceberg {

inline std::string Long(int64_t value) {
  std::string bytes;
  uint64_t rest = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
  return bytes + static_cast<char>(rest);
}

inline std::string String(std::string_view text) {
  return absl::StrCat(Long(std::ssize(text)), text);
}

// A file of one block, which is already compressed with `codec`.
inline std::string AvroFile(std::string_view schema, int64_t count, std::string_view block,
                            std::string_view codec = "null") {
  constexpr std::string_view kSync = "0123456789abcdef";
  return absl::StrCat("Obj\x01", Long(2), String("avro.schema"), String(schema),
                      String("avro.codec"), String(codec), Long(0), kSync, Long(count),
                      String(block), kSync);
}

}  // namespace tollkeeper::backends::iceberg
