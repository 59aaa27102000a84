// Finds the separators of well-behaved CSV with vector instructions, chosen at run time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tollkeeper::audit::csv {

// How far past its text FindSeparators() reads, and past its results it writes.
inline constexpr size_t kPadding = 128;

struct Separators {
  // False if the text needs ReadRecord(): it has a lone CR, a quote in an odd place, or no end.
  bool found = false;
  size_t count = 0;
  // Those that are line feeds.
  size_t rows = 0;
  // Line feeds, with those inside quotes.
  size_t lines = 0;
  bool has_quotes = false;
  bool has_returns = false;
  bool ascii = true;
};

// Writes to `out` the offsets of the delimiters and line feeds outside quotes. It starts at
// `begin`, where a row starts, and ends with the first such line feed in [last, size).
Separators FindSeparators(const char* text, size_t begin, size_t last, size_t size, char delimiter,
                          uint32_t* out);

}  // namespace tollkeeper::audit::csv
