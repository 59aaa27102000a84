#include "server/audit/csv/reader.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/audit/files/encoding.h"
#include "server/audit/values.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit::csv {
namespace {

// How far past its range a block is first read, to finish its last row.
constexpr size_t kOverhangBytes = 8 << 10;

absl::Status InPart(std::string_view name, const absl::Status& status) {
  if (name.empty() || !IsCheckError(status)) return status;
  return Error(v1::INVALID_DATA, absl::StrCat(name, ": ", status.message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Reader>> Reader::Open(
    const std::vector<std::filesystem::path>& files, const v1::ReadOptions& options, bool thorough,
    const Workspace& workspace) {
  std::unique_ptr<Reader> reader(new Reader(workspace));
  for (const std::filesystem::path& file : files) {
    ABSL_RETURN_IF_ERROR(workspace.control.Check());
    const std::string name = files.size() > 1 ? AsUtf8(file.filename().native()) : "";
    ABSL_RETURN_IF_ERROR(InPart(name, reader->AddPart(file, name, options, thorough)));
  }
  if (reader->parts_.empty()) return Error(v1::INVALID_DATA, "the file is empty");
  return reader;
}

absl::Status Reader::AddPart(const std::filesystem::path& path, std::string name,
                             const v1::ReadOptions& options, bool thorough) {
  ABSL_ASSIGN_OR_RETURN(const TextFile text,
                        OpenText(path, options.encoding(), thorough, workspace_));
  ABSL_ASSIGN_OR_RETURN(const File file, File::Open(text.path));
  ABSL_ASSIGN_OR_RETURN(Layout layout, FindLayout(file, text.begin, options));
  // Spark writes an empty file for an empty partition.
  if (layout.names.empty()) return absl::OkStatus();
  if (!parts_.empty() && layout.names != names()) {
    return Error(v1::INVALID_DATA, absl::StrCat("line ", layout.line - 1,
                                                " is not the same header as in ", parts_[0].name));
  }
  if (!text.note.empty()) layout.notes.insert(layout.notes.begin(), text.note);
  for (const std::string& note : layout.notes) {
    if (!std::ranges::contains(notes_, note)) notes_.push_back(note);
  }
  const size_t bytes = workspace_.resources.block_bytes;
  for (uint64_t at = layout.begin; at < layout.end; at += bytes) {
    Piece& piece = pieces_.emplace_back(parts_.size(), at, std::min(at + bytes, layout.end));
    if (at == layout.begin) piece.start = {at, layout.line};
  }
  parts_.push_back({std::move(name), text.path, file.inode(), std::move(layout)});
  return absl::OkStatus();
}

absl::StatusOr<Reader::Attempt> Reader::Try(const Piece& piece, std::optional<uint64_t> begin,
                                            size_t overhang, Block& block) const {
  const Part& part = parts_[piece.part];
  // A table may have more parts than a process may have open files.
  ABSL_ASSIGN_OR_RETURN(const File file, File::Open(part.path));
  if (file.inode() != part.inode) {
    return Error(v1::BUSY, "a table was published anew while the audit read it", "audit again");
  }
  Attempt attempt{.base = piece.begin - 1};
  const uint64_t end = std::min(piece.limit + overhang, part.layout.end);
  attempt.final = end == part.layout.end;
  const size_t bytes = end - attempt.base;
  char* text = block.Reset(bytes + (attempt.final ? 1 : 0));
  ABSL_RETURN_IF_ERROR(file.Read(attempt.base, bytes, text));
  if (attempt.final) text[bytes] = '\n';

  if (!begin) {
    const size_t at = std::min(block.text().find_first_of("\r\n"), bytes);
    begin = attempt.base + at + (block.text().substr(at, 2) == "\r\n" ? 2 : 1);
  }
  attempt.begin = *begin;
  attempt.outcome = block.Split(*begin - attempt.base, piece.limit - attempt.base, attempt.final,
                                part.layout.syntax, part.layout.names.size());
  return attempt;
}

absl::Status Reader::LoadPiece(size_t index, Block& block, Fault& fault) {
  ABSL_RETURN_IF_ERROR(workspace_.control.Check());
  Piece& piece = pieces_[index];
  std::unique_lock lock(mutex_);
  const auto known = piece.start.transform([](const Start& start) { return start.offset; });
  lock.unlock();
  size_t overhang = std::min(kOverhangBytes, workspace_.resources.block_bytes);
  ABSL_ASSIGN_OR_RETURN(Attempt attempt, Try(piece, known, overhang, block));

  lock.lock();
  advanced_.wait(lock, [&] { return piece.start || failed_block_ < index; });
  if (!piece.start) return failure_;
  const Start start = *piece.start;
  lock.unlock();

  if (attempt.begin != start.offset) {
    ABSL_ASSIGN_OR_RETURN(attempt, Try(piece, start.offset, overhang, block));
  }
  while (attempt.outcome.fault == Fault::kIncomplete && overhang < kMaxRowBytes) {
    overhang = std::min(overhang * 8, kMaxRowBytes);
    ABSL_ASSIGN_OR_RETURN(attempt, Try(piece, start.offset, overhang, block));
  }
  const Block::Outcome& outcome = attempt.outcome;
  const int64_t line = start.line + outcome.lines;
  fault = outcome.fault;
  if (fault != Fault::kNone) {
    const std::string why =
        fault == Fault::kWidth
            ? absl::StrCat("line ", line, " has ", Counted(outcome.fields, "field"),
                           ", but the header has ", names().size())
            : Describe(fault, line);
    return InPart(parts_[piece.part].name, Error(v1::INVALID_DATA, why));
  }

  lock.lock();
  piece.empty_lines = outcome.empty_lines;
  if (index + 1 < pieces_.size() && pieces_[index + 1].part == piece.part) {
    pieces_[index + 1].start = {attempt.base + outcome.next, line};
  }
  return absl::OkStatus();
}

absl::Status Reader::Load(size_t index, Block& block) {
  Fault fault = Fault::kNone;
  absl::Status status = LoadPiece(index, block, fault);
  if (!status.ok()) {
    const std::lock_guard lock(mutex_);
    if (index < failed_block_) {
      failed_block_ = index;
      failure_ = status;
      fault_ = fault;
    }
  }
  advanced_.notify_all();
  return status;
}

absl::StatusOr<Reader::Row> Reader::Fetch(int64_t position) {
  const size_t index = position >> kRowBits;
  const size_t row = position - PositionOf(index, 0);
  Block block;
  ABSL_RETURN_IF_ERROR(Load(index, block));
  if (row >= block.rows()) return Error(v1::BUSY, "a file changed while the audit read it");
  Row found{.file = parts_[pieces_[index].part].name, .line = block.LinesBefore(row)};
  for (size_t column = 0; column < names().size(); ++column) {
    found.values.emplace_back(block.Value(row, column));
  }
  const std::lock_guard lock(mutex_);
  found.line += pieces_[index].start->line;
  return found;
}

absl::Status Reader::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

bool Reader::encoding_failed() const {
  const std::lock_guard lock(mutex_);
  return fault_ == Fault::kEncoding;
}

std::vector<std::string> Reader::Notes() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> notes = notes_;
  int64_t empty = 0;
  for (const Piece& piece : pieces_) empty += piece.empty_lines;
  if (empty > 0) notes.push_back(absl::StrCat("skipped ", Counted(empty, "empty line")));
  return notes;
}

}  // namespace tollkeeper::audit::csv
