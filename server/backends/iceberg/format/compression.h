#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tollkeeper::backends::iceberg {

// `codec` is "gzip", or one of Avro's: "null", "deflate", "snappy" or "zstandard". Any other is
// UNSUPPORTED. INVALID_DATA if `bytes` are damaged, or grow past `max_bytes`.
absl::StatusOr<std::string> Decompress(std::string_view codec, std::string_view bytes,
                                       size_t max_bytes);

}  // namespace tollkeeper::backends::iceberg
