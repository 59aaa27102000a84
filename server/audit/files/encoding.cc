#include "server/audit/files/encoding.h"

#include <simdutf.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/audit/files/compression.h"
#include "server/audit/files/file.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kDecodedBytes = 1 << 20;
constexpr size_t kHeadBytes = 64 << 10;
constexpr std::string_view kUtf8 = "utf-8";
constexpr std::string_view kUtf16 = "utf-16";
constexpr std::string_view kUtf16Le = "utf-16le";
constexpr std::string_view kUtf16Be = "utf-16be";
constexpr std::string_view kWindows = "windows-1252";

// Windows-1252 from 0x80 to 0x9F. The rest is Latin-1.
constexpr std::array<char16_t, 32> kWindowsHigh = {
    0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
    0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
    0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};

absl::Status RefuseBinary(std::string_view head) {
  static constexpr std::pair<std::string_view, std::string_view> kKinds[] = {
      {"PAR1\x15", "Parquet; say so in its format"},
      {"PK\x03\x04", "a zip archive or a spreadsheet; save it as CSV"},
      {"\xD0\xCF\x11\xE0", "a spreadsheet; save it as CSV"},
      {"\xFD\x37zXZ", "compressed with xz; use gzip or zstd"},
      {"BZh91AY", "compressed with bzip2; use gzip or zstd"},
      {"\xFF\xFE\0\0"sv, "UTF-32; save it as UTF-8"},
      {"\0\0\xFE\xFF"sv, "UTF-32; save it as UTF-8"}};
  for (const auto& [magic, what] : kKinds) {
    if (head.starts_with(magic)) return Error(v1::INVALID_DATA, absl::StrCat("the file is ", what));
  }
  return absl::OkStatus();
}

// The encoding that a byte order mark names, and the mark's size.
std::pair<std::string_view, size_t> MarkOf(std::string_view head) {
  if (head.starts_with("\xEF\xBB\xBF")) return {kUtf8, 3};
  if (head.starts_with("\xFF\xFE")) return {kUtf16Le, 2};
  if (head.starts_with("\xFE\xFF")) return {kUtf16Be, 2};
  return {};
}

// Whether the file has high bytes, and none of them forms a UTF-8 sequence.
absl::StatusOr<bool> IsWindows(const File& file, const Control& control) {
  bool high = false;
  for (uint64_t offset = 0; offset < file.size(); offset += kDecodedBytes) {
    ABSL_RETURN_IF_ERROR(control.Check());
    ABSL_ASSIGN_OR_RETURN(const std::string piece, file.ReadSome(offset, kDecodedBytes + 3));
    if (simdutf::validate_ascii(piece.data(), piece.size())) continue;
    high = true;
    for (size_t at = 0; at < piece.size(); ++at) {
      const size_t bytes = std::countl_one(static_cast<unsigned char>(piece[at]));
      if (bytes >= 2 && at + bytes <= piece.size() && simdutf::validate_utf8(&piece[at], bytes)) {
        return false;
      }
    }
  }
  return high;
}

std::u16string CodeUnits(std::string_view bytes, std::string_view encoding) {
  std::u16string units;
  if (encoding == kWindows) {
    for (const unsigned char byte : bytes) {
      units.push_back(byte >= 0x80 && byte < 0xA0 ? kWindowsHigh[byte - 0x80] : byte);
    }
    return units;
  }
  units.resize(bytes.size() / 2);
  std::memcpy(units.data(), bytes.data(), units.size() * 2);
  if ((encoding == kUtf16Le) != (std::endian::native == std::endian::little)) {
    for (char16_t& unit : units) unit = std::byteswap(unit);
  }
  return units;
}

absl::StatusOr<std::filesystem::path> Convert(const File& file, uint64_t offset,
                                              std::string_view encoding,
                                              const Workspace& workspace) {
  ABSL_ASSIGN_OR_RETURN(File copy, File::Create(workspace.scratch));
  const size_t unit_bytes = encoding == kWindows ? 1 : 2;
  int64_t line = 1;
  while (offset < file.size()) {
    ABSL_RETURN_IF_ERROR(workspace.control.Check());
    ABSL_ASSIGN_OR_RETURN(const std::string piece, file.ReadSome(offset, kDecodedBytes));
    std::u16string units = CodeUnits(piece, encoding);
    // Neither a surrogate pair nor a CRLF is cut in two.
    if (piece.size() == kDecodedBytes &&
        ((units.back() & 0xFC00) == 0xD800 || units.back() == '\r')) {
      units.pop_back();
    }
    const simdutf::result valid = simdutf::validate_utf16_with_errors(units.data(), units.size());
    std::string text(valid.count * 3, '\0');
    text.resize(simdutf::convert_valid_utf16_to_utf8(units.data(), valid.count, text.data()));
    line += CountLines(text);
    if (valid.error != simdutf::SUCCESS || units.empty()) {
      return Error(v1::INVALID_DATA, absl::StrCat("line ", line, " is not valid UTF-16"));
    }
    ABSL_RETURN_IF_ERROR(copy.Append(text));
    offset += units.size() * unit_bytes;
  }
  return copy.path();
}

}  // namespace

std::string_view EncodingNamed(std::string_view name) {
  const auto bare = [](std::string_view text) {
    return absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"-", ""}, {"_", ""}});
  };
  for (const std::string_view known : {kUtf8, kUtf16, kUtf16Le, kUtf16Be, kWindows}) {
    if (bare(name) == bare(known)) return known;
  }
  return bare(name) == "cp1252" ? kWindows : "";
}

absl::StatusOr<TextFile> OpenText(const std::filesystem::path& path, std::string_view encoding,
                                  bool thorough, const Workspace& workspace) {
  TextFile text;
  ABSL_ASSIGN_OR_RETURN(text.path, Expanded(path, workspace));
  ABSL_ASSIGN_OR_RETURN(const File file, File::Open(text.path));
  ABSL_ASSIGN_OR_RETURN(const std::string head, file.ReadSome(0, kHeadBytes));
  ABSL_RETURN_IF_ERROR(RefuseBinary(head));

  const std::string_view declared = EncodingNamed(encoding);
  const auto [marked, mark_bytes] = MarkOf(head);
  if (!marked.empty() && !marked.starts_with(declared)) {
    return Error(v1::INVALID_DATA, absl::StrCat("line 1 has the byte order mark of ", marked,
                                                ", but the encoding is declared as ", declared));
  }
  std::string_view found = marked.empty() ? declared : marked;
  if (found == kUtf16 && !head.empty()) {
    return Error(v1::INVALID_DATA,
                 "line 1 has no byte order mark; declare the encoding as utf-16le or utf-16be");
  }
  // One byte past the line feed, for UTF-16 whose first line has no Latin letter.
  const size_t first_line = std::min(head.find('\n'), head.size()) + 2;
  if (head.find('\0') < first_line && !found.starts_with(kUtf16)) {
    return Error(v1::INVALID_DATA,
                 "line 1 has a NUL byte, so this is not text; if it is UTF-16 without a byte order "
                 "mark, declare the encoding as utf-16le or utf-16be");
  }
  if (found.empty() && (thorough || !simdutf::validate_utf8(head.data(), head.size()))) {
    ABSL_ASSIGN_OR_RETURN(const bool windows, IsWindows(file, workspace.control));
    if (windows) found = kWindows;
  }
  if (found.empty() || found == kUtf8) {
    text.begin = mark_bytes;
    return text;
  }
  if (declared.empty()) text.note = absl::StrCat("read the text as ", found);
  ABSL_ASSIGN_OR_RETURN(text.path, Convert(file, mark_bytes, found, workspace));
  return text;
}

int64_t CountLines(std::string_view text) {
  int64_t lines = std::ranges::count(text, '\n');
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (at + 1 == text.size() || text[at + 1] != '\n') ++lines;
  }
  return lines;
}

}  // namespace tollkeeper::audit
