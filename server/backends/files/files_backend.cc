// The `files` kind: tables are files, or folders of files, in a local or shared folder. For
// buckets, see s3/.
#include <unistd.h>

#include <array>
#include <climits>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/backends/files/layout.h"
#include "server/backends/files/promotion.h"
#include "server/backends/files/s3/backend.h"
#include "server/backends/files/sealing.h"
#include "server/backends/registry.h"
#include "server/backends/sample_csv.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::files {
namespace {

// Which daemon last worked on the version, and which publish folder it saw.
constexpr std::string_view kReplicaKey = "replica";
constexpr std::string_view kPublishKey = "publish";

constexpr int64_t kDefaultMaxUpload = int64_t{1} << 40;

absl::Status NotShared(std::string_view what) {
  return Error(v1::STORAGE_NOT_SHARED, what,
               "replicas of a files backend need the same staging and publish folders, on shared "
               "storage");
}

class FilesSampler : public Sampler {
 public:
  explicit FilesSampler(Layout layout) : layout_(std::move(layout)) {}

  absl::StatusOr<std::string> CreateTable(std::string_view name) override {
    return std::string(name);
  }
  absl::Status Write(const Version& version, std::span<const int64_t> ids) override {
    return WriteSampleCsv(layout_.Ref(version), ids);
  }
  absl::StatusOr<std::vector<int64_t>> ReadPublished(std::string_view table) override {
    return ReadSampleCsv(FileOf(table));
  }
  absl::Status DropTable(std::string_view table) override { return Remove(FileOf(table)); }

 private:
  Path FileOf(std::string_view table) const { return layout_.Stem(table, {}) += ".csv"; }

  const Layout layout_;
};

class FilesBackend : public Backend {
 public:
  FilesBackend(Layout layout, int64_t max_upload, std::string replica)
      : layout_(std::move(layout)), max_upload_(max_upload), replica_(std::move(replica)) {}

  v1::Backend Describe() override {
    v1::Backend backend;
    backend.set_isolation(v1::Backend::ISOLATION_SEALED);
    backend.set_accepts_uploads(true);
    backend.set_publishes_groups(true);
    backend.set_recovers(true);
    backend.set_reverts(true);
    return backend;
  }

  absl::Status Probe() override {
    for (const Path& folder : {layout_.staging, layout_.publish}) {
      ABSL_RETURN_IF_ERROR(MakeFolders(folder));
      if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) return Cannot("use", folder);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Target> TargetOf(const Version& version) const override {
    return layout_.TargetOf(version);
  }

  absl::Status Create(Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckNames(version));
    ABSL_RETURN_IF_ERROR(NoteReplica(version));
    ABSL_RETURN_IF_ERROR(NoteBase(layout_, version));
    ABSL_RETURN_IF_ERROR(MakeFolders(layout_.staging));
    ABSL_RETURN_IF_ERROR(MakeFolder(SessionFolder(layout_.staging, version)));
    version.set_ref(layout_.Ref(version).native());
    return absl::OkStatus();
  }

  absl::Status Retarget(Version& version) override {
    if (layout_.flat) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(CheckPublishFolder(version));
    return NoteBase(layout_, version);
  }

  absl::StatusOr<std::unique_ptr<Upload>> StartUpload(const Version& version) override {
    ABSL_ASSIGN_OR_RETURN(const Path folder, FolderToSealIn(version));
    return NewUpload(folder, version, max_upload_);
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    ABSL_ASSIGN_OR_RETURN(const Path folder, FolderToSealIn(version));
    return SealCopy(layout_.Ref(version), folder, version, expected);
  }

  absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& version) override {
    ABSL_ASSIGN_OR_RETURN(const Data sealed, Sealed(version));
    return std::make_unique<WholeSource>(FileRows{sealed.Parts(), version.format()});
  }

  absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view table,
                                                          const Context& context) override {
    ABSL_ASSIGN_OR_RETURN(const Current current, FindCurrent(table, context));
    return std::make_unique<WholeSource>(FileRows{current.data.Parts(), FormatOf(current.suffix)});
  }

  absl::StatusOr<FileSet> SealedFiles(const Version& version) override {
    ABSL_ASSIGN_OR_RETURN(const Data sealed, Sealed(version));
    return FilesOfSealed(sealed, version);
  }

  absl::StatusOr<FileSet> PublishedFiles(std::string_view table, const Context& context) override {
    ABSL_ASSIGN_OR_RETURN(const Current current, FindCurrent(table, context));
    return current.data.Files(current.suffix);
  }

  absl::Status Prepare(Version& version) override {
    ABSL_ASSIGN_OR_RETURN(const Data sealed, Sealed(version));
    ABSL_RETURN_IF_ERROR(CheckPublishFolder(version));
    ABSL_RETURN_IF_ERROR(NoteReplica(version));
    ABSL_RETURN_IF_ERROR(PrepareAttempt(layout_, sealed, version));
    // A copy takes time, in which the sealed data must not have changed either.
    return Sealed(version).status();
  }

  absl::Status Publish(std::span<Version> versions) override {
    ABSL_RETURN_IF_ERROR(CheckAttempts(versions));
    return Promote(layout_, versions);
  }

  absl::StatusOr<bool> Recover(std::span<Version> versions) override {
    ABSL_RETURN_IF_ERROR(CheckAttempts(versions));
    return Settle(layout_, versions);
  }

  absl::Status Discard(const Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckNames(version));
    ABSL_RETURN_IF_ERROR(Failpoint("files.before_discard"));
    absl::Status status = Remove(layout_.Ref(version));
    for (const Path& parent :
         {layout_.staging, layout_.publish, layout_.TableFolder(version.table())}) {
      // A folder whose name is too long holds nothing.
      if (parent.filename().native().size() > NAME_MAX) continue;
      status.Update(Remove(SessionFolder(parent, version)));
    }
    return status;
  }

  absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time before, absl::FunctionRef<bool(std::string_view)> is_live) override {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Path> folders, FoldersToSweep());
    std::vector<std::string> removed;
    absl::Status trouble;
    for (const Path& folder : folders) {
      ABSL_ASSIGN_OR_RETURN(const auto names, List(folder));
      for (const std::string& name : names) {
        const auto session = SessionOf(name);
        // Only the staging folder holds refs, whose names start with their table's.
        if (!session || (folder != layout_.staging && !name.starts_with('.'))) continue;
        ABSL_ASSIGN_OR_RETURN(const auto entry, Look(folder / name));
        if (!entry || TimeOf(entry->facts.stx_mtime) >= before || is_live(*session)) continue;
        // What another user left here, and only they can remove, must not shield the rest.
        const absl::Status status = Remove(folder / name);
        if (status.ok()) removed.push_back(AsUtf8((folder / name).native()));
        trouble.Update(status);
      }
    }
    if (removed.empty()) {
      ABSL_RETURN_IF_ERROR(trouble);
    }
    return removed;
  }

  std::unique_ptr<Sampler> NewSampler() override { return std::make_unique<FilesSampler>(layout_); }

 private:
  // What a target holds in production.
  struct Current {
    Data data;
    std::string_view suffix;
  };

  absl::StatusOr<Current> FindCurrent(std::string_view table, const Context& context) const {
    Version wanted;
    wanted.set_table(table);
    *wanted.mutable_context() = context;
    absl::Status missing = Error(
        v1::NOT_FOUND, absl::StrCat(tollkeeper::Describe(table, context), " is not published"));
    if (!layout_.Check(wanted).ok()) return missing;

    // While the format changes there are two, and the newer one is the table.
    const Path stem = layout_.Stem(table, context);
    std::string_view newest;
    absl::Time newest_time = absl::InfinitePast();
    for (const std::string_view suffix : kSuffixes) {
      ABSL_ASSIGN_OR_RETURN(const auto entry, Look(Path(stem) += suffix));
      if (!entry || TimeOf(entry->facts.stx_ctime) <= newest_time) continue;
      newest = suffix;
      newest_time = TimeOf(entry->facts.stx_ctime);
    }
    if (newest.empty()) return missing;
    ABSL_ASSIGN_OR_RETURN(const auto data, Data::At(Path(stem) += newest));
    if (!data || data->Parts().empty()) return missing;
    return Current{*data, newest};
  }

  static absl::Time TimeOf(const statx_timestamp& time) {
    return absl::FromUnixSeconds(time.tv_sec) + absl::Nanoseconds(time.tv_nsec);
  }

  // A version comes from the store, and no record may lead outside the two folders.
  absl::Status CheckNames(const Version& version) const {
    if (IsId(version.session_id())) return layout_.Check(version);
    return Error(v1::INTERNAL, absl::StrCat(Quoted(version.session_id()), " is no session id"));
  }

  // The session's own folder, which Create() made, and so shows that staging is shared.
  absl::StatusOr<Path> StagedFolder(const Version& version) const {
    ABSL_RETURN_IF_ERROR(CheckNames(version));
    Path folder = SessionFolder(layout_.staging, version);
    ABSL_ASSIGN_OR_RETURN(const auto entry, Look(folder));
    if (entry && entry->is_folder()) return folder;
    if (StateOf(version, kReplicaKey) != replica_) {
      return NotShared(absl::StrCat("another replica staged this session, and this one cannot see ",
                                    folder.native()));
    }
    return folder;
  }

  // As StagedFolder(), and makes it again if a power cut took it before anything was sealed.
  absl::StatusOr<Path> FolderToSealIn(const Version& version) const {
    ABSL_ASSIGN_OR_RETURN(Path folder, StagedFolder(version));
    ABSL_RETURN_IF_ERROR(MakeFolders(folder));
    return folder;
  }

  absl::StatusOr<Data> Sealed(const Version& version) const {
    ABSL_ASSIGN_OR_RETURN(const Path folder, StagedFolder(version));
    return FindSealed(folder, version);
  }

  // The same on every machine that mounts the publish folder. It leaves no file among the tables.
  absl::StatusOr<std::string> PublishIdentity() const {
    ABSL_ASSIGN_OR_RETURN(const auto entry, Look(layout_.publish, Links::kFollow));
    if (!entry) return "";
    return absl::StrCat(entry->facts.stx_ino, ":", entry->facts.stx_btime.tv_sec, ".",
                        entry->facts.stx_btime.tv_nsec);
  }

  absl::Status NoteReplica(Version& version) const {
    ABSL_RETURN_IF_ERROR(MakeFolders(layout_.publish));
    ABSL_ASSIGN_OR_RETURN((*version.mutable_state())[kPublishKey], PublishIdentity());
    (*version.mutable_state())[kReplicaKey] = replica_;
    return absl::OkStatus();
  }

  absl::Status CheckPublishFolder(const Version& version) const {
    if (StateOf(version, kReplicaKey) == replica_) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const std::string identity, PublishIdentity());
    if (identity == StateOf(version, kPublishKey)) return absl::OkStatus();
    return NotShared(absl::StrCat("this replica's ", layout_.publish.native(),
                                  " is not the folder that another one chose for this session"));
  }

  // A replica that looked in another folder would find nothing, and say that nothing landed.
  absl::Status CheckAttempts(std::span<const Version> versions) const {
    for (const Version& version : versions) {
      ABSL_RETURN_IF_ERROR(CheckNames(version));
      ABSL_ASSIGN_OR_RETURN(const bool seen, SeesAttempt(layout_, version));
      if (!seen) {
        ABSL_RETURN_IF_ERROR(CheckPublishFolder(version));
      }
    }
    return absl::OkStatus();
  }

  // The two folders, and the folders of tables that are file systems of their own.
  absl::StatusOr<std::vector<Path>> FoldersToSweep() const {
    std::vector<Path> folders = {layout_.staging, layout_.publish};
    ABSL_ASSIGN_OR_RETURN(const auto root, Look(layout_.publish, Links::kFollow));
    ABSL_ASSIGN_OR_RETURN(const auto names, List(layout_.publish));
    for (const std::string& name : names) {
      const auto entry = Look(layout_.publish / name, Links::kFollow).value_or(std::nullopt);
      if (root && entry && entry->is_folder() && !entry->SharesMountWith(*root)) {
        folders.push_back(layout_.publish / name);
      }
    }
    return folders;
  }

  const Layout layout_;
  const int64_t max_upload_;
  const std::string replica_;
};

absl::StatusOr<Path> ReadFolder(const settings::Section& section, std::string_view key,
                                const Path& fallback) {
  ABSL_ASSIGN_OR_RETURN(const std::string location, section.Location(key, fallback.native()));
  const Path folder = location;
  if (!folder.is_absolute()) return section.Invalid(key, "must be a folder or an s3:// URL");
  if (!IsUtf8(location)) return section.Invalid(key, "must be a path in UTF-8");
  return folder.has_filename() ? folder : folder.parent_path();
}

absl::StatusOr<std::unique_ptr<Backend>> MakeFilesBackend(const Configuration& configuration) {
  const auto& [section, connections, home] = configuration;
  Layout layout;
  ABSL_ASSIGN_OR_RETURN(const std::string name, section.Choice("layout", {"partitioned", "flat"}));
  layout.flat = name == "flat";
  ABSL_ASSIGN_OR_RETURN(const int64_t max_upload, section.Bytes("max_upload", kDefaultMaxUpload));
  if (s3::IsNamedIn(section)) return s3::MakeBackend(configuration, layout.flat, max_upload);
  ABSL_ASSIGN_OR_RETURN(layout.staging, ReadFolder(section, "staging", home / "staging"));
  ABSL_ASSIGN_OR_RETURN(layout.publish, ReadFolder(section, "publish", home / "published"));

  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  const std::string replica =
      Sha256Hex(absl::StrCat(host.data(), ":", home.native())).substr(0, 16);
  return std::make_unique<FilesBackend>(std::move(layout), max_upload, replica);
}

const Kind kFiles("files", &MakeFilesBackend);

}  // namespace
}  // namespace tollkeeper::backends::files
