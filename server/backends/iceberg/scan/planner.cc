#include "server/backends/iceberg/scan/planner.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg {
namespace {

constexpr int64_t kMaxManifestBytes = 256 << 20;
// Bounds the room that manifests take in the cache.
constexpr size_t kManifestsAtOnce = 64;

// What `items` has more of than `others`. A file that is listed twice gives its rows twice.
template <typename T>
std::vector<T> Surplus(const std::vector<T>& items, const std::vector<T>& others, auto key_of) {
  absl::flat_hash_map<decltype(key_of(items.front())), int> counts;
  for (const T& other : others) ++counts[key_of(other)];
  std::vector<T> surplus;
  for (const T& item : items) {
    const auto found = counts.find(key_of(item));
    if (found == counts.end() || found->second-- <= 0) surplus.push_back(item);
  }
  return surplus;
}

std::string_view KeyOfManifest(const Manifest& manifest) { return manifest.url; }

// A file that was removed and added again under its name is a new one.
auto KeyOfFile(const ContentFile* file) {
  return std::tuple(std::string_view(file->url), file->sequence_number, file->size, file->rows);
}

}  // namespace

bool IsTableFault(const absl::Status& status) {
  const v1::ErrorReason reason = ReasonOf(status);
  return reason == v1::UNSUPPORTED || reason == v1::INVALID_DATA || reason == v1::NOT_FOUND ||
         reason == v1::LIMIT_EXCEEDED;
}

absl::Status InFile(const absl::Status& status, std::string_view url) {
  return Error(ReasonOf(status), absl::StrCat("cannot read ", AsUtf8(url), ": ", status.message()),
               HintOf(status));
}

Planner::Planner(objects::Storage& storage, const Table& table, const Filter& filter)
    : storage_(storage), table_(table) {
  for (const Condition& condition : filter) bounded_.push_back(condition.column.id);
}

absl::StatusOr<Planner::Difference> Planner::Compare(std::optional<int64_t> base, int64_t snapshot,
                                                     bool deletes) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Manifest> before, ManifestsOf(base, deletes));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Manifest> after, ManifestsOf(snapshot, deletes));
  // A manifest never changes, so those that both have need no reading. The rest may have been
  // merged or rewritten, and so still have files in common.
  ABSL_ASSIGN_OR_RETURN(const Files old_files, FilesOf(Surplus(before, after, KeyOfManifest)));
  ABSL_ASSIGN_OR_RETURN(const Files new_files, FilesOf(Surplus(after, before, KeyOfManifest)));
  return Difference{Surplus(new_files, old_files, KeyOfFile),
                    Surplus(old_files, new_files, KeyOfFile)};
}

absl::StatusOr<Files> Planner::DeletesFor(const Files& data, int64_t snapshot) {
  constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  ABSL_ASSIGN_OR_RETURN(std::vector<Manifest> manifests, ManifestsOf(snapshot, /*deletes=*/true));
  if (manifests.empty() || data.empty()) return Files();

  // The lowest sequence number by URL and by partition. The empty key stands for all files, since
  // an equality delete with no partition applies to all.
  absl::flat_hash_map<std::string_view, int64_t> oldest;
  for (const ContentFile* file : data) {
    for (const std::string_view key :
         {std::string_view(), std::string_view(file->url), std::string_view(file->partition_key)}) {
      int64_t& lowest = oldest.try_emplace(key, kNever).first->second;
      lowest = std::min(lowest, file->sequence_number);
    }
  }
  std::erase_if(manifests, [&](const Manifest& m) { return m.sequence_number < oldest[""]; });
  ABSL_ASSIGN_OR_RETURN(Files deletes, FilesOf(manifests));
  std::erase_if(deletes, [&](const ContentFile* file) {
    const bool by_position = file->content == ContentFile::kPositionDeletes;
    const bool names_file = by_position && !file->referenced_file.empty();
    const auto found = oldest.find(names_file ? file->referenced_file : file->partition_key);
    if (found == oldest.end()) return true;
    // Only a position delete reaches the rows of its own commit.
    return by_position ? file->sequence_number < found->second
                       : file->sequence_number <= found->second;
  });
  return deletes;
}

absl::StatusOr<std::vector<Manifest>> Planner::ManifestsOf(std::optional<int64_t> snapshot,
                                                           bool deletes) {
  if (table_.format_version > kNewestFormat) {
    return Error(v1::UNSUPPORTED, absl::StrCat(table_.name.ToString(), " has format version ",
                                               table_.format_version));
  }
  if (!snapshot) return std::vector<Manifest>();
  if (!lists_.contains(*snapshot)) {
    const Snapshot* found = table_.FindSnapshot(snapshot);
    if (found == nullptr) {
      return Error(v1::NOT_FOUND, absl::StrCat("snapshot ", *snapshot, " has expired"));
    }
    if (found->manifest_list.empty()) {
      return Error(v1::UNSUPPORTED, absl::StrCat("snapshot ", *snapshot, " has no manifest list"));
    }
    ABSL_ASSIGN_OR_RETURN(const std::string bytes,
                          storage_.Read(found->manifest_list, kMaxManifestBytes));
    absl::StatusOr<std::vector<Manifest>> list = ParseManifestList(bytes);
    if (!list.ok()) return InFile(list.status(), found->manifest_list);
    lists_[*snapshot] = *std::move(list);
  }
  std::vector<Manifest> manifests = lists_[*snapshot];
  std::erase_if(manifests, [&](const Manifest& m) { return m.holds_deletes != deletes; });
  return manifests;
}

absl::StatusOr<Files> Planner::FilesOf(std::span<const Manifest> manifests) {
  std::vector<const Manifest*> unread;
  for (const Manifest& manifest : manifests) {
    if (!manifests_.contains(manifest.url)) unread.push_back(&manifest);
  }
  for (const auto batch : std::views::chunk(unread, kManifestsAtOnce)) {
    std::vector<objects::Object> objects;
    for (const Manifest* manifest : batch) objects.push_back({manifest->url, manifest->size});
    ABSL_ASSIGN_OR_RETURN(const std::vector<objects::LocalFile> local, storage_.Fetch(objects));
    for (size_t i = 0; i < local.size(); ++i) {
      const Manifest& manifest = *batch[i];
      const auto spec = table_.specs.find(manifest.spec_id);
      if (spec == table_.specs.end()) {
        return InFile(Error(v1::INVALID_DATA, "its partition spec is unknown"), manifest.url);
      }
      ABSL_ASSIGN_OR_RETURN(const std::string bytes, storage_.Read(local[i], kMaxManifestBytes));
      auto files = ParseManifest(bytes, manifest, spec->second, bounded_);
      if (!files.ok()) return InFile(files.status(), manifest.url);
      manifests_.emplace(manifest.url, *std::move(files));
    }
  }
  Files files;
  for (const Manifest& manifest : manifests) {
    for (const ContentFile& file : manifests_[manifest.url]) files.push_back(&file);
  }
  return files;
}

}  // namespace tollkeeper::backends::iceberg
