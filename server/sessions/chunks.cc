#include "server/sessions/chunks.h"

#include <cerrno>

#include "server/core/error.h"

namespace tollkeeper::sessions {

absl::StatusOr<const FileSet::File*> Chunks::Next(std::string& chunk) {
  constexpr size_t kChunkBytes = 1 << 20;
  if (next_ == content_.files.size()) return nullptr;
  const FileSet::File& file = content_.files[next_];
  if (!in_.is_open()) in_.open(file.path, std::ios::binary);
  chunk.resize(kChunkBytes);
  in_.read(chunk.data(), std::ssize(chunk));
  chunk.resize(in_.gcount());
  if (!in_ && !in_.eof()) return ErrnoError(errno, "cannot read " + file.path.string());
  if (in_.eof()) {
    in_ = {};
    ++next_;
  }
  return &file;
}

}  // namespace tollkeeper::sessions
