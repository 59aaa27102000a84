// Manifest lists, manifests and Parquet footers come from writers: no bytes may crash their
// readers.
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "server/backends/iceberg/format/manifest.h"
#include "server/backends/iceberg/format/parquet.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace iceberg = tollkeeper::backends::iceberg;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  constexpr iceberg::PartitionField kSpec[] = {{.id = 1000, .identity_of = 1}};
  constexpr int64_t kBounded[] = {1, 2};
  iceberg::ParseManifestList(bytes).IgnoreError();
  iceberg::ParseManifest(bytes, {.sequence_number = 1}, kSpec, kBounded).IgnoreError();
  iceberg::parquet::ParseFooter(bytes).IgnoreError();
  return 0;
}
