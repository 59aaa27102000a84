#include "server/backends/iceberg/format/manifest.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/backends/iceberg/format/avro.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

using avro::Value;

// The field ids that the table specification assigns.
enum FieldId {
  // manifest_file
  kManifestPath = 500,
  kManifestLength = 501,
  kSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kManifestSequenceNumber = 515,
  kManifestContent = 517,
  // manifest_entry
  kStatus = 0,
  kSnapshotId = 1,
  kDataFile = 2,
  kSequenceNumber = 3,
  // data_file
  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kNullCounts = 110,
  kNullCountKey = 121,
  kLowerBounds = 125,
  kLowerBoundKey = 126,
  kUpperBounds = 128,
  kUpperBoundKey = 129,
  kKeyMetadata = 131,
  kContent = 134,
  kReferencedDataFile = 143,
};

enum EntryStatus { kExisting, kAdded, kDeleted };

absl::Status Lacks(std::string_view field) {
  return Error(v1::INVALID_DATA, absl::StrCat("an entry has no valid ", field));
}

std::optional<int64_t> IntegerOf(const Value& value) {
  return value.kind == Value::kInteger ? std::optional(value.integer) : std::nullopt;
}

// A whole number that is not negative. Only a null gives the `fallback`.
absl::StatusOr<int64_t> Count(const Value& value, std::string_view field,
                              std::optional<int64_t> fallback = std::nullopt) {
  const std::optional<int64_t> count = value.kind == Value::kNull ? fallback : IntegerOf(value);
  if (!count || *count < 0) return Lacks(field);
  return *count;
}

Scalar ScalarOf(const Value& value) {
  switch (value.kind) {
    case Value::kBoolean:
      return value.integer != 0;
    case Value::kInteger:
      return value.integer;
    case Value::kReal:
      return value.real;
    case Value::kString:
      return std::string(value.bytes);
    case Value::kBytes:
      return Bytes{std::string(value.bytes)};
    default:
      return std::monostate();
  }
}

absl::Status ReadPartition(const Value& partition, int64_t spec_id,
                           std::span<const PartitionField> spec, ContentFile& file) {
  for (const PartitionField& field : spec) {
    if (field.is_void) continue;
    const Value& value = partition.Field(field.id);
    if (value.field_id != field.id) return Lacks("partition");
    if (field.identity_of) file.identities.emplace_back(*field.identity_of, ScalarOf(value));
    // Reals and bytes are left out, since a promotion or another writer may spell them otherwise.
    absl::StrAppend(&file.partition_key, spec_id, ":", value.integer, ":",
                    value.kind == Value::kString ? value.bytes : "", "/");
  }
  return absl::OkStatus();
}

// A map is a list of records, and a value's field id follows its key's.
void ForEachColumn(const Value& map, int64_t key_id, Value::Kind kind, auto visit) {
  map.ForEach([&](const Value& pair) {
    const std::optional<int64_t> column = IntegerOf(pair.Field(key_id));
    const Value& value = pair.Field(key_id + 1);
    if (column && value.kind == kind) visit(*column, value);
  });
}

void ReadMetrics(const Value& record, std::span<const int64_t> bounded, ContentFile& file) {
  ForEachColumn(record.Field(kNullCounts), kNullCountKey, Value::kInteger,
                [&](int64_t column, const Value& count) {
                  if (count.integer < 0 || count.integer > file.rows) return;
                  file.null_counts.emplace_back(column, count.integer);
                });
  if (bounded.empty()) return;
  const auto into = [&](ByColumn<std::string>& bounds) {
    return [&](int64_t column, const Value& bound) {
      if (std::ranges::contains(bounded, column)) bounds.emplace_back(column, bound.bytes);
    };
  };
  ForEachColumn(record.Field(kLowerBounds), kLowerBoundKey, Value::kBytes, into(file.lower_bounds));
  ForEachColumn(record.Field(kUpperBounds), kUpperBoundKey, Value::kBytes, into(file.upper_bounds));
}

absl::StatusOr<ContentFile> ReadFile(const Value& record, const Manifest& manifest) {
  ContentFile file;
  ABSL_ASSIGN_OR_RETURN(const int64_t content, Count(record.Field(kContent), "content", 0));
  if (content > ContentFile::kEqualityDeletes || (content != 0) != manifest.holds_deletes) {
    return Lacks("content");
  }
  file.content = static_cast<ContentFile::Content>(content);
  file.url = record.Field(kFilePath).bytes;
  if (file.url.empty()) return Lacks("file_path");
  file.format = absl::AsciiStrToUpper(record.Field(kFileFormat).bytes);
  ABSL_ASSIGN_OR_RETURN(file.size, Count(record.Field(kFileSize), "file_size_in_bytes"));
  ABSL_ASSIGN_OR_RETURN(file.rows, Count(record.Field(kRecordCount), "record_count"));
  file.encrypted = !record.Field(kKeyMetadata).bytes.empty();
  file.referenced_file = record.Field(kReferencedDataFile).bytes;
  return file;
}

}  // namespace

absl::StatusOr<std::vector<Manifest>> ParseManifestList(std::string_view bytes) {
  std::vector<Manifest> manifests;
  ABSL_RETURN_IF_ERROR(avro::Read(bytes, [&](const Value& record) -> absl::Status {
    Manifest& manifest = manifests.emplace_back();
    manifest.url = record.Field(kManifestPath).bytes;
    if (manifest.url.empty()) return Lacks("manifest_path");
    ABSL_ASSIGN_OR_RETURN(manifest.size, Count(record.Field(kManifestLength), "manifest_length"));
    ABSL_ASSIGN_OR_RETURN(manifest.spec_id, Count(record.Field(kSpecId), "partition_spec_id"));
    ABSL_ASSIGN_OR_RETURN(manifest.sequence_number,
                          Count(record.Field(kManifestSequenceNumber), "sequence_number", 0));
    ABSL_ASSIGN_OR_RETURN(const int64_t content,
                          Count(record.Field(kManifestContent), "content", 0));
    if (content > 1) return Lacks("content");
    manifest.holds_deletes = content == 1;
    manifest.snapshot_id = record.Field(kAddedSnapshotId).integer;
    const std::optional<int64_t> added = IntegerOf(record.Field(kAddedFiles));
    const std::optional<int64_t> existing = IntegerOf(record.Field(kExistingFiles));
    if (int64_t live = 0; added && existing && !__builtin_add_overflow(*added, *existing, &live)) {
      manifest.live_files = live;
    }
    return absl::OkStatus();
  }));
  return manifests;
}

absl::StatusOr<std::vector<ContentFile>> ParseManifest(std::string_view bytes,
                                                       const Manifest& manifest,
                                                       std::span<const PartitionField> spec,
                                                       std::span<const int64_t> bounded) {
  std::vector<ContentFile> files;
  ABSL_RETURN_IF_ERROR(avro::Read(bytes, [&](const Value& entry) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const int64_t status, Count(entry.Field(kStatus), "status"));
    if (status > kDeleted) return Lacks("status");
    if (status == kDeleted) return absl::OkStatus();

    const Value& record = entry.Field(kDataFile);
    ABSL_ASSIGN_OR_RETURN(ContentFile file, ReadFile(record, manifest));
    // Only a new file inherits its manifest's number, except in version 1, where all are zero.
    const bool inherits = status == kAdded || manifest.sequence_number == 0;
    ABSL_ASSIGN_OR_RETURN(file.sequence_number,
                          Count(entry.Field(kSequenceNumber), "sequence_number",
                                inherits ? std::optional(manifest.sequence_number) : std::nullopt));
    file.snapshot_id = IntegerOf(entry.Field(kSnapshotId)).value_or(manifest.snapshot_id);
    ABSL_RETURN_IF_ERROR(ReadPartition(record.Field(kPartition), manifest.spec_id, spec, file));
    ReadMetrics(record, bounded, file);
    files.push_back(std::move(file));
    return absl::OkStatus();
  }));
  // Avro cannot tell that a file was cut between two blocks.
  if (manifest.live_files && *manifest.live_files != std::ssize(files)) {
    return Error(v1::INVALID_DATA, absl::StrCat("it lists ", files.size(), " files, not the ",
                                                *manifest.live_files, " that were recorded"));
  }
  return files;
}

std::string EmptyManifestList() {
  // Readers want the fields that their version requires, even when there is no record.
  static constexpr struct {
    std::string_view name;
    std::string_view type;
    int id;
  } kFields[] = {{"manifest_path", "string", 500},     {"manifest_length", "long", 501},
                 {"partition_spec_id", "int", 502},    {"content", "int", 517},
                 {"sequence_number", "long", 515},     {"min_sequence_number", "long", 516},
                 {"added_snapshot_id", "long", 503},   {"added_files_count", "int", 504},
                 {"existing_files_count", "int", 505}, {"deleted_files_count", "int", 506},
                 {"added_rows_count", "long", 512},    {"existing_rows_count", "long", 513},
                 {"deleted_rows_count", "long", 514}};
  const std::string fields = absl::StrJoin(kFields, ",", [](std::string* out, const auto& field) {
    absl::StrAppend(out, R"({"name":")", field.name, R"(","type":")", field.type,
                    R"(","field-id":)", field.id, "}");
  });
  return avro::EmptyFile(
      absl::StrCat(R"({"type":"record","name":"manifest_file","fields":[)", fields, "]}"));
}

}  // namespace tollkeeper::backends::iceberg
