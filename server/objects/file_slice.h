#pragma once

#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>

#include "absl/status/statusor.h"

namespace tollkeeper::objects {

// `size` bytes of a file as a stream that can read and seek, in constant memory.
absl::StatusOr<std::shared_ptr<std::iostream>> OpenSlice(const std::filesystem::path& file,
                                                         int64_t offset, int64_t size);

}  // namespace tollkeeper::objects
