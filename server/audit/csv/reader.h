// Reads the CSV files of one table in blocks, on any number of threads.
//
// A block holds the rows that start in its range of bytes. Where the first of them starts depends
// on every quote before it, so a thread guesses (after the first line end), splits its block, and
// only then waits for the block before to say where it ended. A wrong guess splits the block again.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audit/csv/block.h"
#include "server/audit/csv/layout.h"
#include "server/audit/workspace.h"

namespace tollkeeper::audit::csv {

// Names a row. Earlier rows have smaller positions.
inline constexpr int kRowBits = 32;
inline int64_t PositionOf(size_t block, size_t row) {
  return static_cast<int64_t>(block << kRowBits | row);
}

// Safe to share between threads.
class Reader {
 public:
  struct Row {
    // The part's name, if there are several.
    std::string file;
    int64_t line = 0;
    std::vector<std::string> values;
  };

  // `thorough` is as for OpenText().
  static absl::StatusOr<std::unique_ptr<Reader>> Open(
      const std::vector<std::filesystem::path>& files, const v1::ReadOptions& options,
      bool thorough, const Workspace& workspace);

  const std::vector<std::string>& names() const { return parts_[0].layout.names; }
  char delimiter() const { return parts_[0].layout.syntax.delimiter; }
  size_t blocks() const { return pieces_.size(); }

  // Every earlier block must have been loaded, or be loading on another thread.
  absl::Status Load(size_t index, Block& block);

  // A row of a block that has been loaded.
  absl::StatusOr<Row> Fetch(int64_t position);

  // The failure of the earliest block that had one.
  absl::Status failure() const;
  // That failure may go away when the reader is opened thoroughly.
  bool encoding_failed() const;

  std::vector<std::string> Notes() const;

 private:
  struct Part {
    // Empty if it is the only one.
    std::string name;
    std::filesystem::path path;
    uint64_t inode = 0;
    Layout layout;
  };

  struct Start {
    uint64_t offset = 0;
    int64_t line = 0;
  };

  struct Piece {
    size_t part = 0;
    uint64_t begin = 0;
    uint64_t limit = 0;
    // Guarded by `mutex_`.
    std::optional<Start> start;
    int64_t empty_lines = 0;
  };

  // A block's text and rows, from some offset in the file.
  struct Attempt {
    uint64_t base = 0;
    uint64_t begin = 0;
    bool final = false;
    Block::Outcome outcome;
  };

  explicit Reader(const Workspace& workspace) : workspace_(workspace) {}

  absl::Status AddPart(const std::filesystem::path& path, std::string name,
                       const v1::ReadOptions& options, bool thorough);
  absl::StatusOr<Attempt> Try(const Piece& piece, std::optional<uint64_t> begin, size_t overhang,
                              Block& block) const;
  absl::Status LoadPiece(size_t index, Block& block, Fault& fault);

  const Workspace& workspace_;
  std::vector<Part> parts_;
  std::vector<Piece> pieces_;
  std::vector<std::string> notes_;

  mutable std::mutex mutex_;
  std::condition_variable advanced_;
  size_t failed_block_ = SIZE_MAX;
  absl::Status failure_;
  Fault fault_ = Fault::kNone;
};

}  // namespace tollkeeper::audit::csv
