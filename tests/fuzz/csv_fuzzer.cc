// The first two bytes choose the block size and what is declared. The rest is a CSV file.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/log/check.h"
#include "tests/audit/reader_invariants.h"

namespace {

tollkeeper::v1::ReadOptions OptionsFrom(uint8_t choice) {
  tollkeeper::v1::ReadOptions options;
  if (choice % 8 == 1) options.set_delimiter(" ");
  if (choice % 8 == 2) options.set_decimal_mark(",");
  if (choice % 8 == 3) options.set_header_line(choice / 8);
  if (choice % 8 == 4) options.set_date_format("%d.%m.%y");
  return options;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("input", 0);
  static const std::filesystem::path scratch = [] {
    std::string folder = std::filesystem::temp_directory_path() / "tollkeeper-fuzz-XXXXXX";
    CHECK(mkdtemp(folder.data()) != nullptr);
    return folder;
  }();
  if (size < 2) return 0;
  // A few compressed bytes can expand to more than the checks get through in time.
  if (size > 200 && (data[2] == 0x1F || data[2] == 0x28 || data[2] == 0x50)) return 0;
  CHECK_EQ(ftruncate(file, 0), 0);
  CHECK_EQ(pwrite(file, data + 2, size - 2, 0), static_cast<ssize_t>(size - 2));
  std::filesystem::create_directory(scratch);
  tollkeeper::audit::csv::CheckReader("/proc/self/fd/" + std::to_string(file), 4 + data[0],
                                      OptionsFrom(data[1]), scratch);
  std::filesystem::remove_all(scratch);
  return 0;
}
