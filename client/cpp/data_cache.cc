#include "client/cpp/data_cache.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/connection.h"
#include "tollkeeper/status.h"

namespace tollkeeper::client {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScratchPrefix = ".partial-";
// A download that is this old has lost its process.
constexpr std::chrono::hours kAbandoned{24};
constexpr size_t kSuffixBytes = 32;

bool IsFolder(const v1::FileList& list) {
  return list.files_size() != 1 || !list.files(0).name().empty();
}

bool IsPlainName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && !name.contains('/') &&
         !name.contains('\0');
}

bool IsPlainSuffix(std::string_view suffix) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '.'; };
  return suffix.size() <= kSuffixBytes && std::ranges::all_of(suffix, plain);
}

fs::path PathIn(const fs::path& entry, const v1::FileList::File& file) {
  return file.name().empty() ? entry : entry / file.name();
}

bool Holds(const fs::path& path, const v1::FileList::File& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(path, ignored))) return false;
  if (!std::cmp_equal(fs::file_size(path, ignored), file.size_bytes())) return false;
  std::ifstream in(path, std::ios::binary);
  std::string block(1 << 18, '\0');
  Sha256 hash;
  while (in.read(block.data(), std::ssize(block)).gcount() > 0) {
    hash.Add(std::string_view(block).substr(0, in.gcount()));
  }
  return in.eof() && hash.Finish() == file.sha256();
}

std::set<fs::path> Listing(const fs::path& folder) {
  std::set<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    paths.insert(it->path());
  }
  return paths;
}

void RemoveAbandoned(const fs::path& cache) {
  for (const fs::path& path : Listing(cache)) {
    if (!path.filename().string().starts_with(kScratchPrefix)) continue;
    std::error_code error;
    const fs::file_time_type touched = fs::last_write_time(path, error);
    if (!error && touched + kAbandoned < fs::file_time_type::clock::now()) {
      fs::remove_all(path, error);
    }
  }
}

absl::Status CannotCache(const fs::path& entry, std::error_code error) {
  return Invalid(absl::StrCat("cannot write to the cache in ", entry.parent_path().string(), ": ",
                              error.message()),
                 "the setting data_cache names another folder");
}

std::error_code LastError() { return {errno, std::generic_category()}; }

absl::Status NotAsListed() {
  return Error(absl::StatusCode::kFailedPrecondition, v1::ARCHIVE_DAMAGED,
               "the data that arrived does not match its size and SHA-256",
               "`tollkeeper verify` names what is damaged");
}

}  // namespace

absl::StatusOr<fs::path> CacheEntry(const fs::path& cache, const v1::FileList& list) {
  const auto refuse = [](std::string_view what, std::string_view text) {
    return absl::InternalError(absl::StrCat("the daemon listed the ", what, " \"", text, "\""));
  };
  if (!IsPlainSuffix(list.suffix())) return refuse("suffix", list.suffix());
  Sha256 key;
  std::set<std::string_view> names;
  for (const v1::FileList::File& file : list.files()) {
    if (IsFolder(list) && !(IsPlainName(file.name()) && names.insert(file.name()).second)) {
      return refuse("file", file.name());
    }
    key.Add(absl::StrCat(file.name(), std::string_view("\0", 1), file.sha256(), "\n"));
  }
  if (cache.empty()) return Invalid("there is no folder for fetched data", "set data_cache");
  std::error_code error;
  fs::path entry = fs::absolute(cache, error) / (key.Finish() + list.suffix());
  if (error) return CannotCache(cache / "", error);
  return entry;
}

bool IsIntact(const fs::path& entry, const v1::FileList& list) {
  std::error_code ignored;
  // A stray file in a folder would be read as more rows.
  if (IsFolder(list) && (!fs::is_directory(fs::symlink_status(entry, ignored)) ||
                         !std::cmp_equal(Listing(entry).size(), list.files_size()))) {
    return false;
  }
  return std::ranges::all_of(list.files(),
                             [&](const auto& file) { return Holds(PathIn(entry, file), file); });
}

Download::~Download() {
  std::error_code ignored;
  if (!scratch_.empty()) fs::remove_all(scratch_, ignored);
}

absl::Status Download::Start() {
  RemoveAbandoned(entry_.parent_path());
  scratch_ = entry_.parent_path() / absl::StrCat(kScratchPrefix, NewRequestId());
  std::error_code error;
  fs::create_directories(IsFolder(list_) ? scratch_ / "new" : scratch_, error);
  return error ? CannotCache(entry_, error) : Advance();
}

fs::path Download::CurrentPath() const { return PathIn(scratch_ / "new", list_.files(index_)); }

absl::Status Download::Advance() {
  for (; index_ < list_.files_size(); ++index_) {
    if (!out_.is_open()) out_.open(CurrentPath(), std::ios::binary);
    if (!out_) return CannotCache(entry_, LastError());
    const v1::FileList::File& file = list_.files(index_);
    if (written_ < file.size_bytes()) break;
    out_.close();
    if (!out_) return CannotCache(entry_, LastError());
    if (std::exchange(written_, 0) != file.size_bytes() ||
        std::exchange(hash_, {}).Finish() != file.sha256()) {
      return NotAsListed();
    }
    std::error_code ignored;
    fs::permissions(CurrentPath(),
                    fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write,
                    fs::perm_options::remove, ignored);
  }
  return absl::OkStatus();
}

absl::Status Download::Add(std::string_view chunk) {
  if (chunk.empty()) return absl::OkStatus();
  if (index_ == list_.files_size()) return NotAsListed();
  out_ << chunk;
  hash_.Add(chunk);
  written_ += std::ssize(chunk);
  return Advance();
}

absl::Status Download::Finish() {
  if (index_ < list_.files_size()) return NotAsListed();
  // There is no sync, since every use hashes the entry again.
  std::error_code error;
  fs::rename(scratch_ / "new", entry_, error);
  // A folder is in the way: another process's copy, or a damaged one.
  if (!error || IsIntact(entry_, list_)) return absl::OkStatus();
  fs::rename(entry_, scratch_ / "damaged", error);
  fs::rename(scratch_ / "new", entry_, error);
  return !error || IsIntact(entry_, list_) ? absl::OkStatus() : CannotCache(entry_, error);
}

}  // namespace tollkeeper::client
