#include "server/backends/files/s3/sealing.h"

#include <algorithm>
#include <optional>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/backends/files/sealing.h"
#include "server/base/crypto.h"
#include "server/base/hash_file.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::files::s3 {
namespace {

constexpr std::string_view kSealKey = "seal";
// SealedSuffix() reads it.
constexpr std::string_view kSuffixKey = "suffix";
constexpr std::string_view kEtagKey = "sealed_etag";
constexpr std::string_view kSha256Key = "sealed_sha256";

absl::Status Tampered(const Address& sealed) {
  return Error(v1::INVALID_DATA,
               absl::StrCat("the sealed data at ", sealed.ToString(), " was changed or removed"),
               "roll the session back and write again; sealed_ref is only for reading");
}

// Seals `local`, a scratch file of the cache, and keeps it there.
absl::Status SealFile(Bucket& bucket, const FileSet::File& local, Version& version,
                      const Expected& expected) {
  if (expected.size_bytes && *expected.size_bytes != local.size) {
    return Error(v1::INVALID_DATA, absl::StrCat("the data has ", local.size,
                                                " bytes, not the declared ", *expected.size_bytes));
  }
  if (!expected.sha256.empty() && expected.sha256 != local.sha256) {
    return Error(v1::INVALID_DATA, absl::StrCat("the data's SHA-256 is ", local.sha256,
                                                ", not the declared ", Quoted(expected.sha256)));
  }
  ABSL_ASSIGN_OR_RETURN(const File file, File::Open(local.path));
  ABSL_ASSIGN_OR_RETURN(const std::string head, file.Read(0, 4));
  const std::string suffix = absl::StrCat(SuffixOf(version.format()), CompressionSuffix(head));
  const std::string id = RandomId();
  const Address sealed = bucket.Staged(version, id + suffix);

  auto& state = *version.mutable_state();
  ABSL_ASSIGN_OR_RETURN(state[kEtagKey], bucket.driver().Put(local.path, sealed));
  state[kSealKey] = id;
  state[kSuffixKey] = suffix;
  state[kSha256Key] = local.sha256;
  version.set_sealed_ref(sealed.ToString());
  version.set_size_bytes(local.size);
  // If the cache has no room, the audit will say so.
  const auto keep = [&](const Path& place) { return Rename(local.path, place).status(); };
  bucket.cache().Get(local.sha256, local.size, keep).IgnoreError();
  return absl::OkStatus();
}

class Spool : public Upload {
 public:
  Spool(Bucket& bucket, objects::LocalFile scratch, File file, int64_t max_bytes)
      : bucket_(bucket), scratch_(std::move(scratch)), file_(std::move(file)), max_(max_bytes) {}

  absl::Status StartPart(std::string_view /*name*/) override {
    status_.Update(NoFolders("the upload"));
    return status_;
  }

  absl::Status Append(std::string_view bytes) override {
    if (status_.ok()) status_ = Write(bytes);
    return status_;
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    ABSL_RETURN_IF_ERROR(std::exchange(status_, Error(v1::WRONG_STATE, "the upload has ended")));
    if (!size_) return Error(v1::NOTHING_WRITTEN, "nothing was written");
    return SealFile(bucket_, {.path = scratch_.path, .size = *size_, .sha256 = sha256_.Finish()},
                    version, expected);
  }

 private:
  absl::Status Write(std::string_view bytes) {
    size_ = size_.value_or(0) + std::ssize(bytes);
    if (*size_ > max_) {
      return Error(v1::LIMIT_EXCEEDED, absl::StrCat("the upload is larger than ", max_, " bytes"),
                   "raise the backend's max_upload, or write to the session's ref");
    }
    sha256_.Update(bytes);
    return file_.Append(bytes);
  }

  Bucket& bucket_;
  const objects::LocalFile scratch_;
  File file_;
  const int64_t max_;
  std::optional<int64_t> size_;
  Sha256 sha256_;
  // After one failure nothing more is done, so that data with a gap is never sealed.
  absl::Status status_;
};

}  // namespace

absl::Status NoFolders(std::string_view what) {
  return Error(v1::UNSUPPORTED,
               absl::StrCat(what, " is a folder of files, which S3 cannot replace in one step"),
               "write one file for each context, or use an Iceberg table");
}

absl::StatusOr<std::unique_ptr<Upload>> StartSpool(Bucket& bucket, int64_t max_bytes) {
  ABSL_ASSIGN_OR_RETURN(objects::LocalFile scratch, bucket.cache().Scratch());
  ABSL_ASSIGN_OR_RETURN(File file, File::Create(scratch.path));
  return std::make_unique<Spool>(bucket, std::move(scratch), std::move(file), max_bytes);
}

absl::Status SealRef(Bucket& bucket, Version& version, const Expected& expected) {
  const Address ref = AddressOf(bucket.layout().Ref(version));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Edition> found, bucket.driver().Matching(ref));
  const auto key_of = [](const Edition& edition) { return edition.object.path; };
  if (std::ranges::contains(found, ref.path + "/", key_of)) return NoFolders(ref.ToString());
  const auto written = std::ranges::find(found, ref.path, key_of);
  if (written == found.end()) {
    return Error(v1::NOTHING_WRITTEN, absl::StrCat("nothing was written at ", ref.ToString()),
                 "write the data there, then complete the write again");
  }
  // It could never be audited, and might fill the daemon's disk on the way.
  if (written->size > bucket.cache().max_bytes()) {
    return Error(v1::NO_SPACE,
                 absl::StrCat(ref.ToString(), " has ", WithCommas(written->size),
                              " bytes, more than the backend's cache holds"),
                 "raise the backend's cache_size");
  }
  // One request gets one edition, whole, even if the writer goes on.
  ABSL_ASSIGN_OR_RETURN(const objects::LocalFile scratch, bucket.cache().Scratch());
  ABSL_RETURN_IF_ERROR(bucket.driver().Download(ref, written->size, scratch.path));
  ABSL_ASSIGN_OR_RETURN(const std::string sha256, Sha256OfFile(scratch.path));
  return SealFile(bucket, {.path = scratch.path, .size = written->size, .sha256 = sha256}, version,
                  expected);
}

absl::StatusOr<Edition> SealedObject(Bucket& bucket, const Version& version) {
  const std::string id = StateOf(version, kSealKey);
  if (!IsId(id)) return Error(v1::WRONG_STATE, "the version is not sealed");
  const Address sealed = bucket.Staged(version, id + SealedSuffix(version));
  ABSL_ASSIGN_OR_RETURN(std::optional<Edition> found, bucket.driver().Head(sealed));
  if (!found || found->etag != StateOf(version, kEtagKey) || found->size != version.size_bytes()) {
    return Tampered(sealed);
  }
  return *std::move(found);
}

absl::StatusOr<FileSet> SealedCopy(Bucket& bucket, const Version& version) {
  ABSL_ASSIGN_OR_RETURN(const Edition sealed, SealedObject(bucket, version));
  const std::string sha256 = StateOf(version, kSha256Key);
  const auto fetch = [&](const Path& place) -> absl::Status {
    ABSL_RETURN_IF_ERROR(bucket.driver().Download(sealed.object, sealed.size, place));
    ABSL_ASSIGN_OR_RETURN(const std::string found, Sha256OfFile(place));
    return found == sha256 ? absl::OkStatus() : Tampered(sealed.object);
  };
  ABSL_ASSIGN_OR_RETURN(const auto copy, bucket.cache().Get(sha256, sealed.size, fetch));
  return FileSet{.format = version.format(),
                 .suffix = SealedSuffix(version),
                 .files = {{.path = copy.path, .size = sealed.size, .sha256 = sha256}},
                 .hold = copy.hold};
}

}  // namespace tollkeeper::backends::files::s3
