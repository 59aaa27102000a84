#include "server/objects/file_slice.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::objects {
namespace {

class SliceBuffer : public std::streambuf {
 public:
  SliceBuffer(int fd, int64_t offset, int64_t size) : fd_(fd), offset_(offset), size_(size) {}
  ~SliceBuffer() override { close(fd_); }

 protected:
  // A failed read ends the stream short of its length, which fails the request that sends it.
  int_type underflow() override {
    const int64_t wanted = std::min<int64_t>(std::ssize(bytes_), size_ - next_);
    const ssize_t count = pread(fd_, bytes_.data(), wanted, offset_ + next_);
    if (count <= 0) return traits_type::eof();
    next_ += count;
    setg(bytes_.data(), bytes_.data(), bytes_.data() + count);
    return traits_type::to_int_type(bytes_.front());
  }

  pos_type seekoff(off_type by, std::ios::seekdir from, std::ios::openmode mode) override {
    const int64_t here = next_ - (egptr() - gptr());
    return seekpos(by + (from == std::ios::beg ? 0 : from == std::ios::cur ? here : size_), mode);
  }

  pos_type seekpos(pos_type position, std::ios::openmode /*mode*/) override {
    const off_type wanted = position;
    if (wanted < 0 || wanted > size_) return -1;
    next_ = wanted;
    setg(nullptr, nullptr, nullptr);
    return position;
  }

 private:
  const int fd_;
  const int64_t offset_;
  const int64_t size_;
  // Where in the slice the buffered bytes end.
  int64_t next_ = 0;
  std::array<char, 64 << 10> bytes_;
};

class SliceStream : public std::iostream {
 public:
  SliceStream(int fd, int64_t offset, int64_t size)
      : std::iostream(nullptr), buffer_(fd, offset, size) {
    rdbuf(&buffer_);
  }

 private:
  SliceBuffer buffer_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<std::iostream>> OpenSlice(const std::filesystem::path& file,
                                                         int64_t offset, int64_t size) {
  const int fd = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return ErrnoError(errno, absl::StrCat("cannot read ", file.string()));
  return std::make_shared<SliceStream>(fd, offset, size);
}

}  // namespace tollkeeper::objects
