#include "server/audit/key_hashes.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kSlabBytes = 4 << 20;
constexpr size_t kCacheLineEntries = 8;
// What a tie costs in a hash set, with its slack.
constexpr size_t kTieBytes = 32;

// Mapped, so that it goes back to the system when the audit ends.
std::shared_ptr<uint64_t> NewSlab(bool huge_pages) {
  void* slab =
      mmap(nullptr, kSlabBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  PCHECK(slab != MAP_FAILED) << "out of memory";
#ifdef MADV_HUGEPAGE
  if (huge_pages) madvise(slab, kSlabBytes, MADV_HUGEPAGE);
#endif
  return {static_cast<uint64_t*>(slab), [](uint64_t* mapped) { munmap(mapped, kSlabBytes); }};
}

// Leaves in `entries` only those that share a slot of a large bitmap with another, as ties must.
void KeepSuspects(std::vector<uint64_t>& entries, int unused_bits, uint64_t zone_mask,
                  std::vector<uint64_t>& bitmap) {
  const int bits = std::bit_width(entries.size() | 64) + 4;
  const auto slot = [&](uint64_t entry) {
    return (entry & ~zone_mask) << unused_bits >> (64 - bits);
  };
  // Side by side: the slots met at least once, and at least twice.
  bitmap.assign(size_t{2} << (bits - 6), 0);
  uint64_t* const words = bitmap.data();
  for (const uint64_t entry : entries) {
    uint64_t* pair = words + slot(entry) / 64 * 2;
    const uint64_t bit = uint64_t{1} << slot(entry) % 64;
    pair[1] |= pair[0] & bit;
    pair[0] |= bit;
  }
  uint64_t* kept = entries.data();
  for (const uint64_t entry : entries) {
    *kept = entry;
    kept += words[slot(entry) / 64 * 2 + 1] >> slot(entry) % 64 & 1;
  }
  entries.resize(kept - entries.data());
}

}  // namespace

KeyHashes::KeyHashes(const Workspace& workspace, size_t memory_bytes, Table::Zones zones)
    : workspace_(workspace),
      memory_bytes_(memory_bytes),
      // The pages being filled take at most a quarter of the memory.
      page_entries_(std::bit_floor(std::clamp<size_t>(
          memory_bytes / 4 / workspace.resources.threads / kParts / sizeof(uint64_t), 16, 2048))),
      zone_shift_(zones.shift),
      zone_mask_(std::bit_ceil(zones.count) - 1) {}

uint64_t* KeyHashes::NewPage() {
  // The gap keeps the pages that are being filled out of each other's cache sets.
  const size_t entries = page_entries_ + kCacheLineEntries;
  if (unused_.size() < entries) {
    slabs_.push_back(NewSlab(/*huge_pages=*/!slabs_.empty()));
    unused_ = {slabs_.back().get(), kSlabBytes / sizeof(uint64_t)};
  }
  uint64_t* page = unused_.data();
  unused_ = unused_.subspan(entries);
  ++pages_;
  return page;
}

void KeyHashes::Turn(Writer& writer, size_t part) {
  const size_t bytes = page_entries_ * sizeof(uint64_t);
  uint64_t* page = writer.end[part] == nullptr ? nullptr : writer.end[part] - page_entries_;
  std::unique_lock lock(mutex_);
  if (page == nullptr || pages_ * bytes < memory_bytes_) {
    if (page != nullptr) parts_[part].pages.push_back(page);
    page = NewPage();
  } else {
    if (!spill_ && failure_.ok()) {
      absl::StatusOr<File> file = File::Create(workspace_.scratch);
      failure_ = file.status();
      if (file.ok()) spill_.emplace(*std::move(file));
    }
    if (failure_.ok()) {
      const uint64_t offset = std::exchange(spill_bytes_, spill_bytes_ + bytes);
      parts_[part].spilled.push_back(offset);
      lock.unlock();
      const absl::Status status = spill_->Write(offset, {reinterpret_cast<char*>(page), bytes});
      lock.lock();
      failure_.Update(status);
    }
  }
  writer.next[part] = page;
  writer.end[part] = page + page_entries_;
}

void KeyHashes::Add(std::span<const uint64_t> hashes, const int64_t* positions) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(writers_.emplace_back(std::make_unique<Writer>()).get());
  Writer& writer = *idle_.back();
  idle_.pop_back();
  lock.unlock();

  const uint64_t mask = zone_mask_;
  const int shift = zone_shift_;
  for (const uint64_t hash : hashes) {
    const size_t part = hash >> (64 - kPartBits);
    if (writer.next[part] == writer.end[part]) [[unlikely]] {
      Turn(writer, part);
    }
    *writer.next[part]++ = (hash & ~mask) | *positions++ >> shift;
  }
  count_ += hashes.size();

  lock.lock();
  idle_.push_back(&writer);
}

size_t KeyHashes::SizeOf(size_t part) const {
  return (parts_[part].pages.size() + parts_[part].spilled.size()) * page_entries_;
}

absl::Status KeyHashes::Gather(size_t part, std::vector<uint64_t>& entries) const {
  entries.clear();
  entries.reserve(SizeOf(part) + writers_.size() * page_entries_);
  for (const uint64_t* page : parts_[part].pages) {
    entries.insert(entries.end(), page, page + page_entries_);
  }
  for (const uint64_t offset : parts_[part].spilled) {
    entries.resize(entries.size() + page_entries_);
    ABSL_RETURN_IF_ERROR(spill_->Read(offset, page_entries_ * sizeof(uint64_t),
                                      reinterpret_cast<char*>(&entries.end()[-page_entries_])));
  }
  for (const auto& writer : writers_) {
    if (writer->end[part] == nullptr) continue;
    entries.insert(entries.end(), writer->end[part] - page_entries_, writer->next[part]);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Ties>> KeyHashes::FindTies() {
  ABSL_RETURN_IF_ERROR(failure_);
  size_t largest = 1;
  for (size_t part = 0; part < kParts; ++part) largest = std::max(largest, SizeOf(part));
  // A thread holds one part, and a bitmap that is at most as large.
  const size_t room = workspace_.resources.memory_bytes / 4 / (2 * largest * sizeof(uint64_t));
  if (room == 0) return std::nullopt;
  const size_t most_ties = memory_bytes_ / 2 / kTieBytes;

  Ties ties{.zone_mask = zone_mask_};
  std::atomic<size_t> next = 0;
  const size_t threads = count_ < 100'000 ? 1 : std::min(workspace_.resources.threads, room);
  ABSL_RETURN_IF_ERROR(InParallel(threads, [&]() -> absl::Status {
    std::vector<uint64_t> entries;
    std::vector<uint64_t> bitmap;
    for (size_t part = next++; part < kParts; part = next++) {
      ABSL_RETURN_IF_ERROR(workspace_.control.Check());
      ABSL_RETURN_IF_ERROR(Gather(part, entries));
      // The second round works on other bits, and leaves little but the ties to sort.
      KeepSuspects(entries, kPartBits, zone_mask_, bitmap);
      KeepSuspects(entries, kPartBits + 22, zone_mask_, bitmap);
      std::ranges::sort(entries);
      const std::lock_guard lock(mutex_);
      for (size_t i = 1; i < entries.size() && ties.hashes.size() <= most_ties; ++i) {
        if ((entries[i] ^ entries[i - 1]) > zone_mask_) continue;
        ties.hashes.insert(entries[i] & ~zone_mask_);
        ties.zones.insert(entries[i] & zone_mask_);
        ties.zones.insert(entries[i - 1] & zone_mask_);
      }
      if (ties.hashes.size() > most_ties) break;
    }
    return absl::OkStatus();
  }));
  if (ties.hashes.size() > most_ties) return std::nullopt;
  return ties;
}

}  // namespace tollkeeper::audit
