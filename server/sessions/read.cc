#include "server/sessions/read.h"

#include <map>

#include "absl/status/status_macros.h"
#include "server/core/error.h"
#include "server/sessions/records.h"

namespace tollkeeper::sessions {

absl::StatusOr<std::unique_ptr<SealedReader>> SealedReader::Open(const Parts& parts,
                                                                 const Request& request) {
  const std::string& session_id = request.session_id();
  auto reader = std::make_unique<SealedReader>();
  reader->hold_ = parts.claims.Take(session_id);
  ABSL_ASSIGN_OR_RETURN(const SessionRecord record, Load(parts.store, session_id, Step::kRead));
  const v1::Session& session = record.session();
  const absl::Status no_files =
      Error(v1::UNSUPPORTED, absl::StrCat("the backend ", session.backend(), " seals no file"),
            absl::StrCat("read the data at ", session.sealed_ref()));
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, parts.backends.Find(session.backend()));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, backend->Locate(record.version()));
  ABSL_ASSIGN_OR_RETURN(const Rows rows, source->Open(source->Resolve(v1::SCOPE_WRITTEN), ""));
  const auto* files = std::get_if<FileRows>(&rows);
  if (files == nullptr) return no_files;
  // Where the files are copies in a cache, only the backend knows their names.
  const FileSet named = backend->SealedFiles(record.version()).value_or(FileSet());
  std::map<std::filesystem::path, std::string> names;
  for (const FileSet::File& file : named.files) names[file.path] = file.name;
  FileSet content{.hold = files->hold};
  for (const std::filesystem::path& file : files->files) {
    if (!names.contains(file) && file != session.sealed_ref()) {
      names[file] = file.lexically_relative(session.sealed_ref());
    }
    content.files.push_back({names[file], file});
  }
  reader->chunks_ = Chunks(std::move(content));
  return reader;
}

absl::StatusOr<bool> SealedReader::Next(Response& message) {
  ABSL_ASSIGN_OR_RETURN(const FileSet::File* file, chunks_.Next(*message.mutable_chunk()));
  if (file != nullptr) message.set_part(file->name);
  return file != nullptr;
}

}  // namespace tollkeeper::sessions
