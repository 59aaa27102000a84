// Finds the keys that may repeat, from eight bytes a row. Ties must then be verified on the keys.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "server/audit/files/file.h"
#include "server/audit/table.h"
#include "server/audit/workspace.h"

namespace tollkeeper::audit {

// Each hash gives up its low bits to its row's zone, so that only the zones with a tie are read
// again.
struct Ties {
  uint64_t zone_mask = 0;
  absl::flat_hash_set<uint64_t> hashes;
  std::set<int64_t> zones;

  bool Has(uint64_t hash) const { return hashes.contains(hash & ~zone_mask); }
};

class KeyHashes {
 public:
  // Past `memory_bytes` it spills to the scratch folder.
  KeyHashes(const Workspace& workspace, size_t memory_bytes, Table::Zones zones);

  // From any thread, with each row's position.
  void Add(std::span<const uint64_t> hashes, const int64_t* positions);

  int64_t count() const { return count_; }

  // After the last Add(). Nothing if the ties are too many to hold.
  absl::StatusOr<std::optional<Ties>> FindTies();

 private:
  // By their top bits, into parts small enough to search within the cache.
  static constexpr int kPartBits = 8;
  static constexpr size_t kParts = 1 << kPartBits;

  // One thread's pages, as far as they are filled.
  struct Writer {
    std::array<uint64_t*, kParts> next{};
    std::array<uint64_t*, kParts> end{};
  };

  // The full pages of one part.
  struct Part {
    std::vector<const uint64_t*> pages;
    std::vector<uint64_t> spilled;
  };

  // Stores the writer's full page, if it has one, and gives it an empty one.
  void Turn(Writer& writer, size_t part);
  uint64_t* NewPage();
  size_t SizeOf(size_t part) const;
  absl::Status Gather(size_t part, std::vector<uint64_t>& entries) const;

  const Workspace& workspace_;
  const size_t memory_bytes_;
  const size_t page_entries_;
  const int zone_shift_;
  const uint64_t zone_mask_;
  std::atomic<int64_t> count_ = 0;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Writer>> writers_;
  std::vector<Writer*> idle_;
  std::vector<std::shared_ptr<uint64_t>> slabs_;
  std::span<uint64_t> unused_;
  size_t pages_ = 0;
  std::array<Part, kParts> parts_;
  std::optional<File> spill_;
  uint64_t spill_bytes_ = 0;
  absl::Status failure_;
};

}  // namespace tollkeeper::audit
