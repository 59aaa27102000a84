#include "server/history/reader.h"

#include "absl/status/status_macros.h"
#include "server/core/error.h"
#include "server/history/data.h"
#include "server/history/pins.h"

namespace tollkeeper::history {
namespace {

absl::StatusOr<Data> Wanted(const sessions::Parts& parts, const v1::ReadDataRequest& request) {
  if (request.has_current()) return FindData(parts, request.current(), "");
  if (!request.has_pin()) return Error(v1::INVALID_ARGUMENT, "the request names no data to read");
  ABSL_RETURN_IF_ERROR(Validate(request.pin()));
  if (request.pin().kind() != v1::Pin::KIND_COPY) {
    ABSL_RETURN_IF_ERROR(CheckTravel(parts, request.pin()));
  }
  return Data{request.pin()};
}

absl::StatusOr<FileSet> FilesOf(const sessions::Parts& parts, Data& data, bool current) {
  if (data.files) return *std::move(data.files);
  absl::StatusOr<FileSet> files = archive::Fetch(parts.archive, CopyOf(data.pin));
  if (files.ok() || !current) return files;
  // The current data need not wait for the archive.
  if (std::optional<FileSet> live = FindInProduction(parts, data.pin)) return *std::move(live);
  return files;
}

void List(const FileSet& content, v1::FileList& list) {
  list.set_format(content.format);
  list.set_suffix(content.suffix);
  for (const FileSet::File& file : content.files) {
    v1::FileList::File& listed = *list.add_files();
    listed.set_name(file.name);
    listed.set_size_bytes(file.size);
    listed.set_sha256(file.sha256);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataReader>> DataReader::Open(const sessions::Parts& parts,
                                                             const Request& request) {
  ABSL_ASSIGN_OR_RETURN(Data data, Wanted(parts, request));
  auto reader = std::make_unique<DataReader>();
  Response::Header& header = reader->header_.emplace();
  *header.mutable_pin() = data.pin;
  if (data.pin.kind() != v1::Pin::KIND_COPY) return reader;
  ABSL_ASSIGN_OR_RETURN(FileSet files, FilesOf(parts, data, request.has_current()));
  List(files, *header.mutable_files());
  if (!request.header_only()) reader->chunks_ = sessions::Chunks(std::move(files));
  return reader;
}

absl::StatusOr<bool> DataReader::Next(Response& message) {
  if (header_) {
    *message.mutable_header() = *std::exchange(header_, std::nullopt);
    return true;
  }
  for (;;) {
    ABSL_ASSIGN_OR_RETURN(const FileSet::File* file, chunks_.Next(*message.mutable_chunk()));
    if (file == nullptr || !message.chunk().empty()) return file != nullptr;
  }
}

}  // namespace tollkeeper::history
