#include "server/backends/files/layout.h"

#include <algorithm>
#include <climits>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "server/backends/backend.h"
#include "server/core/error.h"

namespace tollkeeper::backends::files {
namespace {

constexpr std::string_view kMark = ".tollkeeper-";

// Hive, Spark, Arrow and DuckDB all decode this. Other scripts stay readable, and short.
std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    if (absl::ascii_isalnum(byte) || byte >= 0x80 || absl::StrContains("-._~", byte)) {
      encoded.push_back(static_cast<char>(byte));
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", byte);
    }
  }
  return encoded;
}

}  // namespace

std::string_view SuffixOf(v1::Format format) {
  if (format == v1::FORMAT_PARQUET) return ".parquet";
  return format == v1::FORMAT_JSONL ? ".jsonl" : ".csv";
}

v1::Format FormatOf(std::string_view suffix) {
  if (suffix.starts_with(".parquet")) return v1::FORMAT_PARQUET;
  return suffix.starts_with(".jsonl") ? v1::FORMAT_JSONL : v1::FORMAT_CSV;
}

std::string_view CompressionSuffix(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return ".gz";
  // Parallel compressors start with a skippable frame.
  const bool skippable = head.size() >= 4 && (head[0] & 0xF0) == 0x50 &&  //
                         head.substr(1).starts_with("\x2a\x4d\x18");
  return skippable || head.starts_with("\x28\xb5\x2f\xfd") ? ".zst" : "";
}

bool IsMarker(std::string_view name) {
  // Not every name that Spark hides: other readers would take _extra.csv for rows, so it is
  // audited.
  const bool commit_note =
      (name.starts_with("_committed_") || name.starts_with("_started_")) && !name.contains('.');
  return commit_note || name.ends_with(".crc") || name == "_SUCCESS" || name == "_metadata" ||
         name == "_common_metadata" || name == ".DS_Store";
}

std::optional<std::string_view> SessionOf(std::string_view name) {
  const size_t mark = name.rfind(kMark);
  if (mark == std::string_view::npos) return std::nullopt;
  const std::string_view id = name.substr(mark + kMark.size(), kIdDigits);
  return IsId(id) ? std::optional(id) : std::nullopt;
}

Path SessionFolder(const Path& parent, const Version& version) {
  return parent / absl::StrCat(kMark, version.session_id());
}

absl::Status Layout::Check(const Version& version) const {
  ABSL_RETURN_IF_ERROR(ValidateTable(version.table()));
  if (SessionOf(version.table())) {
    return Error(v1::INVALID_NAME, absl::StrCat("the table name ", Quoted(version.table()),
                                                " has the form of a staged file's name"));
  }
  const Path stem = Stem(version.table(), version.context());
  for (const Path& folder : stem.parent_path()) {
    if (folder.native().size() > NAME_MAX) {
      return Error(
          v1::INVALID_NAME,
          absl::StrCat("the folder name ", Quoted(folder.native()), " takes ",
                       folder.native().size(), " bytes, and file systems allow ", NAME_MAX),
          "shorten it; punctuation and spaces in a context take three bytes each");
    }
  }
  // Leaves room for a suffix, and for a part's name.
  if (stem.native().size() + 2 * NAME_MAX > PATH_MAX) {
    return Error(v1::INVALID_NAME,
                 absl::StrCat("the context makes the path of ", version.table(), " too long"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Target> Layout::TargetOf(const Version& version) const {
  if (version.mode() == v1::WRITE_MODE_APPEND) {
    return Error(v1::UNSUPPORTED, "a files backend replaces files, and cannot append to them",
                 "give each load a context, which makes it a partition");
  }
  if (version.mode() == v1::WRITE_MODE_REPLACE_CONTEXT && flat) {
    return Error(v1::UNSUPPORTED, "the flat layout replaces whole tables, not contexts");
  }
  ABSL_RETURN_IF_ERROR(Check(version));
  Target target;
  target.set_nested(flat);
  target.set_replaces(flat);
  if (!flat) *target.mutable_partition() = version.context();
  return target;
}

Path Layout::Ref(const Version& version) const {
  return staging /
         absl::StrCat(version.table(), kMark, version.session_id(), SuffixOf(version.format()));
}

Path Layout::Stem(std::string_view table, const Context& context) const {
  if (flat || context.empty()) return publish / table;
  Path stem = TableFolder(table);
  for (const auto& [key, value] : Sorted(context)) {
    stem /= absl::StrCat(PercentEncoded(key), "=", PercentEncoded(value));
  }
  return stem / "data";
}

Path Layout::TableFolder(std::string_view table) const {
  std::string name = absl::StrReplaceAll(table, {{"%", "%25"}});
  // The folder of the table `sales.csv` must not be the file of the table `sales`.
  if (std::ranges::any_of(kSuffixes, [&](auto suffix) { return name.ends_with(suffix); })) {
    name.replace(name.rfind('.'), 1, "%2E");
  }
  return publish / name;
}

}  // namespace tollkeeper::backends::files
