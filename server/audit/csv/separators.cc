#include "server/audit/csv/separators.h"

#include <bit>

// One target for each width of vector is enough, and keeps the build short.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/audit/csv/separators.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tollkeeper::audit::csv::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A bit for each of 64 bytes.
struct Masks {
  uint64_t delimiters = 0;
  uint64_t feeds = 0;
  uint64_t returns = 0;
  uint64_t quotes = 0;
  uint64_t high = 0;
};

HWY_INLINE Masks Classify(const char* text, char delimiter) {
  const hn::CappedTag<int8_t, 64> d;
  Masks masks;
  for (size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const int8_t*>(text + at));
    masks.delimiters |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, delimiter))) << at;
    masks.feeds |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, '\n'))) << at;
    masks.returns |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, '\r'))) << at;
    masks.quotes |= hn::BitsFromMask(d, hn::Eq(bytes, hn::Set(d, '"'))) << at;
    masks.high |= hn::BitsFromMask(d, hn::Lt(bytes, hn::Zero(d))) << at;
  }
  return masks;
}

// Each bit becomes the parity of the bits up to it.
HWY_INLINE uint64_t RunningParity(uint64_t bits) {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ bits << 32;
}

// Writes more offsets than there are bits, which is cheaper than a branch for each.
HWY_INLINE uint32_t* WriteOffsets(uint64_t bits, uint32_t base, uint32_t* out) {
  uint32_t* const end = out + std::popcount(bits);
#if HWY_TARGET <= HWY_AVX3_DL
  const hn::Full512<uint8_t> bytes;
  const hn::Full512<uint32_t> words;
  const hn::Full128<uint8_t> quarter;
  auto places = hn::Compress(hn::Iota(bytes, 0), hn::Mask512<uint8_t>{bits});
  while (true) {
    const auto first = hn::PromoteTo(words, hn::ResizeBitCast(quarter, places));
    hn::StoreU(hn::Add(first, hn::Set(words, base)), words, out);
    out += 16;
    if (out >= end) break;
    places = hn::SlideDownBlocks<1>(bytes, places);
  }
#else
  do {
#pragma GCC unroll 10
    for (int i = 0; i < 10; ++i, bits &= bits - 1) *out++ = base + std::countr_zero(bits);
  } while (out < end);
#endif
  return end;
}

// Parity tells what is inside quotes only if every quote is where RFC 4180 puts one. That is
// checked on the way: an opening quote follows a separator or a closing quote, and the reverse.
Separators Find(const char* text, size_t begin, size_t last, size_t size, char delimiter,
                uint32_t* out) {
  Separators result;
  uint32_t* next = out;
  // What the previous 64 bytes ended with.
  uint64_t was_inside = 0;
  uint64_t was_edge = 1;
  uint64_t was_closing = 0;
  uint64_t was_return = 0;
  uint64_t high = 0;
  for (size_t at = begin; at < size; at += 64) {
    const Masks masks = Classify(text + at, delimiter);
    uint64_t separators = masks.delimiters | masks.feeds;
    uint64_t faults = 0;
    if ((masks.returns | was_return) != 0) {
      faults = (masks.returns << 1 | was_return) & ~masks.feeds;
      was_return = masks.returns >> 63;
      result.has_returns = true;
    }
    uint64_t edges = separators;
    if ((masks.quotes | was_inside | was_closing) != 0) {
      const uint64_t inside = RunningParity(masks.quotes) ^ was_inside;
      const uint64_t closing = masks.quotes & ~inside;
      separators &= ~inside;
      edges = separators | closing;
      faults |= masks.quotes & inside & ~(edges << 1 | was_edge);
      faults |= (closing << 1 | was_closing) & ~(separators | masks.quotes | masks.returns);
      was_inside = 0 - (inside >> 63);
      was_closing = closing >> 63;
      result.has_quotes = true;
    }
    was_edge = edges >> 63;

    uint64_t kept = ~uint64_t{0};
    if (at + 64 > last) {
      uint64_t ends = separators & masks.feeds;
      if (last > at) ends &= kept << (last - at);
      if (size - at < 64) ends &= ~(kept << (size - at));
      result.found = ends != 0;
      kept = ends ^ (ends - 1);
    }
    if ((faults & kept) != 0) return {};
    high |= masks.high & kept;
    result.lines += std::popcount(masks.feeds & kept);
    result.rows += std::popcount(masks.feeds & separators & kept);
    next = WriteOffsets(separators & kept, at, next);
    if (result.found) break;
  }
  result.count = next - out;
  result.ascii = high == 0;
  return result;
}

}  // namespace tollkeeper::audit::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tollkeeper::audit::csv {

HWY_EXPORT(Find);

Separators FindSeparators(const char* text, size_t begin, size_t last, size_t size, char delimiter,
                          uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(Find)(text, begin, last, size, delimiter, out);
}

}  // namespace tollkeeper::audit::csv
#endif
