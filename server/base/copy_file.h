#pragma once

#include <cstdint>
#include <limits>

namespace tollkeeper {

// Fills the empty file `to` with up to `size` bytes of `from`, by reflink where the file system has
// them. The disk starts on them meanwhile, so that a sync has little left to wait for. If it
// returns false, errno says why.
bool CopyFile(int from, int to, int64_t size = std::numeric_limits<int64_t>::max());

}  // namespace tollkeeper
