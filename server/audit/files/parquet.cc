// Parquet, which DuckDB reads.

#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/audit/files/compression.h"
#include "server/audit/files/file.h"
#include "server/audit/formats.h"
#include "server/audit/sql_table.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::audit {
namespace {

// A position is the file's index above the row's number.
constexpr int kRowBits = 40;
constexpr int kZoneBits = 15;
constexpr size_t kMostZoneScans = 24;

class ParquetTable : public SqlTable {
 public:
  ParquetTable(DuckDb& database, std::string call, std::vector<Field> fields, Paths files)
      : SqlTable(database, absl::StrCat("SELECT * FROM ", call), std::move(fields)),
        call_(std::move(call)),
        files_(std::move(files)) {}

  // Asks the footers for the row count, and for the columns in which they count no NULL.
  absl::Status ReadFooters(std::string_view list) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<TextRow> total,
                          connection().Query(absl::StrCat("SELECT count(*) FROM ", call_)));
    ABSL_ASSIGN_OR_RETURN(rows_, AsCount(total.at(0).at(0)));
    // Commas join the names of nested columns.
    ABSL_ASSIGN_OR_RETURN(
        const std::vector<TextRow> names,
        connection().Query(absl::StrCat(
            "SELECT path_in_schema FROM parquet_metadata(", list,
            ") WHERE stats_null_count = 0 AND path_in_schema NOT LIKE '%,%' GROUP BY 1 "
            "HAVING sum(row_group_num_rows) = ",
            rows_)));
    for (const TextRow& name : names) never_null_.insert(name[0].value_or(""));
    return absl::OkStatus();
  }

  absl::StatusOr<Operand> Read(size_t column, Want want) override {
    const Field& field = fields()[column];
    if (want == Want::kPresence && field.path.size() == 1 && never_null_.contains(field.path[0])) {
      return Operand{"TRUE", v1::COLUMN_TYPE_BOOLEAN};
    }
    return SqlTable::Read(column, want);
  }

  bool columnar() const override { return true; }

  Zones zones() const override {
    return files_.size() > 1 ? Zones{}
                             : Zones{kZoneBits, static_cast<size_t>(rows_ >> kZoneBits) + 1};
  }

  // DuckDB skips row groups for one range of rows, but not for several.
  std::string ScanZones(const Aliases& aliases, const std::set<int64_t>& chosen) override {
    if (chosen.size() > std::min(kMostZoneScans, zones().count / 4)) return Scan(aliases);
    return absl::StrJoin(chosen, " UNION ALL ", [&](std::string* out, int64_t zone) {
      absl::StrAppend(out, Scan(aliases), " WHERE file_row_number BETWEEN ", zone << kZoneBits,
                      " AND ", ((zone + 1) << kZoneBits) - 1);
    });
  }

  std::string Position() const override { return absl::StrCat(kPrivatePrefix, "position"); }

  std::string Scan(const Aliases& /*aliases*/) override {
    const std::string file =
        files_.size() > 1 ? absl::StrCat("(file_index::BIGINT << ", kRowBits, ") + ") : "";
    return absl::StrCat("SELECT ", file, "file_row_number AS ", Position(), ", * FROM ", call_);
  }

  absl::StatusOr<std::vector<Sample>> Fetch(std::span<const int64_t> positions,
                                            std::span<const size_t> columns) override {
    // The first condition lets DuckDB skip row groups.
    const std::string rows = absl::StrJoin(positions, ", ", [](std::string* out, int64_t position) {
      absl::StrAppend(out, position & ((int64_t{1} << kRowBits) - 1));
    });
    const std::string select =
        absl::StrCat(Scan({}), " WHERE file_row_number IN (", rows, ") AND ", Position(), " IN (",
                     absl::StrJoin(positions, ", "), ")");
    ABSL_ASSIGN_OR_RETURN(std::vector<Sample> samples, FetchFrom(select, columns));
    for (Sample& sample : samples) {
      const std::filesystem::path& file = files_.at(sample.line() >> kRowBits);
      if (files_.size() > 1) sample.set_file(AsUtf8(file.filename().native()));
      sample.clear_line();
    }
    return samples;
  }

 private:
  std::string call_;
  Paths files_;
  int64_t rows_ = 0;
  std::set<std::string> never_null_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Table>> OpenParquet(DuckDb& database, const Paths& files,
                                                   const Workspace& workspace) {
  Paths expanded;
  for (const std::filesystem::path& path : files) {
    ABSL_ASSIGN_OR_RETURN(expanded.emplace_back(), Expanded(path, workspace));
    ABSL_ASSIGN_OR_RETURN(const File file, File::Open(expanded.back()));
    ABSL_ASSIGN_OR_RETURN(const std::string magic, file.ReadSome(0, 3));
    if (magic == "PAR") continue;
    return Error(v1::INVALID_DATA,
                 absl::StrCat(files.size() > 1 ? Quoted(path.filename().native()) : "the file",
                              magic.empty() ? " is empty" : " is not Parquet"));
  }
  ABSL_ASSIGN_OR_RETURN(const std::string list, PathList(database, expanded, workspace));
  // Otherwise later parts are cast to the first one's types, a folder named ds=1 overrides the
  // column ds, and a NaN hides behind statistics that leave it out.
  std::string call =
      absl::StrCat("read_parquet(", list,
                   ", union_by_name = true, hive_partitioning = false, can_have_nan = true)");
  const std::string select = absl::StrCat("SELECT * FROM ", call);
  ABSL_ASSIGN_OR_RETURN(std::vector<Field> fields, database.Describe(select));
  for (const std::string_view hidden : {"file_index", "file_row_number"}) {
    // The file's own column takes the place of DuckDB's, so its rows have no positions.
    if (ReasonOf(FindColumn(fields, hidden).status()) != v1::INVALID_SQL) {
      return std::make_unique<SqlTable>(database, select, std::move(fields));
    }
  }
  auto table = std::make_unique<ParquetTable>(database, std::move(call), std::move(fields), files);
  if (workspace.resources.fast_path) {
    ABSL_RETURN_IF_ERROR(table->ReadFooters(list));
  }
  return table;
}

}  // namespace tollkeeper::audit
