#include "server/archive/archive.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "server/base/hash_file.h"
#include "server/core/error.h"
#include "server/http/url.h"
#include "server/objects/storage.h"

namespace tollkeeper::archive {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxRootBytes = 64 << 20;
constexpr absl::Duration kLongestUpload = absl::Hours(24);

// Takes `endpoint` and `region` out of an S3 URL's query.
absl::Status ReadQuery(const settings::Section& section, std::string_view query,
                       objects::S3Options& s3) {
  for (const std::string_view entry : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    if (parts.first != "endpoint" && parts.first != "region") {
      return section.Invalid("url", "may have only `endpoint` and `region` after its ?");
    }
    if (parts.second.empty()) continue;
    (parts.first == "endpoint" ? s3.endpoint : s3.region) = http::PercentDecoded(parts.second);
  }
  if (s3.endpoint.empty()) return absl::OkStatus();
  if (!http::Origin(s3.endpoint).ok()) {
    return section.Invalid("url", "must have an http or https URL as its endpoint");
  }
  ABSL_ASSIGN_OR_RETURN(s3.path_style, section.Bool("s3_path_style", true));
  return absl::OkStatus();
}

// A driver's error, as the archive's.
absl::Status Translated(const absl::Status& status, bool writing = false) {
  if (ReasonOf(status) != v1::BACKEND_UNAVAILABLE) return status;
  if (writing && objects::IsRefusal(status)) {
    return Error(v1::ARCHIVE_READ_ONLY,
                 absl::StrCat("the archive is read-only: ", status.message()),
                 "give the daemon the right to write there, or set archive.read_only");
  }
  return Error(v1::ARCHIVE_UNAVAILABLE, absl::StrCat("cannot use the archive: ", status.message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Archive>> Archive::Open(const settings::Section& section,
                                                       const fs::path& home,
                                                       const fs::path& scratch) {
  std::unique_ptr<Archive> archive(new Archive);
  archive->scratch_ = scratch;
  ABSL_ASSIGN_OR_RETURN(const std::string url,
                        section.Location("url", (home / "archive").native()));
  ABSL_ASSIGN_OR_RETURN(archive->read_only_, section.Bool("read_only", false));
  ABSL_ASSIGN_OR_RETURN(objects::S3Options s3, objects::ReadS3Options(section));
  ABSL_ASSIGN_OR_RETURN(const objects::CacheOptions cache,
                        objects::ReadCacheOptions(section, home / "archive-cache"));

  if (url.starts_with('/')) {
    archive->address_.path = url;
    archive->driver_ = objects::MakeDisk();
    return archive;
  }
  if (!url.starts_with("s3://")) {
    return section.Invalid(
        "url", absl::StrCat("has the unknown scheme ", Quoted(url.substr(0, url.find(':'))),
                            "; the known ones are file:// (or a folder's path) and s3://"));
  }
  const std::pair<std::string, std::string> parts = absl::StrSplit(url, absl::MaxSplits('?', 1));
  const absl::StatusOr<objects::Address> address = objects::Address::Parse(parts.first);
  if (!address.ok()) return section.Invalid("url", "must be s3://BUCKET or s3://BUCKET/PREFIX");
  ABSL_RETURN_IF_ERROR(ReadQuery(section, parts.second, s3));
  // A publish waits for its copy, and is better off without one than late.
  s3.stall_limit = absl::Seconds(10);
  s3.retries = 2;
  archive->address_ = *address;
  archive->driver_ = objects::MakeS3(std::move(s3));
  archive->cache_ = std::make_unique<ReadCache>(cache.folder, cache.bytes);
  return archive;
}

objects::Address Archive::FolderOf(Shelf shelf) const {
  const char* name = shelf == Shelf::kObjects ? "objects"
                     : shelf == Shelf::kRoots ? "roots"
                                              : "notices";
  return {address_.bucket, fs::path(address_.path) / name};
}

objects::Address Archive::AddressOf(Shelf shelf, std::string_view name) const {
  objects::Address address = FolderOf(shelf);
  if (shelf == Shelf::kObjects) absl::StrAppend(&address.path, "/", name.substr(0, 2));
  absl::StrAppend(&address.path, "/", name);
  return address;
}

absl::Status Archive::Probe() {
  if (read_only_) return Translated(driver_->Probe(address_));
  const std::string name = RandomId();
  ABSL_RETURN_IF_ERROR(Write(Shelf::kNotices, name, Root{"a probe"}.Text()));
  return Delete(Shelf::kNotices, name);
}

absl::Status Archive::CheckWritable() const {
  if (!read_only_) return absl::OkStatus();
  return Error(v1::ARCHIVE_READ_ONLY, "the archive is read-only, as archive.read_only says",
               "use a daemon that may write to it");
}

absl::StatusOr<std::optional<objects::Entry>> Archive::Find(Shelf shelf, std::string_view name) {
  absl::StatusOr<objects::Entry> entry = driver_->Stat(AddressOf(shelf, name));
  if (absl::IsNotFound(entry.status())) return std::nullopt;
  if (!entry.ok()) return Translated(entry.status());
  return *std::move(entry);
}

absl::StatusOr<std::vector<objects::Entry>> Archive::List(Shelf shelf) {
  std::vector<objects::Entry> entries;
  const objects::Address folder = FolderOf(shelf);
  ABSL_RETURN_IF_ERROR(Translated(driver_->List(folder, [&](const objects::Entry& entry) {
    // People and their tools leave other files, such as .DS_Store.
    const std::string name = fs::path(entry.path).filename();
    if (AddressOf(shelf, name).path != absl::StrCat(folder.path, "/", entry.path)) return;
    if (shelf == Shelf::kObjects ? !IsHash(name) : name.empty() || name.contains('.')) return;
    entries.push_back({name, entry.size, entry.modified, entry.arrived});
  })));
  return entries;
}

absl::Status Archive::Delete(Shelf shelf, std::string_view name) {
  ABSL_RETURN_IF_ERROR(CheckWritable());
  return Translated(driver_->Remove(AddressOf(shelf, name)), /*writing=*/true);
}

absl::Status Archive::Write(Shelf shelf, std::string_view name, std::string_view text) {
  ABSL_RETURN_IF_ERROR(CheckWritable());
  return Translated(driver_->Write(AddressOf(shelf, name), text), /*writing=*/true);
}

absl::Status Archive::Put(const FileSet::File& file) {
  ABSL_RETURN_IF_ERROR(CheckWritable());
  return Translated(driver_->Upload(file.path, AddressOf(Shelf::kObjects, file.sha256)),
                    /*writing=*/true);
}

absl::StatusOr<Root> Archive::ReadRoot(Shelf shelf, std::string_view name) {
  const objects::Address address = AddressOf(shelf, name);
  const absl::StatusOr<std::string> text = driver_->Read(address, kMaxRootBytes);
  ABSL_RETURN_IF_ERROR(Translated(text.status()));
  if (std::optional<Root> root = Root::Parse(*text)) return *std::move(root);
  return Error(v1::ARCHIVE_DAMAGED,
               absl::StrCat(address.ToString(), " is damaged, or from a newer Tollkeeper"),
               "restore that file, or remove it and give up what it kept");
}

absl::Status Archive::CheckObject(std::string_view hash, const fs::path& copy) {
  const objects::Address address = AddressOf(Shelf::kObjects, hash);
  const absl::StatusOr<objects::Entry> entry = driver_->Stat(address);
  ABSL_RETURN_IF_ERROR(Translated(entry.status()));
  if (!address.is_local()) {
    ABSL_RETURN_IF_ERROR(Translated(driver_->Download(address, entry->size, copy)));
  }
  const absl::StatusOr<std::string> found =
      Sha256OfFile(address.is_local() ? fs::path(address.path) : copy);
  ABSL_RETURN_IF_ERROR(Translated(found.status()));
  if (*found == hash) return absl::OkStatus();
  return Error(v1::ARCHIVE_DAMAGED, absl::StrCat("the object ", hash, " is corrupt"));
}

absl::StatusOr<fs::path> Archive::Get(std::string_view hash) {
  if (cache_ == nullptr) {
    ABSL_RETURN_IF_ERROR(CheckObject(hash, {}));
    return AddressOf(Shelf::kObjects, hash).path;
  }
  if (std::optional<fs::path> copy = cache_->Find(hash)) return *std::move(copy);
  return cache_->Add(hash, [&](const fs::path& copy) { return CheckObject(hash, copy); });
}

absl::Status Archive::Rehash(std::string_view hash) {
  if (cache_ == nullptr) return CheckObject(hash, {});
  ABSL_ASSIGN_OR_RETURN(const auto scratch, NewScratch());
  return CheckObject(hash, *scratch / "object");
}

void Archive::TrimCache() const {
  if (cache_ != nullptr) cache_->Trim();
}

absl::Status Archive::AbortOldUploads() {
  ABSL_RETURN_IF_ERROR(CheckWritable());
  for (const Shelf shelf : {Shelf::kObjects, Shelf::kRoots, Shelf::kNotices}) {
    ABSL_RETURN_IF_ERROR(Translated(
        driver_->AbortUploads(FolderOf(shelf), absl::Now() - kLongestUpload), /*writing=*/true));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<fs::path>> Archive::NewScratch() const {
  const fs::path folder = scratch_ / ("archive-" + RandomId());
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return ErrnoError(error.value(), "cannot create " + folder.native());
  return std::shared_ptr<fs::path>(new fs::path(folder), [](const fs::path* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
    delete path;
  });
}

}  // namespace tollkeeper::archive
