// What must hold of the CSV reader on any bytes. Shared by the property test and the fuzzer.
#pragma once

#include <filesystem>

#include "tollkeeper/v1/data.pb.h"

namespace tollkeeper::audit::csv {

// Dies unless, read in blocks of `block_bytes`:
// - the rows, their lines and the first error are those of reading one record after another;
// - every reading that is chosen for a whole column converts it, to the values that the parsers
// give;
// - a guess from the first block that converts the whole column gives the same type and values.
// Returns whether the file was a table.
bool CheckReader(const std::filesystem::path& file, size_t block_bytes,
                 const v1::ReadOptions& options, const std::filesystem::path& scratch);

}  // namespace tollkeeper::audit::csv
