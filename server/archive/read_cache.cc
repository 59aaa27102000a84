#include "server/archive/read_cache.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "server/archive/records.h"
#include "server/base/hash_file.h"
#include "server/core/error.h"

namespace tollkeeper::archive {

namespace fs = std::filesystem;

std::optional<fs::path> ReadCache::Find(std::string_view hash) const {
  fs::path file = folder_ / hash;
  std::error_code error;
  fs::last_write_time(file, fs::file_time_type::clock::now(), error);
  if (Sha256OfFile(file).value_or("") != hash) return std::nullopt;
  return file;
}

absl::StatusOr<fs::path> ReadCache::Add(
    std::string_view hash, absl::FunctionRef<absl::Status(const fs::path&)> fill) const {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) return ErrnoError(error.value(), "cannot create " + folder_.native());
  const fs::path draft = folder_ / (Sha256Hex(RandomId()) + ".draft");
  const absl::Cleanup remover = [&] { fs::remove(draft, error); };
  ABSL_RETURN_IF_ERROR(fill(draft));
  fs::path file = folder_ / hash;
  fs::rename(draft, file, error);
  if (error) return ErrnoError(error.value(), "cannot create " + file.native());
  return file;
}

void ReadCache::Trim() const {
  constexpr std::chrono::minutes kInUse(10);
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> copies;
  int64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator at(folder_, error), end; !error && at != end; at.increment(error)) {
    std::error_code gone;
    const auto size = static_cast<int64_t>(at->file_size(gone));
    if (gone || !IsHash(at->path().stem().native())) continue;
    copies.emplace_back(at->last_write_time(gone), size, at->path());
    total += size;
  }
  std::ranges::sort(copies);
  for (const auto& [used, size, file] : copies) {
    if (total <= max_bytes_ || used > fs::file_time_type::clock::now() - kInUse) break;
    fs::remove(file, error);
    total -= size;
  }
}

}  // namespace tollkeeper::archive
