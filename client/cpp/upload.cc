#include "tollkeeper/upload.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/cpp/files.h"
#include "client/cpp/sha256.h"
#include "client/cpp/upload_reader.h"
#include "tollkeeper/v1/sessions_service.pb.h"

namespace tollkeeper::client {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = 1 << 20;
constexpr size_t kMagicBytes = 4;
// How often a silent pipe's reader looks for a stop, and tells the daemon that it is still there.
constexpr int kPollMs = 100;
constexpr absl::Duration kHeartbeat = absl::Seconds(5);

v1::Format FormatByName(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(path);
  std::string_view name = lower;
  for (const std::string_view suffix : {".gz", ".zst", ".zstd"}) absl::ConsumeSuffix(&name, suffix);
  const fs::path extension = fs::path(name).extension();
  if (extension == ".csv" || extension == ".tsv") return v1::FORMAT_CSV;
  if (extension == ".parquet") return v1::FORMAT_PARQUET;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") {
    return v1::FORMAT_JSONL;
  }
  return v1::FORMAT_UNSPECIFIED;
}

// Reads at `offset` if there is one. An empty result is the end.
absl::Status ReadSome(int descriptor, std::optional<off_t> offset, size_t most,
                      std::string_view name, std::string& bytes) {
  ssize_t size = 0;
  int error = 0;
  bytes.resize_and_overwrite(most, [&](char* data, size_t) {
    do {
      size = offset ? pread(descriptor, data, most, *offset) : read(descriptor, data, most);
      error = errno;
    } while (size < 0 && error == EINTR);
    return std::max<ssize_t>(size, 0);
  });
  return size < 0 ? CannotRead(name, error) : absl::OkStatus();
}

bool Readable(int descriptor, int timeout_ms) {
  pollfd wanted{.fd = descriptor, .events = POLLIN};
  return poll(&wanted, 1, timeout_ms) > 0;
}

absl::StatusOr<int> OpenToRead(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return CannotRead(path.string(), errno);
  return descriptor;
}

}  // namespace

// One attempt. Once the stream has broken, its methods do nothing.
class UploadReader::Sender {
 public:
  Sender(UploadReader& reader, Stream& stream) : reader_(reader), stream_(stream) {}

  absl::Status Part(const fs::path& path) {
    if (!open_) return absl::OkStatus();
    message_.set_part(path.filename().string());
    ABSL_RETURN_IF_ERROR(CheckText(message_));
    open_ = stream_.Write(message_);
    ABSL_ASSIGN_OR_RETURN(const int descriptor, OpenToRead(path));
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    return File(descriptor, 0, path.string());
  }

  void Bytes(std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
      message_.set_chunk(bytes.substr(at, kChunkBytes));
      SendChunk();
    }
  }

  absl::Status File(int descriptor, off_t offset, std::string_view name) {
    struct stat before{};
    fstat(descriptor, &before);
    for (bool first = true; open_; first = false) {
      ABSL_RETURN_IF_ERROR(
          ReadSome(descriptor, offset, kChunkBytes, name, *message_.mutable_chunk()));
      const size_t size = message_.chunk().size();
      // An empty file is one empty chunk.
      if (size > 0 || first) SendChunk();
      if (size == 0) break;
      offset += static_cast<off_t>(size);
    }
    struct stat after{};
    fstat(descriptor, &after);
    if (after.st_size == before.st_size && after.st_mtim.tv_sec == before.st_mtim.tv_sec &&
        after.st_mtim.tv_nsec == before.st_mtim.tv_nsec) {
      return absl::OkStatus();
    }
    return Error(absl::StatusCode::kInvalidArgument, v1::INVALID_DATA,
                 absl::StrCat(name, " changed while it was being sent"),
                 "send it once its writer has finished");
  }

  absl::Status Pipe(int descriptor, const std::stop_token& stop) {
    absl::Time last_sent = absl::Now();
    while (open_) {
      if (stop.stop_requested()) return Stopped();
      if (Readable(descriptor, kPollMs)) {
        reader_.drained_ = true;
        ABSL_RETURN_IF_ERROR(ReadSome(descriptor, std::nullopt, kChunkBytes, reader_.name_,
                                      *message_.mutable_chunk()));
        if (message_.chunk().empty()) break;
        SendChunk();
        last_sent = absl::Now();
      } else if (absl::Now() - last_sent > kHeartbeat) {
        message_.mutable_progress();
        open_ = stream_.Write(message_);
        last_sent = absl::Now();
      }
    }
    // The interrupt may have ended the pipe's writer too, in the middle of its data.
    return stop.stop_requested() ? Stopped() : absl::OkStatus();
  }

  void Complete() {
    // With no chunk at all, the daemon would seal whatever is at the ref.
    if (!sent_chunk_) {
      message_.set_chunk("");
      SendChunk();
    }
    if (!open_) return;
    v1::WriteRequest::Completion& completion = *message_.mutable_completion();
    completion.set_size_bytes(sent_);
    completion.set_sha256(reader_.compute_sha256_ ? hash_.Finish() : reader_.sha256_);
    stream_.WriteLast(message_);
  }

 private:
  void SendChunk() {
    if (!open_) return;
    const std::string& chunk = message_.chunk();
    if (reader_.compute_sha256_) hash_.Add(chunk);
    sent_ += static_cast<int64_t>(chunk.size());
    sent_chunk_ = true;
    open_ = stream_.Write(message_);
    if (reader_.on_progress_) reader_.on_progress_(sent_, reader_.size_);
  }

  UploadReader& reader_;
  Stream& stream_;
  Sha256 hash_;
  v1::WriteRequest message_;
  int64_t sent_ = 0;
  bool sent_chunk_ = false;
  bool open_ = true;
};

UploadReader::~UploadReader() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status UploadReader::SendTo(Stream& stream, const std::stop_token& stop) {
  if (drained_) return Invalid(absl::StrCat(name_, " is a pipe, and cannot be sent again"));
  Sender sender(*this, stream);
  for (const fs::path& part : parts_) ABSL_RETURN_IF_ERROR(sender.Part(part));
  sender.Bytes(held_);
  if (descriptor_ >= 0) {
    ABSL_RETURN_IF_ERROR(start_ ? sender.File(descriptor_, *start_, name_)
                                : sender.Pipe(descriptor_, stop));
  }
  sender.Complete();
  return absl::OkStatus();
}

absl::Status UploadReader::Adopt(int descriptor) {
  descriptor_ = descriptor;
  struct stat info{};
  if (descriptor < 0 || fstat(descriptor, &info) != 0) return CannotRead(name_, errno);
  if (S_ISREG(info.st_mode)) {
    start_ = lseek(descriptor, 0, SEEK_CUR);
    size_ = info.st_size - *start_;
  }
  return absl::OkStatus();
}

absl::Status UploadReader::ListParts() {
  std::error_code error;
  size_ = 0;
  for (fs::directory_iterator entry(name_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('_') || name.starts_with('.')) continue;
    struct stat info{};
    if (stat(entry->path().c_str(), &info) != 0) return CannotRead(entry->path().string(), errno);
    if (!S_ISREG(info.st_mode)) {
      return Invalid(absl::StrCat(entry->path().string(), " is not a regular file"),
                     "a folder holds part files only; publish each partition with its own context");
    }
    parts_.push_back(entry->path());
    *size_ += info.st_size;
  }
  if (error) return CannotRead(name_, error.value());
  if (parts_.empty()) return Invalid(absl::StrCat(name_, " holds no part files"));
  std::ranges::sort(parts_);
  return absl::OkStatus();
}

absl::StatusOr<std::string> UploadReader::FirstBytes() {
  std::string bytes;
  if (!parts_.empty()) {
    ABSL_ASSIGN_OR_RETURN(const int descriptor, OpenToRead(parts_.front()));
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    ABSL_RETURN_IF_ERROR(ReadSome(descriptor, 0, kMagicBytes, parts_.front().string(), bytes));
    return bytes;
  }
  if (start_) {
    ABSL_RETURN_IF_ERROR(ReadSome(descriptor_, start_, kMagicBytes, name_, bytes));
    return bytes;
  }
  while (descriptor_ >= 0 && held_.size() < kMagicBytes) {
    if (!Readable(descriptor_, -1)) continue;
    ABSL_RETURN_IF_ERROR(ReadSome(descriptor_, std::nullopt, kMagicBytes, name_, bytes));
    held_ += bytes;
    // A terminal gives its end only once.
    if (bytes.empty()) close(std::exchange(descriptor_, -1));
  }
  return held_.substr(0, kMagicBytes);
}

Upload::Upload(std::unique_ptr<UploadReader> reader) : reader_(std::move(reader)) {}
Upload::Upload(Upload&&) noexcept = default;
Upload& Upload::operator=(Upload&&) noexcept = default;
Upload::~Upload() = default;

absl::StatusOr<Upload> Upload::FromPath(const fs::path& path) {
  auto reader = std::make_unique<UploadReader>();
  reader->name_ = path;
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    ABSL_RETURN_IF_ERROR(reader->ListParts());
  } else {
    ABSL_ASSIGN_OR_RETURN(const int descriptor, OpenToRead(path));
    ABSL_RETURN_IF_ERROR(reader->Adopt(descriptor));
  }
  return Upload(std::move(reader));
}

absl::StatusOr<Upload> Upload::FromDescriptor(int descriptor) {
  auto reader = std::make_unique<UploadReader>();
  reader->name_ = descriptor == STDIN_FILENO ? "standard input" : "the input";
  ABSL_RETURN_IF_ERROR(reader->Adopt(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)));
  return Upload(std::move(reader));
}

Upload Upload::FromBytes(std::string bytes) {
  auto reader = std::make_unique<UploadReader>();
  reader->size_ = bytes.size();
  reader->held_ = std::move(bytes);
  return Upload(std::move(reader));
}

Upload& Upload::WithChecksum() {
  reader_->compute_sha256_ = true;
  return *this;
}

Upload& Upload::WithChecksum(std::string sha256) {
  reader_->compute_sha256_ = false;
  reader_->sha256_ = std::move(sha256);
  return *this;
}

Upload& Upload::OnProgress(std::function<void(int64_t, std::optional<int64_t>)> callback) {
  reader_->on_progress_ = std::move(callback);
  return *this;
}

absl::StatusOr<v1::Format> Upload::GuessFormat() {
  const v1::Format named =
      FormatByName(reader_->parts_.empty() ? reader_->name_ : reader_->parts_.front().string());
  if (named != v1::FORMAT_UNSPECIFIED) return named;
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, reader_->FirstBytes());
  if (bytes == "PAR1") return v1::FORMAT_PARQUET;
  if (absl::StripPrefix(bytes, "\xEF\xBB\xBF").starts_with('{')) return v1::FORMAT_JSONL;
  return v1::FORMAT_UNSPECIFIED;
}

}  // namespace tollkeeper::client
