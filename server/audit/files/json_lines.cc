// JSON Lines, which DuckDB reads. Its guesses at what strings mean are not used, since it takes
// 01-02-2026 for a date and drops offsets.

#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/csv/record.h"
#include "server/audit/files/encoding.h"
#include "server/audit/files/file.h"
#include "server/audit/formats.h"
#include "server/audit/sql_table.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

constexpr size_t kReadBytes = 1 << 20;
constexpr std::string_view kOptions =
    "format = 'newline_delimited', records = true, compression = 'uncompressed', "
    "hive_partitioning = false";
constexpr std::string_view kDate = R"(\d{4}-\d\d-\d\d)";
constexpr std::string_view kTime = R"(([T ]\d\d:\d\d(:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?)?)?)";

struct Part {
  std::string name;
  std::filesystem::path path;
};

// A top-level key.
struct Key {
  std::string name;
  std::string type;
  // DATE or TIMESTAMPTZ, if all of its strings are such.
  std::string time_type;
  bool always_null = false;
};

std::string Written(size_t key) { return absl::StrCat(kPrivatePrefix, "written", key); }

// The file as UTF-8 without a byte order mark.
absl::StatusOr<TextFile> OpenBare(const std::filesystem::path& path, const Workspace& workspace) {
  ABSL_ASSIGN_OR_RETURN(TextFile text, OpenText(path, "", /*thorough=*/false, workspace));
  if (text.begin == 0) return text;
  ABSL_ASSIGN_OR_RETURN(const File file, File::Open(text.path));
  ABSL_ASSIGN_OR_RETURN(File copy, File::Create(workspace.scratch));
  for (uint64_t at = text.begin; at < file.size(); at += kReadBytes) {
    ABSL_RETURN_IF_ERROR(workspace.control.Check());
    ABSL_ASSIGN_OR_RETURN(const std::string piece, file.ReadSome(at, kReadBytes));
    ABSL_RETURN_IF_ERROR(copy.Append(piece));
  }
  return TextFile{copy.path()};
}

// An SQL type with VARCHAR in the place of each type that was guessed from strings.
std::string WithoutGuesses(std::string_view type) {
  static const re2::LazyRE2 kToken = {
      R"re(("[^"]*"|\w+ )|(DATE|TIME(?:STAMP)?|UUID|JSON)\b|(\w+|.))re"};
  std::string out;
  for (std::string_view name, guess, other; RE2::Consume(&type, *kToken, &name, &guess, &other);) {
    absl::StrAppend(&out, name, guess.empty() ? "" : "VARCHAR", other);
  }
  return absl::StrCat(out, type);
}

// A SELECT of every key under its Written() name, and if asked of the row's number from 1.
std::string Rows(const Dialect& dialect, std::string_view list, const std::vector<Key>& keys,
                 std::string_view number) {
  std::vector<std::string> columns;
  std::vector<std::string> names;
  for (const Key& key : keys) {
    columns.push_back(absl::StrCat(dialect.Text(key.name), ": ", dialect.Text(key.type)));
    names.push_back(Written(names.size()));
  }
  if (!number.empty()) names.emplace_back(number);
  return absl::StrCat("read_json(", list, ", ", kOptions, ", columns = {",
                      absl::StrJoin(columns, ", "), "})", number.empty() ? "" : " WITH ORDINALITY",
                      " j(", absl::StrJoin(names, ", "), ")");
}

std::string Columns(const Dialect& dialect, const std::vector<Key>& keys) {
  std::vector<std::string> columns;
  columns.reserve(keys.size());
  for (const Key& key : keys) {
    columns.push_back(absl::StrCat(key.always_null ? "NULL" : Written(columns.size()),
                                   key.time_type.empty() ? "" : "::", key.time_type, " AS ",
                                   dialect.Name(key.name)));
  }
  return absl::StrJoin(columns, ", ");
}

absl::StatusOr<std::vector<Key>> FindKeys(DuckDb& database, const std::string& list) {
  ABSL_ASSIGN_OR_RETURN(
      const std::vector<TextRow> described,
      database.Query(
          absl::StrCat("DESCRIBE SELECT * FROM read_json(", list, ", ", kOptions,
                       ", sample_size = -1, maximum_sample_files = -1, union_by_name = "
                       "true, map_inference_threshold = -1, field_appearance_threshold = 0)")));
  std::vector<Key> keys;
  std::string tests = "count(*)";
  for (const TextRow& row : described) {
    const std::string value = Written(keys.size());
    const Key& key = keys.emplace_back(row[0].value_or(""), WithoutGuesses(row[1].value_or("")));
    if (key.type != "VARCHAR") continue;
    // 0 for NULL, 1 for a date, 2 for a timestamp, and 3 for other text.
    absl::StrAppend(&tests, ", max(CASE WHEN ", value,
                    " IS NULL THEN 0 WHEN NOT regexp_full_match(", value, ", '", kDate, kTime,
                    "') THEN 3 WHEN TRY_CAST(", value, " AS TIMESTAMP) IS NULL THEN 3 WHEN length(",
                    value, ") = 10 THEN 1 ELSE 2 END)");
  }
  // This also reads every line, so a bad one is found whichever checks follow.
  ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> kinds,
                        database.Query(absl::StrCat("SELECT ", tests, " FROM ",
                                                    Rows(database.dialect(), list, keys, ""))));
  size_t next = 1;
  for (Key& key : keys) {
    if (key.type != "VARCHAR") continue;
    const std::optional<std::string>& kind = kinds.at(0).at(next++);
    key.always_null = kind == "0";
    if (kind == "1") key.time_type = "DATE";
    if (kind == "2") key.time_type = "TIMESTAMPTZ";
  }
  return keys;
}

// Names the first line that is plainly no object, which DuckDB's errors do not always do.
absl::Status RequireObjects(const std::vector<Part>& parts, const Control& control) {
  for (const Part& part : parts) {
    std::ifstream file(part.path, std::ios::binary);
    std::string text;
    for (int64_t line = 1; std::getline(file, text); ++line) {
      ABSL_RETURN_IF_ERROR(control.Check());
      const std::string_view content = csv::Trimmed(text);
      if (content.empty() || (content.starts_with('{') && content.ends_with('}'))) continue;
      return Error(v1::INVALID_DATA, absl::StrCat(part.name, part.name.empty() ? "" : ": ", "line ",
                                                  line, " is not one whole JSON object"));
    }
  }
  return absl::OkStatus();
}

class JsonTable : public SqlTable {
 public:
  JsonTable(DuckDb& database, const std::string& select, std::vector<Field> fields,
            std::string list, std::vector<Key> keys, std::vector<Part> parts,
            const Workspace& workspace)
      : SqlTable(database, select, std::move(fields)),
        list_(std::move(list)),
        keys_(std::move(keys)),
        parts_(std::move(parts)),
        workspace_(workspace) {}

  std::string Position() const override { return absl::StrCat(kPrivatePrefix, "position"); }

  std::string Scan(const Aliases& /*aliases*/) override {
    const Dialect& dialect = connection().dialect();
    return absl::StrCat("SELECT *, ", Columns(dialect, keys_), " FROM ",
                        Rows(dialect, list_, keys_, Position()));
  }

  absl::StatusOr<Operand> Read(size_t column, Want want) override {
    if (const auto key = TimeKey(column); key && (want == Want::kText || want == Want::kKey)) {
      return Operand{Written(*key), v1::COLUMN_TYPE_TEXT};
    }
    return SqlTable::Read(column, want);
  }

  absl::StatusOr<bool> Holds(size_t column, v1::ColumnType type) override {
    return (type == v1::COLUMN_TYPE_TEXT && TimeKey(column)) || Fits(fields()[column].type, type);
  }

  absl::StatusOr<std::vector<Sample>> Fetch(std::span<const int64_t> positions,
                                            std::span<const size_t> columns) override {
    const std::string select =
        absl::StrCat(Scan({}), " WHERE ", Position(), " IN (", absl::StrJoin(positions, ", "), ")");
    ABSL_ASSIGN_OR_RETURN(std::vector<Sample> samples, FetchFrom(select, columns));
    ABSL_RETURN_IF_ERROR(FindLines(samples));
    return samples;
  }

 private:
  absl::Status Mismatch(size_t column, Want want) override {
    if (want != Want::kNumber || fields()[column].type != v1::COLUMN_TYPE_TEXT) {
      return SqlTable::Mismatch(column, want);
    }
    ABSL_ASSIGN_OR_RETURN(const Operand text, Read(column, Want::kText));
    const std::string select = absl::StrCat(
        "SELECT * FROM (", Scan({}), ") WHERE ", text.sql, " IS NOT NULL AND TRY_CAST(", text.sql,
        " AS DOUBLE) IS NULL ORDER BY ", Position(), " LIMIT 1");
    ABSL_ASSIGN_OR_RETURN(std::vector<Sample> found, FetchFrom(select, {&column, 1}));
    if (found.empty()) return SqlTable::Mismatch(column, want);
    ABSL_RETURN_IF_ERROR(FindLines(found));
    const Sample& row = found[0];
    return Error(v1::INVALID_DATA,
                 absl::StrCat(row.file(), row.file().empty() ? "" : ": ", "line ", row.line(), ": ",
                              workspace_.samples ? Quoted(row.cells(0).value()) : "the value",
                              " in column ", Quoted(row.cells(0).column()), " is not a number"));
  }

  // The key of a column that was read from strings as another type.
  std::optional<size_t> TimeKey(size_t column) const {
    const std::vector<std::string>& path = fields()[column].path;
    const auto key = std::ranges::find(keys_, path[0], &Key::name);
    if (key == keys_.end() || key->time_type.empty()) return {};
    return key - keys_.begin();
  }

  // Turns the samples' row numbers into files and lines. Blank lines are no rows.
  absl::Status FindLines(std::vector<Sample>& samples) const {
    auto next = samples.begin();
    int64_t row = 0;
    for (const Part& part : parts_) {
      std::ifstream file(part.path, std::ios::binary);
      std::string text;
      for (int64_t line = 1; next != samples.end() && std::getline(file, text); ++line) {
        if (line % 65'536 == 0) {
          ABSL_RETURN_IF_ERROR(workspace_.control.Check());
        }
        if (std::ranges::all_of(text, csv::IsSpace) || ++row != next->line()) continue;
        next->set_line(line);
        next->set_file(part.name);
        ++next;
      }
    }
    return absl::OkStatus();
  }

  std::string list_;
  std::vector<Key> keys_;
  std::vector<Part> parts_;
  const Workspace& workspace_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Table>> OpenJsonLines(DuckDb& database, const Paths& files,
                                                     const Workspace& workspace) {
  std::vector<Part> parts;
  Paths paths;
  std::set<std::string> notes;
  for (const std::filesystem::path& path : files) {
    ABSL_ASSIGN_OR_RETURN(const TextFile text, OpenBare(path, workspace));
    ABSL_ASSIGN_OR_RETURN(const File file, File::Open(text.path));
    ABSL_ASSIGN_OR_RETURN(const std::string head, file.ReadSome(0, kReadBytes));
    const std::string_view content = csv::Trimmed(head);
    if (content.empty() && head.size() == file.size()) continue;
    if (content.starts_with('[')) {
      return Error(v1::INVALID_DATA, "the file holds a JSON array, not an object on each line");
    }
    parts.push_back({files.size() > 1 ? AsUtf8(path.filename().native()) : "", text.path});
    paths.push_back(text.path);
    if (!text.note.empty()) notes.insert(text.note);
  }
  if (parts.empty()) return Error(v1::INVALID_DATA, "the file is empty");
  ABSL_ASSIGN_OR_RETURN(std::string list, PathList(database, paths, workspace));
  absl::StatusOr<std::vector<Key>> found = FindKeys(database, list);
  if (IsCheckError(found.status())) {
    ABSL_RETURN_IF_ERROR(RequireObjects(parts, workspace.control));
    // DuckDB's message may quote the line.
    if (!workspace.samples) {
      return Error(v1::INVALID_DATA,
                   "the file is not valid JSON Lines; turn samples on to see why");
    }
  }
  ABSL_ASSIGN_OR_RETURN(std::vector<Key> keys, std::move(found));
  const Dialect& dialect = database.dialect();
  const std::string select =
      absl::StrCat("SELECT ", Columns(dialect, keys), " FROM ", Rows(dialect, list, keys, ""));
  ABSL_ASSIGN_OR_RETURN(std::vector<Field> fields, database.Describe(select));
  for (const Key& key : keys) {
    const auto field = std::ranges::find(fields, key.name, NameOf);
    if (key.always_null && field != fields.end()) field->type = v1::COLUMN_TYPE_UNSPECIFIED;
  }
  auto table = std::make_unique<JsonTable>(database, select, std::move(fields), std::move(list),
                                           std::move(keys), std::move(parts), workspace);
  for (const std::string& note : notes) table->AddNote(note);
  return table;
}

}  // namespace tollkeeper::audit
