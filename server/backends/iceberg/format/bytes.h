#pragma once

#include <cstdint>
#include <string_view>

namespace tollkeeper::backends::iceberg {

// Reads the integers that Avro and Thrift's compact protocol share. After its first failure it has
// nothing left and returns zeros, so a caller may check ok() once, at the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) Fail();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint8_t Byte() {
    const std::string_view taken = Take(1);
    return taken.empty() ? 0 : taken.front();
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      value |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return ok_ ? value : 0;
    }
    Fail();
    return 0;
  }

  int64_t ZigZag() {
    const uint64_t value = Varint();
    return static_cast<int64_t>((value >> 1) ^ -(value & 1));
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tollkeeper::backends::iceberg
