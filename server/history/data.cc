#include "server/history/data.h"

#include <sys/stat.h>

#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "server/base/crypto.h"
#include "server/core/error.h"
#include "server/core/readiness.h"
#include "server/history/versions.h"
#include "server/sessions/busy.h"
#include "server/sessions/history.h"
#include "server/sessions/records.h"
#include "server/signals/board.h"
#include "server/signals/ledger.h"

namespace tollkeeper::history {
namespace {

namespace fs = std::filesystem;

constexpr size_t kQueryBytes = 1 << 20;

bool IsUnsupported(const absl::Status& status) { return ReasonOf(status) == v1::UNSUPPORTED; }

std::string SubjectOf(const v1::Read& read) {
  if (read.query().empty()) return TableKey(read.table());
  return absl::StrCat(TableKey(read.table()), "/", Sha256Hex(read.query()));
}

// Changes when any of the files is written to or replaced.
std::string StampOf(const FileSet& content) {
  std::string stamp;
  for (const FileSet::File& file : content.files) {
    struct stat facts{};
    stat(file.path.c_str(), &facts);
    absl::StrAppend(&stamp, file.path.native(), "/", facts.st_ino, "/", facts.st_size, "/",
                    absl::ToUnixNanos(absl::TimeFromTimespec(facts.st_mtim)), "/");
  }
  return stamp;
}

// Production may change at any time, so it is the copy that is hashed.
absl::StatusOr<FileSet> CopyAside(const sessions::Parts& parts,
                                  absl::FunctionRef<absl::StatusOr<FileSet>()> find) {
  ABSL_ASSIGN_OR_RETURN(const FileSet found, find());
  const std::string stamp = StampOf(found);
  ABSL_ASSIGN_OR_RETURN(const auto folder, parts.archive.NewScratch());
  FileSet copy{found.format, found.suffix, {}, folder};
  absl::Status status;
  for (const FileSet::File& file : found.files) {
    const fs::path path = *folder / absl::StrCat(copy.files.size());
    std::error_code error;
    if (fs::copy_file(file.path, path, error)) {
      copy.files.push_back({file.name, path, static_cast<int64_t>(fs::file_size(path, error))});
    }
    if (error) status.Update(ErrnoError(error.value(), "cannot copy the published files"));
  }
  ABSL_ASSIGN_OR_RETURN(const FileSet after, find());
  if (StampOf(after) != stamp) return Error(v1::BUSY, "the table changed while it was being read");
  ABSL_RETURN_IF_ERROR(status);
  ABSL_RETURN_IF_ERROR(archive::AddHashes(copy));
  return copy;
}

// For a backend, such as a plugin, that only says which files hold the rows.
FileSet AsFileSet(const FileRows& rows) {
  FileSet content{.format = rows.format, .hold = rows.hold};
  for (const fs::path& file : rows.files) {
    content.suffix = file.extension();
    // Their names may repeat, and the number keeps them in order.
    const std::string name =
        absl::StrFormat("%05d-%s", content.files.size(), file.filename().native());
    content.files.push_back({rows.files.size() == 1 ? "" : name, file});
  }
  return content;
}

// What the store knows of a Read.
struct Standing {
  TableRecord table;
  Context context;
  // The publish that was asked for, or else the latest of the target.
  absl::StatusOr<PublishRecord> publish = absl::NotFoundError("");
  // Of the signal that vouches for the current data, or 0.
  int64_t revision = 0;
  // That signal was raised by hand, for data that may have been mended since the publish.
  bool emitted = false;
};

absl::Status NotReady(const SignalRecord& record, std::string_view table) {
  return Error(v1::WRONG_STATE,
               absl::StrCat(Describe(table, record.context()),
                            " is not ready: ", Judge(record, {}).signal.explanation()),
               "wait for it, or name a version from `tollkeeper history`");
}

// Its rows are gone, or are another context's now.
bool Superseded(const SignalRecord& record) {
  return record.writers() == 0 && !record.has_signal() &&
         (!record.has_setback() || record.setback().reason() == v1::Signal::REASON_REPLACED);
}

// Where writers go straight to production, a read also takes in the rows of the contexts that
// overlap its own. Returns the newest of their signals' revisions.
absl::StatusOr<int64_t> VouchForOverlapping(store::Snapshot& snapshot, std::string_view table,
                                            const Context& context) {
  int64_t revision = 0;
  for (const SignalRecord& record : snapshot.All(store::keys::Signals(table))) {
    if (!Agree(record.context(), context) || Superseded(record)) continue;
    if (record.writers() > 0 || !Judge(record, {}).signal.ready()) return NotReady(record, table);
    revision = std::max(revision, record.signal().revision());
  }
  return revision;
}

class Finder {
 public:
  Finder(const sessions::Parts& parts, const v1::Read& read, std::string_view version)
      : parts_(parts), read_(read), version_(version) {
    *data_.pin.mutable_read() = read;
  }

  absl::StatusOr<Data> Find() {
    ABSL_ASSIGN_OR_RETURN(backend_, BackendOf(parts_, read_.table()));
    ABSL_ASSIGN_OR_RETURN(standing_, Look());
    ABSL_RETURN_IF_ERROR(read_.connection().empty() ? FromBackend() : FromConnection());
    // A writer that goes straight to production may have begun since.
    ABSL_ASSIGN_OR_RETURN(const Standing after, Look());
    if (data_.files && after.revision != standing_.revision) {
      return Error(v1::BUSY, absl::StrCat(name(), " was published while it was being read"));
    }
    if (data_.files)
      data_.pin.set_archive_id(archive::Snapshot{SubjectOf(read_), *data_.files}.Id());
    return std::move(data_);
  }

  absl::StatusOr<FileSet> Published() {
    ABSL_ASSIGN_OR_RETURN(backend_, BackendOf(parts_, read_.table()));
    ABSL_ASSIGN_OR_RETURN(standing_, Look());
    return CopyPublished();
  }

 private:
  std::string name() const { return Describe(read_.table(), read_.context()); }

  absl::StatusOr<Standing> Look() {
    const bool in_place = backend_->Describe().isolation() == v1::Backend::ISOLATION_NONE;
    return parts_.store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<Standing> {
      Standing standing{signals::TableOf(snapshot, read_.table())};
      standing.context = Project(standing.table, read_.context());
      if (!read_.query().empty()) return standing;
      if (!version_.empty()) {
        standing.publish = FindPublish(snapshot, read_.table(), standing.context, version_);
        return standing;
      }
      if (std::optional<PublishRecord> latest = Latest(snapshot, standing.context)) {
        standing.publish = *std::move(latest);
      }
      const bool own =
          standing.publish.ok() && Includes(standing.publish->context(), standing.context);
      const SignalRecord record = signals::RecordOf(
          snapshot, read_.table(), own ? standing.publish->context() : standing.context);
      standing.revision = record.signal().revision();
      standing.emitted = record.has_signal() && record.signal().session_id().empty();
      if ((record.was_raised() || record.has_signal()) && !Judge(record, {}).signal.ready()) {
        return NotReady(record, read_.table());
      }
      if (in_place) {
        ABSL_ASSIGN_OR_RETURN(standing.revision,
                              VouchForOverlapping(snapshot, read_.table(), standing.context));
      }
      return standing;
    });
  }

  std::optional<PublishRecord> Latest(store::Snapshot& snapshot, const Context& context) const {
    Version version;
    version.set_table(read_.table());
    *version.mutable_context() = context;
    version.set_format(v1::FORMAT_CSV);
    const absl::StatusOr<Target> target = backend_->TargetOf(version);
    if (!target.ok()) return std::nullopt;
    const auto latest =
        snapshot.Get(store::keys::Targets(read_.table()) / ContextKey(target->partition()));
    if (!latest || latest->retained().empty()) return std::nullopt;
    return snapshot.Get(store::keys::History(read_.table()) /
                        store::keys::NewestFirst(latest->retained(0).number()));
  }

  absl::Status FromBackend() {
    const auto& publish = standing_.publish;
    const std::string label =
        !version_.empty() && publish.ok() ? sessions::LabelOf(publish->version()) : version_;
    const absl::StatusOr<std::string> found = backend_->FindVersion(standing_.table.name(), label);
    if (!IsUnsupported(found.status())) return Travel(v1::Pin::KIND_TAG, found);

    data_.pin.set_kind(v1::Pin::KIND_COPY);
    if (publish.ok() && !Includes(publish->context(), standing_.context) &&
        publish->target().replaces()) {
      return Error(v1::NOT_FOUND, absl::StrCat(name(), " is not published"));
    }
    if (publish.ok() && !publish->version().archive_id().empty() && !standing_.emitted &&
        (!version_.empty() || publish->backend() == standing_.table.backend())) {
      if (!Includes(standing_.context, publish->target().partition())) {
        return Error(
            v1::INVALID_ARGUMENT,
            absl::StrCat(sessions::DescribeVersion(publish->version()), " is not of ", name()));
      }
      ABSL_RETURN_IF_ERROR(CheckStillThere(parts_.archive, publish->version()));
      data_.pin.set_version(sessions::LabelOf(publish->version()));
      data_.pin.set_archive_id(publish->version().archive_id());
      return absl::OkStatus();
    }
    if (backend_->Describe().accepts_uploads()) {
      if (!version_.empty()) return publish.ok() ? NotKept(publish->version()) : publish.status();
      absl::StatusOr<FileSet> files = CopyPublished();
      if (absl::IsNotFound(files.status()) && standing_.table.publish_count() > 0) {
        return Error(v1::NOT_FOUND, files.status().message(),
                     "give the whole of a context that `tollkeeper history` lists");
      }
      ABSL_ASSIGN_OR_RETURN(data_.files, std::move(files));
      return absl::OkStatus();
    }
    return FromRows();
  }

  absl::StatusOr<FileSet> CopyPublished() {
    return CopyAside(parts_, [&] {
      return backend_->PublishedFiles(standing_.table.name(), standing_.context);
    });
  }

  absl::StatusOr<Rows> PublishedRows() {
    ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Source> source,
                          backend_->LocatePublished(standing_.table.name(), standing_.context));
    return source->Open(source->Resolve(v1::SCOPE_TARGET), "");
  }

  absl::Status FromRows() {
    ABSL_ASSIGN_OR_RETURN(Rows rows, PublishedRows());
    if (auto* warehouse = std::get_if<WarehouseRows>(&rows)) {
      if (warehouse->select.empty()) warehouse->filter = standing_.context;
      return FromWarehouse(*warehouse);
    }
    if (!version_.empty()) return OnlyCurrent();
    ABSL_ASSIGN_OR_RETURN(data_.files, CopyAside(parts_, [&]() -> absl::StatusOr<FileSet> {
                            ABSL_ASSIGN_OR_RETURN(const Rows now, PublishedRows());
                            const auto* files = std::get_if<FileRows>(&now);
                            if (files != nullptr && !files->files.empty()) return AsFileSet(*files);
                            return Error(v1::UNSUPPORTED, name() + " has no files to copy");
                          }));
    return absl::OkStatus();
  }

  absl::Status FromConnection() {
    WarehouseRows rows{.connection = read_.connection(), .select = read_.query()};
    if (rows.select.empty()) {
      rows.table = absl::StrSplit(read_.table(), '.');
      rows.filter = standing_.context;
    }
    return FromWarehouse(rows);
  }

  absl::Status FromWarehouse(const WarehouseRows& rows) {
    const absl::StatusOr<std::string> found = parts_.auditor.FindVersion(rows, version_);
    if (!IsUnsupported(found.status())) return Travel(v1::Pin::KIND_TIME_TRAVEL, found);
    if (!version_.empty()) return OnlyCurrent();

    ABSL_ASSIGN_OR_RETURN(const auto folder, parts_.archive.NewScratch());
    const fs::path file = *folder / "rows.parquet";
    ABSL_RETURN_IF_ERROR(
        parts_.auditor.Export(rows, file, absl::Now() + parts_.options.audit_timeout));
    std::error_code error;
    const auto size = static_cast<int64_t>(fs::file_size(file, error));
    if (error) return ErrnoError(error.value(), "cannot read the exported rows");
    data_.pin.set_kind(v1::Pin::KIND_COPY);
    data_.files = FileSet{v1::FORMAT_PARQUET, ".parquet", {{"", file, size}}, folder};
    return archive::AddHashes(*data_.files);
  }

  absl::Status Travel(v1::Pin::Kind kind, const absl::StatusOr<std::string>& version) {
    data_.pin.set_kind(kind);
    data_.pin.set_version(version.value_or(""));
    return version.status();
  }

  absl::Status OnlyCurrent() const {
    return Error(v1::UNSUPPORTED,
                 absl::StrCat("the storage of ", name(), " has only its current data"));
  }

  const sessions::Parts& parts_;
  const v1::Read& read_;
  const std::string version_;
  backends::Backend* backend_ = nullptr;
  Standing standing_;
  Data data_;
};

}  // namespace

absl::Status Validate(const v1::Read& read) {
  ABSL_RETURN_IF_ERROR(signals::ValidateKey(read.table(), read.context()));
  if (read.query().size() > kQueryBytes) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat("the query is longer than ", kQueryBytes, " bytes"));
  }
  if (!read.query().empty() && read.connection().empty()) {
    return Error(v1::INVALID_ARGUMENT,
                 absl::StrCat("the query for ", read.table(), " names no connection"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Data> FindData(const sessions::Parts& parts, const v1::Read& read,
                              std::string_view version) {
  ABSL_RETURN_IF_ERROR(Validate(read));
  return sessions::WhileBusy([&] { return Finder(parts, read, version).Find(); });
}

std::optional<FileSet> FindInProduction(const sessions::Parts& parts, const v1::Pin& pin) {
  // Naming a version skips the test of readiness, which does not bear on bytes known by hash.
  absl::StatusOr<FileSet> files = Finder(parts, pin.read(), pin.archive_id()).Published();
  if (!files.ok() || archive::Snapshot{SubjectOf(pin.read()), *files}.Id() != pin.archive_id()) {
    return std::nullopt;
  }
  return *std::move(files);
}

absl::StatusOr<backends::Backend*> BackendOf(const sessions::Parts& parts, std::string_view table) {
  return parts.store.Read([&](store::Snapshot& snapshot) {
    std::string name = signals::TableOf(snapshot, table).backend();
    if (name.empty()) name = sessions::ContractOf(snapshot, table).backend();
    return parts.backends.Find(name.empty() ? parts.backends.default_name() : name);
  });
}

archive::Copy CopyOf(const v1::Pin& pin) {
  const std::string name = Describe(pin.read().table(), pin.read().context());
  return {pin.archive_id(), SubjectOf(pin.read()),
          pin.version().empty() ? name : absl::StrCat("version ", pin.version(), " of ", name)};
}

}  // namespace tollkeeper::history
