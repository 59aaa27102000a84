#include "server/backends/files/s3/backend.h"

#include <algorithm>
#include <thread>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/backends/files/s3/attempt.h"
#include "server/backends/files/s3/sealing.h"
#include "server/backends/sample_csv.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/base/log.h"
#include "server/core/error.h"
#include "server/objects/storage.h"

namespace tollkeeper::backends::files::s3 {
namespace {

// Which server and folders the session's daemon used.
constexpr std::string_view kPlaceKey = "place";

constexpr size_t kMaxKeyBytes = 1024;

constexpr std::string_view kUnconditional =
    "the S3 server ignores conditions, so a write by another program just before the publish "
    "would be lost";

std::unique_ptr<Source> SourceOf(const FileSet& set) {
  return std::make_unique<WholeSource>(FileRows{{set.files.front().path}, set.format, set.hold});
}

class BucketSampler : public Sampler {
 public:
  explicit BucketSampler(Bucket& bucket) : bucket_(bucket) {}

  absl::StatusOr<std::string> CreateTable(std::string_view name) override {
    return std::string(name);
  }
  absl::Status Write(const Version& version, std::span<const int64_t> ids) override {
    ABSL_ASSIGN_OR_RETURN(const objects::LocalFile file, bucket_.cache().Scratch());
    ABSL_RETURN_IF_ERROR(WriteSampleCsv(file.path, ids));
    return bucket_.driver().Upload(file.path, AddressOf(bucket_.layout().Ref(version)));
  }
  absl::StatusOr<std::vector<int64_t>> ReadPublished(std::string_view table) override {
    ABSL_ASSIGN_OR_RETURN(const objects::LocalFile file, bucket_.cache().Scratch());
    ABSL_ASSIGN_OR_RETURN(const auto published, bucket_.driver().Head(ObjectOf(table)));
    if (!published) return std::vector<int64_t>();
    ABSL_RETURN_IF_ERROR(bucket_.driver().Fetch(*published, file.path));
    return ReadSampleCsv(file.path);
  }
  absl::Status DropTable(std::string_view table) override {
    return bucket_.driver().Remove(ObjectOf(table));
  }

 private:
  Address ObjectOf(std::string_view table) const {
    return AddressOf(bucket_.layout().Stem(table, {}) += ".csv");
  }

  Bucket& bucket_;
};

class BucketBackend : public Backend {
 public:
  BucketBackend(const Bucket::Options& options, int64_t max_upload, const std::string& name)
      : bucket_(options),
        max_upload_(max_upload),
        place_(Sha256Hex(absl::StrCat(options.s3.endpoint, "\n", options.layout.staging.native(),
                                      "\n", options.layout.publish.native()))),
        first_trial_([this, name] { LogAbilities(name); }) {}

  v1::Backend Describe() override {
    // None of these rests on conditions, and a server that cannot keep them opens no session.
    v1::Backend backend;
    backend.set_isolation(v1::Backend::ISOLATION_SEALED);
    backend.set_accepts_uploads(true);
    backend.set_recovers(true);
    backend.set_reverts(true);
    return backend;
  }

  absl::Status Probe() override {
    for (const Path& folder : {layout().staging, layout().publish}) {
      ABSL_RETURN_IF_ERROR(driver().Probe(AddressOf(folder / "")));
    }
    ABSL_RETURN_IF_ERROR(bucket_.TryServer().status());
    // Shows that production takes writes, with nothing for a reader to see.
    ABSL_ASSIGN_OR_RETURN(const objects::Multipart upload,
                          driver().Begin(AddressOf(layout().publish / ".tollkeeper-trial")));
    return driver().Abort(upload);
  }

  absl::StatusOr<Target> TargetOf(const Version& version) const override {
    ABSL_ASSIGN_OR_RETURN(Target target, layout().TargetOf(version));
    for (const Path& path : {layout().Ref(version),
                             layout().Stem(version.table(), version.context()) += ".parquet.zst"}) {
      if (AddressOf(path).path.size() <= kMaxKeyBytes) continue;
      return Error(v1::INVALID_NAME,
                   absl::StrCat("the key of ", version.table(), " would pass the ", kMaxKeyBytes,
                                " bytes that S3 allows"));
    }
    return target;
  }

  absl::Status Create(Version& version) override {
    (*version.mutable_state())[kPlaceKey] = place_;
    ABSL_RETURN_IF_ERROR(Check(version));
    ABSL_ASSIGN_OR_RETURN(const objects::Abilities abilities, bucket_.Abilities());
    if (!abilities.conditional_writes) version.add_warnings(kUnconditional);
    version.set_ref(AddressOf(layout().Ref(version)).ToString());
    return RecordBase(bucket_, version);
  }

  absl::Status Retarget(Version& version) override {
    ABSL_RETURN_IF_ERROR(Check(version));
    return layout().flat ? absl::OkStatus() : RecordBase(bucket_, version);
  }

  absl::StatusOr<std::unique_ptr<Upload>> StartUpload(const Version& version) override {
    ABSL_RETURN_IF_ERROR(Check(version));
    return StartSpool(bucket_, max_upload_);
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    ABSL_RETURN_IF_ERROR(Check(version));
    return SealRef(bucket_, version, expected);
  }

  absl::StatusOr<FileSet> SealedFiles(const Version& version) override {
    ABSL_RETURN_IF_ERROR(Check(version));
    return SealedCopy(bucket_, version);
  }

  absl::StatusOr<FileSet> PublishedFiles(std::string_view table, const Context& context) override {
    Version wanted;
    wanted.set_table(table);
    *wanted.mutable_context() = context;
    std::vector<Edition> found;
    if (TargetOf(wanted).ok()) {
      ABSL_ASSIGN_OR_RETURN(found, bucket_.Published(table, context));
    }
    if (found.empty()) {
      return Error(v1::NOT_FOUND,
                   absl::StrCat(tollkeeper::Describe(table, context), " is not published"));
    }
    // Only another program leaves a folder, or more than one format.
    const Edition& newest = *std::ranges::max_element(found, {}, &Edition::modified);
    const std::string url = newest.object.ToString();
    if (url.ends_with('/')) return NoFolders(url);
    const auto fetch = [&](const Path& place) {
      const absl::Status status = driver().Fetch(newest, place);
      return ReasonOf(status) == v1::CONFLICT ? Error(v1::BUSY, status.message()) : status;
    };
    ABSL_ASSIGN_OR_RETURN(const objects::LocalFile copy,
                          bucket_.cache().Get(absl::StrCat(newest.size, " ", newest.etag, " ", url),
                                              newest.size, fetch));
    const std::string suffix =
        newest.object.path.substr(AddressOf(layout().Stem(table, context)).path.size());
    return FileSet{.format = FormatOf(suffix),
                   .suffix = suffix,
                   .files = {{.path = copy.path, .size = newest.size}},
                   .hold = copy.hold};
  }

  absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& version) override {
    ABSL_ASSIGN_OR_RETURN(const FileSet sealed, SealedFiles(version));
    return SourceOf(sealed);
  }

  absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view table,
                                                          const Context& context) override {
    ABSL_ASSIGN_OR_RETURN(const FileSet published, PublishedFiles(table, context));
    return SourceOf(published);
  }

  absl::Status Prepare(Version& version) override {
    ABSL_RETURN_IF_ERROR(Check(version));
    return FillAttempt(bucket_, version);
  }

  absl::Status Publish(std::span<Version> versions) override {
    ABSL_ASSIGN_OR_RETURN(const Ending ending, End(versions));
    return ending.outcome;
  }

  absl::StatusOr<bool> Recover(std::span<Version> versions) override {
    ABSL_ASSIGN_OR_RETURN(const Ending ending, End(versions));
    return ending.outcome.ok();
  }

  absl::Status Discard(const Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckNames(version));
    ABSL_RETURN_IF_ERROR(Failpoint("files.before_discard"));
    const Path ref = layout().Ref(version);
    std::vector<Address> staged = {AddressOf(ref)};
    for (const Path& folder : {ref, SessionFolder(layout().staging, version)}) {
      ABSL_RETURN_IF_ERROR(driver().List(AddressOf(folder), [&](const objects::Entry& entry) {
        staged.push_back(Below(folder, entry.path));
      }));
    }
    absl::Status status;
    for (const Address& object : staged) status.Update(RemoveStaged(bucket_, object, version));
    return status;
  }

  absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time before, absl::FunctionRef<bool(std::string_view)> is_live) override {
    const Address staging = AddressOf(layout().staging / "");
    const auto is_orphan = [&](std::string_view name) {
      const auto session = SessionOf(name.substr(0, name.find('/')));
      return session && !is_live(*session);
    };
    std::vector<Address> orphans;
    ABSL_RETURN_IF_ERROR(driver().List(staging, [&](const objects::Entry& entry) {
      if (entry.modified >= before || !is_orphan(entry.path)) return;
      orphans.push_back(Below(layout().staging, entry.path));
    }));

    // One that cannot be removed must not shield the rest.
    std::vector<std::string> removed;
    absl::Status trouble;
    const auto note = [&](const absl::Status& status, std::string what) {
      if (status.ok()) removed.push_back(std::move(what));
      trouble.Update(status);
    };
    for (const Address& orphan : orphans) note(RemoveStaged(bucket_, orphan), orphan.ToString());
    const auto uploads = driver().Unfinished(staging);
    trouble.Update(uploads.status());
    for (const auto& upload : uploads.value_or(std::vector<objects::Multipart>())) {
      const bool recent = upload.began && *upload.began >= before;
      if (recent || !is_orphan(upload.object.path.substr(staging.path.size()))) continue;
      note(driver().Abort(upload), "an unfinished upload to " + upload.object.ToString());
    }
    if (removed.empty()) {
      ABSL_RETURN_IF_ERROR(trouble);
    }
    return removed;
  }

  std::unique_ptr<Sampler> NewSampler() override {
    return std::make_unique<BucketSampler>(bucket_);
  }

 private:
  const Layout& layout() const { return bucket_.layout(); }
  objects::S3Driver& driver() { return bucket_.driver(); }

  // Not Path's own joining, which a key that starts with a slash would escape.
  static Address Below(const Path& folder, std::string_view name) {
    return AddressOf((folder / "") += name);
  }

  void LogAbilities(const std::string& name) {
    const absl::StatusOr<objects::Abilities> abilities = bucket_.Abilities();
    if (!abilities.ok()) {
      LOG(WARNING) << "the backend cannot be used yet" << Field("backend", name)
                   << Field("error", abilities.status().message());
      return;
    }
    LOG(INFO) << "tried the S3 server" << Field("backend", name)
              << Field("conditional_writes", abilities->conditional_writes ? "yes" : "no")
              << Field("conditional_copies", abilities->conditional_copies ? "yes" : "no");
  }

  // A version comes from the store, and no record may lead outside the two folders.
  absl::Status CheckNames(const Version& version) const {
    if (IsId(version.session_id())) return layout().Check(version);
    return Error(v1::INTERNAL, absl::StrCat(Quoted(version.session_id()), " is no session id"));
  }

  // A replica that looked in another bucket would find nothing, and say that nothing landed.
  absl::Status Check(const Version& version) const {
    ABSL_RETURN_IF_ERROR(CheckNames(version));
    if (StateOf(version, kPlaceKey) == place_) return absl::OkStatus();
    return Error(v1::STORAGE_NOT_SHARED, "this session was opened on other storage",
                 "replicas of a files backend need the same s3_endpoint, staging and publish");
  }

  absl::StatusOr<Ending> End(std::span<Version> versions) {
    if (versions.size() != 1) return Error(v1::UNSUPPORTED, "S3 cannot publish a group");
    ABSL_RETURN_IF_ERROR(Check(versions.front()));
    return EndAttempt(bucket_, versions.front());
  }

  Bucket bucket_;
  const int64_t max_upload_;
  const std::string place_;
  // In the background, so that a server that is down does not hold up the daemon's start.
  std::jthread first_trial_;
};

// The folder as /BUCKET/PREFIX.
absl::StatusOr<Path> ReadPrefix(const settings::Section& section, std::string_view key) {
  ABSL_ASSIGN_OR_RETURN(const std::string url, section.Location(key, ""));
  std::string_view rest = absl::StripSuffix(url, "/");
  if (!absl::ConsumePrefix(&rest, "s3://")) {
    return section.Invalid(key,
                           "must be an s3:// URL too: staging and publish are both in S3, "
                           "or both on disk");
  }
  if (rest.contains('?')) {
    return section.Invalid(key, "takes no query; set s3_endpoint and s3_region beside it");
  }
  const std::vector<std::string_view> parts = absl::StrSplit(rest, '/');
  if (!Address::Parse(url).ok() || std::ranges::contains(parts, "") ||
      std::ranges::contains(parts, ".")) {
    return section.Invalid(key, "must be s3://BUCKET or s3://BUCKET/PREFIX");
  }
  return Path("/") / rest;
}

}  // namespace

bool IsNamedIn(const settings::Section& section) {
  return std::ranges::any_of(std::array{"staging", "publish"}, [&](std::string_view key) {
    return section.Location(key, "").value_or("").starts_with("s3://");
  });
}

absl::StatusOr<std::unique_ptr<Backend>> MakeBackend(const Configuration& configuration, bool flat,
                                                     int64_t max_upload) {
  const auto& [section, connections, home] = configuration;
  Bucket::Options options;
  options.layout.flat = flat;
  ABSL_ASSIGN_OR_RETURN(options.layout.staging, ReadPrefix(section, "staging"));
  ABSL_ASSIGN_OR_RETURN(options.layout.publish, ReadPrefix(section, "publish"));
  ABSL_ASSIGN_OR_RETURN(options.s3, objects::ReadS3Options(section));
  ABSL_ASSIGN_OR_RETURN(options.require_conditions, section.Bool("require_conditions", true));
  ABSL_ASSIGN_OR_RETURN(options.cache, objects::ReadCacheOptions(section, home / "cache"));
  return std::make_unique<BucketBackend>(options, max_upload, section.name());
}

}  // namespace tollkeeper::backends::files::s3
