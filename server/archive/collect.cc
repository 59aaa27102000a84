#include "server/archive/collect.h"

#include <algorithm>
#include <span>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "absl/time/clock.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"

namespace tollkeeper::archive {
namespace {

using Names = absl::flat_hash_set<std::string>;

// The gap between the two is how long a daemon may be paused just before a removal.
constexpr absl::Duration kNoticeUse = absl::Minutes(1);
constexpr absl::Duration kNoticeLife = absl::Minutes(15);
constexpr absl::Duration kWriterPatience = absl::Seconds(10);
constexpr size_t kObjectsPerNotice = 500;
constexpr int kRemovalsListed = 1000;

// The notices that have not lapsed. Ages are by the storage's clock: `root` has just been written.
absl::StatusOr<std::vector<objects::Entry>> LiveNotices(Archive& archive, std::string_view root) {
  ABSL_ASSIGN_OR_RETURN(std::vector<objects::Entry> notices, archive.List(Shelf::kNotices));
  if (notices.empty()) return notices;
  ABSL_ASSIGN_OR_RETURN(const auto now, archive.Find(Shelf::kRoots, root));
  std::erase_if(notices, [&](const objects::Entry& notice) {
    if (!now || notice.modified > now->modified - kNoticeLife) return false;
    archive.Delete(Shelf::kNotices, notice.path).IgnoreError();
    return true;
  });
  return notices;
}

absl::StatusOr<bool> IsCondemned(Archive& archive, std::string_view name, const Root& root) {
  ABSL_ASSIGN_OR_RETURN(const auto notices, LiveNotices(archive, name));
  for (const objects::Entry& entry : notices) {
    const absl::StatusOr<Root> notice = archive.ReadRoot(Shelf::kNotices, entry.path);
    if (absl::IsNotFound(notice.status())) continue;
    ABSL_RETURN_IF_ERROR(notice.status());
    const Names condemned(notice->objects.begin(), notice->objects.end());
    const auto is_condemned = [&](const std::string& hash) { return condemned.contains(hash); };
    if (std::ranges::any_of(root.objects, is_condemned)) return true;
  }
  return false;
}

class Collector {
 public:
  Collector(Archive& archive, const Collection& collection)
      : archive_(archive), collection_(collection) {}

  absl::StatusOr<v1::CollectGarbageResponse> Run() {
    ABSL_RETURN_IF_ERROR(Mark(/*releasing=*/true));
    ABSL_ASSIGN_OR_RETURN(std::vector<objects::Entry> objects, archive_.List(Shelf::kObjects));
    std::erase_if(objects, [&](const objects::Entry& object) { return Spare(object); });
    for (std::span<const objects::Entry> rest = objects; !rest.empty();) {
      ABSL_ASSIGN_OR_RETURN(const size_t done,
                            Sweep(rest.first(std::min(rest.size(), kObjectsPerNotice))));
      rest = rest.subspan(done);
    }
    if (!collection_.dry_run) {
      ABSL_RETURN_IF_ERROR(archive_.AbortOldUploads());
    }
    return std::move(response_);
  }

 private:
  // Notes what the roots keep. A root's name settles its objects, so each is read only once.
  absl::Status Mark(bool releasing) {
    ABSL_ASSIGN_OR_RETURN(const auto roots, archive_.List(Shelf::kRoots));
    for (const objects::Entry& entry : roots) {
      if (marked_.contains(entry.path)) continue;
      if (releasing && collection_.is_released(entry.path)) {
        ABSL_RETURN_IF_ERROR(collection_.dry_run ? absl::OkStatus()
                                                 : archive_.Delete(Shelf::kRoots, entry.path));
        continue;
      }
      const absl::StatusOr<Root> root = archive_.ReadRoot(Shelf::kRoots, entry.path);
      if (absl::IsNotFound(root.status())) continue;
      ABSL_RETURN_IF_ERROR(root.status());
      marked_.insert(entry.path);
      kept_.insert(root->objects.begin(), root->objects.end());
    }
    return absl::OkStatus();
  }

  bool Spare(const objects::Entry& object) {
    if (!kept_.contains(object.path) &&
        std::max(object.modified, object.arrived) < collection_.older_than)
      return false;
    response_.set_kept_count(response_.kept_count() + 1);
    response_.set_kept_bytes(response_.kept_bytes() + object.size);
    return true;
  }

  void CountRemoval(const objects::Entry& object) {
    response_.set_removed_count(response_.removed_count() + 1);
    response_.set_removed_bytes(response_.removed_bytes() + object.size);
    if (response_.removed_size() < kRemovalsListed) response_.add_removed(object.path);
  }

  // Under one notice. Returns how many of the objects there was time for.
  absl::StatusOr<size_t> Sweep(std::span<const objects::Entry> objects) {
    if (collection_.dry_run) {
      for (const objects::Entry& object : objects) CountRemoval(object);
      return objects.size();
    }
    ABSL_RETURN_IF_ERROR(Failpoint("archive.before_notice"));
    const absl::Time deadline = absl::Now() + kNoticeUse;
    const std::string name = RandomId();
    Root notice{"a collection"};
    for (const objects::Entry& object : objects) notice.objects.push_back(object.path);
    ABSL_RETURN_IF_ERROR(archive_.Write(Shelf::kNotices, name, notice.Text()));
    absl::Cleanup retract = [&] { archive_.Delete(Shelf::kNotices, name).IgnoreError(); };
    ABSL_RETURN_IF_ERROR(Mark(/*releasing=*/false));
    ABSL_RETURN_IF_ERROR(Failpoint("archive.before_removing"));

    size_t done = 0;
    for (; done < objects.size() && absl::Now() < deadline; ++done) {
      if (Spare(objects[done])) continue;
      const absl::Status status = archive_.Delete(Shelf::kObjects, objects[done].path);
      if (absl::IsUnavailable(status)) {
        // The notice stays, since a removal with no answer may still be on its way.
        std::move(retract).Cancel();
        return status;
      }
      ABSL_RETURN_IF_ERROR(status);
      CountRemoval(objects[done]);
    }
    if (done == 0) return Error(v1::ARCHIVE_UNAVAILABLE, "the archive is too slow to collect");
    return done;
  }

  Archive& archive_;
  const Collection& collection_;
  Names marked_;
  Names kept_;
  v1::CollectGarbageResponse response_;
};

}  // namespace

absl::Status Protect(Archive& archive, std::string_view name, const Root& root) {
  ABSL_RETURN_IF_ERROR(archive.Write(Shelf::kRoots, name, root.Text()));
  ABSL_RETURN_IF_ERROR(Failpoint("archive.after_root"));
  for (const absl::Time end = absl::Now() + kWriterPatience; absl::Now() < end;) {
    ABSL_ASSIGN_OR_RETURN(const bool condemned, IsCondemned(archive, name, root));
    if (!condemned) return absl::OkStatus();
    absl::SleepFor(absl::Milliseconds(100));
  }
  return Error(v1::BUSY, "a collection is removing the same content from the archive");
}

absl::StatusOr<v1::CollectGarbageResponse> Collect(Archive& archive, const Collection& collection) {
  if (!collection.dry_run) {
    ABSL_RETURN_IF_ERROR(archive.CheckWritable());
  }
  return Collector(archive, collection).Run();
}

}  // namespace tollkeeper::archive
