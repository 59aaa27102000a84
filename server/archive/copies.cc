#include "server/archive/copies.h"

#include <fstream>
#include <iterator>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/archive/collect.h"
#include "server/base/failpoint.h"
#include "server/base/hash_file.h"
#include "server/core/error.h"

namespace tollkeeper::archive {
namespace {

constexpr uintmax_t kMaxRecordBytes = 64 << 20;

absl::Status Damaged(const Copy& copy, std::string_view how) {
  return Error(v1::ARCHIVE_DAMAGED, absl::StrCat("the archive's copy of ", copy.label, " ", how),
               "see that replicas share one archive and that any sync has finished, or run "
               "`tollkeeper verify --remove-corrupt` and archive the same data again");
}

// `what` is the object's part in the copy.
absl::StatusOr<std::filesystem::path> GetPart(Archive& archive, const Copy& copy,
                                              std::string_view hash, std::string_view what) {
  absl::StatusOr<std::filesystem::path> file = archive.Get(hash);
  if (absl::IsNotFound(file.status())) {
    return Damaged(copy, absl::StrCat("is incomplete: ", what, " is missing"));
  }
  if (ReasonOf(file.status()) == v1::ARCHIVE_DAMAGED) {
    return Damaged(copy, absl::StrCat("is corrupt: ", what, " no longer has the hash ", hash));
  }
  return file;
}

std::string NameOf(const FileSet::File& file) {
  return file.name.empty() ? "its file" : "the part " + Quoted(file.name);
}

absl::StatusOr<Snapshot> ReadSnapshot(Archive& archive, const Copy& copy) {
  if (!IsHash(copy.id)) {
    return Error(v1::INVALID_ARGUMENT, absl::StrCat(Quoted(copy.id), " is no archive id"));
  }
  ABSL_ASSIGN_OR_RETURN(const auto file, GetPart(archive, copy, copy.id, "its record"));
  std::optional<Snapshot> snapshot;
  if (std::error_code error; std::filesystem::file_size(file, error) <= kMaxRecordBytes) {
    std::ifstream in(file, std::ios::binary);
    snapshot = Snapshot::Parse(std::string(std::istreambuf_iterator<char>(in), {}));
  }
  if (!snapshot) return Damaged(copy, "has no record that this daemon understands");
  if (snapshot->subject != copy.subject) {
    return Error(v1::INVALID_ARGUMENT,
                 absl::StrCat("the archive id given for ", copy.label, " is that of other data"));
  }
  return *std::move(snapshot);
}

absl::StatusOr<bool> Has(Archive& archive, std::string_view hash, int64_t size) {
  ABSL_ASSIGN_OR_RETURN(const auto entry, archive.Find(Shelf::kObjects, hash));
  return entry && entry->size == size;
}

// A new version must not inherit an object that has rotted. S3 guards against that by itself, and
// looking would cost a download.
absl::StatusOr<bool> HasSound(Archive& archive, std::string_view hash, int64_t size) {
  ABSL_ASSIGN_OR_RETURN(const bool there, Has(archive, hash, size));
  return there && (!archive.is_local() || archive.Rehash(hash).ok());
}

Root RootOf(std::string_view label, const std::string& id, const Snapshot& snapshot) {
  Root root{std::string(label), {id}};
  for (const FileSet::File& file : snapshot.content.files) root.objects.push_back(file.sha256);
  return root;
}

}  // namespace

absl::Status AddHashes(FileSet& content) {
  for (FileSet::File& file : content.files) {
    if (!file.sha256.empty()) continue;
    ABSL_ASSIGN_OR_RETURN(file.sha256, Sha256OfFile(file.path));
  }
  return absl::OkStatus();
}

absl::Status Keep(Archive& archive, std::string_view name, std::string_view label,
                  const Snapshot& snapshot, bool overwrite) {
  const std::string record = snapshot.Text();
  const std::string id = Sha256Hex(record);
  ABSL_RETURN_IF_ERROR(Protect(archive, name, RootOf(label, id, snapshot)));
  ABSL_ASSIGN_OR_RETURN(const bool recorded, HasSound(archive, id, std::ssize(record)));
  if (overwrite || !recorded) {
    ABSL_RETURN_IF_ERROR(archive.Write(Shelf::kObjects, id, record));
  }
  for (const FileSet::File& file : snapshot.content.files) {
    ABSL_ASSIGN_OR_RETURN(const bool there, HasSound(archive, file.sha256, file.size));
    if (there && !overwrite) continue;
    ABSL_RETURN_IF_ERROR(archive.Put(file));
    ABSL_RETURN_IF_ERROR(Failpoint("archive.after_file"));
  }
  return absl::OkStatus();
}

absl::Status Hold(Archive& archive, std::string_view name, const Copy& copy) {
  ABSL_ASSIGN_OR_RETURN(const Snapshot snapshot, Inspect(archive, copy));
  ABSL_RETURN_IF_ERROR(Failpoint("archive.before_hold"));
  ABSL_RETURN_IF_ERROR(Protect(archive, name, RootOf(copy.label, copy.id, snapshot)));
  // A collection may have come between the first look and the root.
  return Inspect(archive, copy).status();
}

absl::StatusOr<Snapshot> Inspect(Archive& archive, const Copy& copy) {
  ABSL_ASSIGN_OR_RETURN(Snapshot snapshot, ReadSnapshot(archive, copy));
  ABSL_ASSIGN_OR_RETURN(const auto record, archive.Find(Shelf::kObjects, copy.id));
  if (!record) return Damaged(copy, "is incomplete: its record is missing");
  for (const FileSet::File& file : snapshot.content.files) {
    ABSL_ASSIGN_OR_RETURN(const bool there, Has(archive, file.sha256, file.size));
    if (!there) {
      return Damaged(copy, absl::StrCat("is incomplete: ", NameOf(file), " is missing or partial"));
    }
  }
  return snapshot;
}

absl::StatusOr<FileSet> Fetch(Archive& archive, const Copy& copy) {
  ABSL_ASSIGN_OR_RETURN(Snapshot snapshot, ReadSnapshot(archive, copy));
  for (FileSet::File& file : snapshot.content.files) {
    ABSL_ASSIGN_OR_RETURN(file.path, GetPart(archive, copy, file.sha256, NameOf(file)));
  }
  archive.TrimCache();
  return std::move(snapshot.content);
}

}  // namespace tollkeeper::archive
