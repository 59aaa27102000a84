#include "server/backends/files/sealing.h"

#include <algorithm>
#include <climits>
#include <map>
#include <optional>
#include <ranges>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/backends/files/layout.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/base/hash_file.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::files {
namespace {

constexpr std::string_view kSealKey = "seal";
constexpr std::string_view kSuffixKey = "suffix";
constexpr std::string_view kStampKey = "stamp";
// Each file's SHA-256 in the order of their names, run together.
constexpr std::string_view kHashesKey = "hashes";
constexpr size_t kHashDigits = 64;

constexpr size_t kMaxParts = 100'000;
constexpr int64_t kWritebackBytes = 16 << 20;

// Changes when any of the data's files is written to, added or removed.
absl::StatusOr<std::string> StampOf(const Data& data) {
  if (!data.is_folder) {
    ABSL_ASSIGN_OR_RETURN(const auto file, Look(data.path));
    return file ? file->Stamp() : "";
  }
  Sha256 stamps;
  for (const std::string& name : data.names) {
    ABSL_ASSIGN_OR_RETURN(const auto part, Look(data.path / name));
    stamps.Update(absl::StrCat(name, "/", part ? part->Stamp() : "", "/"));
  }
  return stamps.Finish();
}

absl::Status CheckPartName(std::string_view name) {
  const auto invalid = [&](std::string_view why, std::string_view hint = {}) {
    return Error(v1::INVALID_DATA, absl::StrCat("the part name ", Quoted(name), " ", why), hint);
  };
  if (name.contains('/')) {
    return invalid("has a slash", "a version is one folder of files; partition with a context");
  }
  if (name.size() > NAME_MAX) return invalid(absl::StrCat("is longer than ", NAME_MAX, " bytes"));
  if (name.empty() || name == "." || name == ".." || !IsUtf8(name) ||
      std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return invalid("is not a printable file name");
  }
  return absl::OkStatus();
}

absl::Status NotRegular(const Path& path, const Entry& entry) {
  const mode_t mode = entry.facts.stx_mode;
  const std::string_view kind = S_ISLNK(mode)    ? "a symbolic link"
                                : S_ISFIFO(mode) ? "a FIFO"
                                : S_ISDIR(mode)  ? "a folder"
                                                 : "a socket or device";
  return Error(v1::INVALID_DATA,
               absl::StrCat(AsUtf8(path.native()), " is ", kind, ", not a regular file"),
               "write a file at the ref, or one folder of files");
}

// One private copy while it is being filled, from a stream or from files.
class Draft : public Upload {
 public:
  Draft(const Path& folder, v1::Format format, int64_t max_bytes)
      : suffix_(SuffixOf(format)), data_{folder / (id_ + suffix_)}, max_bytes_(max_bytes) {}

  ~Draft() override {
    if (!sealed_) Remove(data_.path).IgnoreError();
  }

  absl::Status StartPart(std::string_view name) override {
    return Step([&] { return OpenPart(name); });
  }

  absl::Status Append(std::string_view bytes) override {
    return Step([&] { return Write(bytes); });
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    return Step([&] { return Finish(version, expected); });
  }

  // Fills the file, or the current part. `expected` is what Seal() will be given.
  absl::Status Copy(const File& source, const Path& path, const Expected& expected) {
    // The writer may have swapped what was looked at before it was opened.
    ABSL_ASSIGN_OR_RETURN(const Entry entry, source.Look());
    if (!entry.is_file()) return NotRegular(path, entry);
    if (!file_) {
      ABSL_RETURN_IF_ERROR(OpenFile(data_.path));
    }
    ABSL_RETURN_IF_ERROR(file_->CopyFrom(source, entry.size()));

    // It may still be writing too, so only the copy is measured.
    ABSL_ASSIGN_OR_RETURN(const Entry copy, file_->Look());
    size_ += copy.size();
    std::vector<Sha256*> hashes;
    if (!expected.sha256.empty() || (expected.hash_files && !data_.is_folder)) {
      hashes.push_back(&sha256_);
    }
    if (expected.hash_files && data_.is_folder) hashes.push_back(&part_->second);
    if (hashes.empty()) return absl::OkStatus();
    // The disk has the last of the copy to work on meanwhile.
    file_->StartWriteback();
    return HashFile(data_.is_folder ? data_.path / part_->first : data_.path, hashes);
  }

 private:
  // After one failure nothing more is done, so that data with a gap is never sealed.
  absl::Status Step(absl::FunctionRef<absl::Status()> step) {
    if (sealed_) return Error(v1::WRONG_STATE, "the upload is already sealed");
    if (status_.ok()) status_ = step();
    return status_;
  }

  absl::Status OpenFile(const Path& path) {
    if (file_) file_->StartWriteback();
    ABSL_ASSIGN_OR_RETURN(File file, File::Create(path));
    file_.emplace(std::move(file));
    return absl::OkStatus();
  }

  absl::Status OpenPart(std::string_view name) {
    if (file_ && !data_.is_folder) {
      return Error(v1::INVALID_DATA, "the upload names a part after bytes that belong to none");
    }
    ABSL_RETURN_IF_ERROR(CheckPartName(name));
    bool is_new = false;
    std::tie(part_, is_new) = parts_.try_emplace(std::string(name));
    if (!is_new) {
      return Error(v1::INVALID_DATA, absl::StrCat("the part ", Quoted(name), " comes twice"));
    }
    if (parts_.size() > kMaxParts) {
      return Error(v1::LIMIT_EXCEEDED,
                   absl::StrCat("a folder holds at most ", kMaxParts, " files"));
    }
    if (!std::exchange(data_.is_folder, true)) {
      ABSL_RETURN_IF_ERROR(MakeFolder(data_.path));
    }
    return OpenFile(data_.path / name);
  }

  absl::Status Write(std::string_view bytes) {
    if (std::ssize(bytes) > max_bytes_ - size_) {
      return Error(v1::LIMIT_EXCEEDED,
                   absl::StrCat("the upload is larger than ", max_bytes_, " bytes"),
                   "raise the backend's max_upload, or write to the session's ref");
    }
    if (!file_) {
      ABSL_RETURN_IF_ERROR(OpenFile(data_.path));
    }
    ABSL_RETURN_IF_ERROR(file_->Append(bytes));
    sha256_.Update(bytes);
    if (data_.is_folder) part_->second.Update(bytes);
    const int64_t before = std::exchange(size_, size_ + std::ssize(bytes));
    if (before / kWritebackBytes != size_ / kWritebackBytes) file_->StartWriteback();
    return absl::OkStatus();
  }

  absl::Status Verify(const Expected& expected, const std::string& digest) {
    if (!file_ || data_.Parts().empty()) {
      return Error(v1::NOTHING_WRITTEN, file_ ? "the folder holds only markers, such as _SUCCESS"
                                              : "nothing was written");
    }
    if (expected.size_bytes && *expected.size_bytes != size_) {
      return Error(
          v1::INVALID_DATA,
          absl::StrCat("the data has ", size_, " bytes, not the declared ", *expected.size_bytes));
    }
    if (expected.sha256.empty() || digest == expected.sha256) return absl::OkStatus();
    return Error(v1::INVALID_DATA, absl::StrCat("the data's SHA-256 is ", digest,
                                                ", not the declared ", Quoted(expected.sha256)));
  }

  // Readers tell compression by the name.
  absl::Status NameCompression() {
    ABSL_ASSIGN_OR_RETURN(const std::string head, file_->Read(0, 4));
    const std::string_view compression = CompressionSuffix(head);
    if (compression.empty()) return absl::OkStatus();
    const Path plain = data_.path;
    ABSL_RETURN_IF_ERROR(Rename(plain, Path(plain) += compression).status());
    data_.path += compression;
    suffix_ += compression;
    return absl::OkStatus();
  }

  absl::Status Sync() {
    for (const std::string& name : data_.names) {
      ABSL_ASSIGN_OR_RETURN(File part, File::Open(data_.path / name));
      ABSL_RETURN_IF_ERROR(part.Sync());
    }
    ABSL_RETURN_IF_ERROR(data_.is_folder ? SyncFolder(data_.path) : file_->Sync());
    return SyncFolder(data_.path.parent_path());
  }

  absl::Status Finish(Version& version, const Expected& expected) {
    data_.names = std::ranges::to<std::vector>(std::views::keys(parts_));
    const std::string digest = sha256_.Finish();
    ABSL_RETURN_IF_ERROR(Verify(expected, digest));
    if (!data_.is_folder) {
      ABSL_RETURN_IF_ERROR(NameCompression());
    }
    ABSL_RETURN_IF_ERROR(Failpoint("files.before_seal_sync"));
    ABSL_RETURN_IF_ERROR(Sync());
    ABSL_ASSIGN_OR_RETURN((*version.mutable_state())[kStampKey], StampOf(data_));
    if (expected.hash_files) {
      std::string& hashes = (*version.mutable_state())[kHashesKey] = data_.is_folder ? "" : digest;
      for (auto& [name, hash] : parts_) hashes += hash.Finish();
    }
    (*version.mutable_state())[kSealKey] = id_;
    (*version.mutable_state())[kSuffixKey] = suffix_;
    version.set_sealed_ref(data_.path.native());
    version.set_size_bytes(size_);
    sealed_ = true;
    return absl::OkStatus();
  }

  const std::string id_ = RandomId();
  std::string suffix_;
  Data data_;
  const int64_t max_bytes_;
  std::map<std::string, Sha256> parts_;
  std::map<std::string, Sha256>::iterator part_;
  // The file, or the current part.
  std::optional<File> file_;
  int64_t size_ = 0;
  Sha256 sha256_;
  absl::Status status_;
  bool sealed_ = false;
};

}  // namespace

absl::StatusOr<std::optional<Data>> Data::At(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const auto entry, Look(path, Links::kFollow));
  if (!entry) return std::nullopt;
  Data data{path, entry->is_folder()};
  if (data.is_folder) {
    ABSL_ASSIGN_OR_RETURN(data.names, List(path));
  }
  return data;
}

std::vector<Path> Data::Parts() const {
  if (!is_folder) return {path};
  std::vector<Path> parts;
  for (const std::string& name : names) {
    if (!IsMarker(name)) parts.push_back(path / name);
  }
  return parts;
}

absl::StatusOr<FileSet> Data::Files(std::string_view suffix) const {
  FileSet content{FormatOf(suffix), std::string(suffix)};
  for (const std::string& name : is_folder ? names : std::vector<std::string>(1)) {
    const Path file = is_folder ? path / name : path;
    ABSL_ASSIGN_OR_RETURN(const auto entry, Look(file));
    if (entry && !entry->is_file()) return NotRegular(file, *entry);
    ABSL_RETURN_IF_ERROR(is_folder ? CheckPartName(name) : absl::OkStatus());
    content.files.push_back({name, file, entry ? entry->size() : 0});
  }
  return content;
}

std::unique_ptr<Upload> NewUpload(const Path& folder, const Version& version, int64_t max_bytes) {
  return std::make_unique<Draft>(folder, version.format(), max_bytes);
}

absl::Status SealCopy(const Path& ref, const Path& folder, Version& version,
                      const Expected& expected) {
  ABSL_ASSIGN_OR_RETURN(const auto entry, Look(ref));
  if (!entry) {
    return Error(v1::NOTHING_WRITTEN, absl::StrCat("nothing was written at ", ref.native()),
                 "write the data there, then complete the write again");
  }
  if (!entry->is_file() && !entry->is_folder()) return NotRegular(ref, *entry);
  ABSL_ASSIGN_OR_RETURN(const File written, File::Open(ref));

  Draft draft(folder, version.format(), INT64_MAX);
  if (entry->is_file()) {
    ABSL_RETURN_IF_ERROR(draft.Copy(written, ref, expected));
    return draft.Seal(version, expected);
  }
  ABSL_ASSIGN_OR_RETURN(const auto names, List(ref));
  for (const std::string& name : names) {
    ABSL_ASSIGN_OR_RETURN(const auto part, Look(ref / name));
    if (part && !part->is_file()) return NotRegular(ref / name, *part);
    ABSL_RETURN_IF_ERROR(draft.StartPart(name));
    ABSL_ASSIGN_OR_RETURN(const File file, written.OpenInside(name));
    ABSL_RETURN_IF_ERROR(draft.Copy(file, ref / name, expected));
  }
  return draft.Seal(version, expected);
}

absl::StatusOr<Data> FindSealed(const Path& folder, const Version& version) {
  const std::string id = StateOf(version, kSealKey);
  if (!IsId(id)) return Error(v1::WRONG_STATE, "the version is not sealed");
  const Path path = folder / (id + SealedSuffix(version));
  ABSL_ASSIGN_OR_RETURN(std::optional<Data> data, Data::At(path));
  if (data) {
    ABSL_ASSIGN_OR_RETURN(const std::string stamp, StampOf(*data));
    if (stamp == StateOf(version, kStampKey)) return *std::move(data);
  }
  return Error(v1::INVALID_DATA,
               absl::StrCat("the sealed data at ", path.native(), " was changed or removed"),
               "roll the session back and write again; sealed_ref is only for reading");
}

absl::StatusOr<FileSet> FilesOfSealed(const Data& sealed, const Version& version) {
  ABSL_ASSIGN_OR_RETURN(FileSet content, sealed.Files(SealedSuffix(version)));
  const std::string hashes = StateOf(version, kHashesKey);
  if (hashes.size() != content.files.size() * kHashDigits ||
      !std::ranges::all_of(hashes, absl::ascii_isxdigit)) {
    return content;
  }
  for (size_t i = 0; i < content.files.size(); ++i) {
    content.files[i].sha256 = hashes.substr(i * kHashDigits, kHashDigits);
  }
  return content;
}

std::string SealedSuffix(const Version& version) {
  const std::string suffix = StateOf(version, kSuffixKey);
  return std::ranges::contains(kSuffixes, suffix) ? suffix
                                                  : std::string(SuffixOf(version.format()));
}

}  // namespace tollkeeper::backends::files
