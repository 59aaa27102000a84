#include "server/archive/verify.h"

#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "server/core/error.h"

namespace tollkeeper::archive {

absl::StatusOr<v1::VerifyArchiveResponse> Verify(Archive& archive,
                                                 const v1::VerifyArchiveRequest& request) {
  constexpr int kDamageListed = 1000;
  constexpr int kUsersListed = 10;
  v1::VerifyArchiveResponse response;
  std::map<std::string, v1::VerifyArchiveResponse::Damage> damage;
  absl::flat_hash_set<std::string> seen;

  // Roots are listed first, so that a copy which is begun later is not missed in part.
  ABSL_ASSIGN_OR_RETURN(const auto roots, archive.List(Shelf::kRoots));
  ABSL_ASSIGN_OR_RETURN(const auto objects, archive.List(Shelf::kObjects));
  for (const objects::Entry& object : objects) {
    const absl::Status status = archive.Rehash(object.path);
    if (absl::IsNotFound(status)) continue;
    seen.insert(object.path);
    response.set_object_count(response.object_count() + 1);
    response.set_size_bytes(response.size_bytes() + object.size);
    if (ReasonOf(status) != v1::ARCHIVE_DAMAGED) {
      ABSL_RETURN_IF_ERROR(status);
      continue;
    }
    damage[object.path].set_missing(false);
    if (request.remove_corrupt()) {
      ABSL_RETURN_IF_ERROR(archive.Delete(Shelf::kObjects, object.path));
    }
  }

  for (const objects::Entry& entry : roots) {
    const absl::StatusOr<Root> root = archive.ReadRoot(Shelf::kRoots, entry.path);
    if (absl::IsNotFound(root.status())) continue;
    if (ReasonOf(root.status()) == v1::ARCHIVE_DAMAGED) {
      damage["roots/" + entry.path].set_missing(false);
      continue;
    }
    ABSL_RETURN_IF_ERROR(root.status());
    for (const std::string& hash : root->objects) {
      if (!seen.contains(hash)) {
        ABSL_ASSIGN_OR_RETURN(const auto late, archive.Find(Shelf::kObjects, hash));
        if (!late) damage[hash].set_missing(true);
      }
      const auto found = damage.find(hash);
      if (found != damage.end() && found->second.needed_by_size() < kUsersListed) {
        found->second.add_needed_by(root->label);
      }
    }
  }

  response.set_intact(damage.empty());
  for (auto& [object, found] : damage) {
    found.set_object(object);
    if (response.damage_size() < kDamageListed) *response.add_damage() = std::move(found);
  }
  return response;
}

}  // namespace tollkeeper::archive
