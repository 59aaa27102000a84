#include "server/backends/iceberg/format/compression.h"

#define ZLIB_CONST
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <bit>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

constexpr size_t kChunkBytes = 16 << 10;

std::optional<std::string> Inflate(std::string_view bytes, int window_bits, size_t max_bytes) {
  z_stream stream{};
  if (bytes.size() > std::numeric_limits<uInt>::max()) return std::nullopt;
  if (inflateInit2(&stream, window_bits) != Z_OK) return std::nullopt;
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  std::string out;
  int code = Z_OK;
  while (code == Z_OK && out.size() <= max_bytes) {
    char chunk[kChunkBytes];
    stream.next_out = reinterpret_cast<Bytef*>(chunk);
    stream.avail_out = sizeof chunk;
    code = inflate(&stream, Z_NO_FLUSH);
    out.append(chunk, sizeof chunk - stream.avail_out);
  }
  if (code != Z_STREAM_END) return std::nullopt;
  return out;
}

std::optional<std::string> Unzstd(std::string_view bytes, size_t max_bytes) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     &ZSTD_freeDCtx);
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  std::string out;
  while (out.size() <= max_bytes) {
    char chunk[kChunkBytes];
    ZSTD_outBuffer buffer{chunk, sizeof chunk, 0};
    const size_t pending = ZSTD_decompressStream(context.get(), &buffer, &in);
    if (ZSTD_isError(pending)) break;
    out.append(chunk, buffer.pos);
    if (in.pos == in.size && pending == 0) return out;
    if (in.pos == in.size && buffer.pos == 0) break;
  }
  return std::nullopt;
}

// Avro follows the compressed bytes with the big-endian CRC-32 of the original ones.
std::optional<std::string> Unsnappy(std::string_view bytes, size_t max_bytes) {
  static_assert(std::endian::native == std::endian::little);
  uint32_t checksum = 0;
  if (bytes.size() < sizeof checksum) return std::nullopt;
  bytes.remove_suffix(sizeof checksum);
  std::memcpy(&checksum, bytes.data() + bytes.size(), sizeof checksum);
  size_t size = 0;
  std::string out;
  if (!snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size) || size > max_bytes ||
      !snappy::IsValidCompressedBuffer(bytes.data(), bytes.size()) ||
      !snappy::Uncompress(bytes.data(), bytes.size(), &out) ||
      crc32_z(0, reinterpret_cast<const Bytef*>(out.data()), size) != std::byteswap(checksum)) {
    return std::nullopt;
  }
  return out;
}

}  // namespace

absl::StatusOr<std::string> Decompress(std::string_view codec, std::string_view bytes,
                                       size_t max_bytes) {
  std::optional<std::string> out;
  if (codec == "null") {
    out = bytes;
  } else if (codec == "deflate") {
    out = Inflate(bytes, -MAX_WBITS, max_bytes);
  } else if (codec == "gzip") {
    out = Inflate(bytes, MAX_WBITS + 16, max_bytes);
  } else if (codec == "zstandard") {
    out = Unzstd(bytes, max_bytes);
  } else if (codec == "snappy") {
    out = Unsnappy(bytes, max_bytes);
  } else {
    return Error(v1::UNSUPPORTED, absl::StrCat("the codec ", Quoted(codec), " is not supported"));
  }
  if (!out || out->size() > max_bytes) {
    return Error(v1::INVALID_DATA, absl::StrCat("its ", codec, " data is damaged, or longer than ",
                                                max_bytes, " bytes"));
  }
  return *std::move(out);
}

}  // namespace tollkeeper::backends::iceberg
