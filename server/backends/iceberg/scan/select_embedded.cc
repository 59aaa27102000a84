#include <algorithm>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/backends/iceberg/format/parquet.h"
#include "server/backends/iceberg/scan/projection.h"
#include "server/backends/iceberg/scan/select.h"
#include "server/backends/iceberg/scan/sql.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg {
namespace {

// Files that one scan reads.
struct Group {
  void Add(const ContentFile* file, const std::filesystem::path& path) {
    files.push_back(file);
    paths.push_back(SqlString(path.native()));
  }

  // A folder named like `ds=1` must not override a column, nor a NaN hide behind min and max.
  std::string Scan() const {
    return absl::StrCat("read_parquet([", absl::StrJoin(paths, ", "),
                        "], hive_partitioning = false, can_have_nan = true)");
  }

  std::string List(auto value_of) const {
    const auto append = [&](std::string* out, const ContentFile* file) {
      absl::StrAppend(out, value_of(*file));
    };
    return absl::StrCat("[", absl::StrJoin(files, ", ", append), "]");
  }

  Files files;
  std::vector<std::string> paths;
  std::vector<parquet::Column> columns;
};

absl::Status CheckReadable(const ContentFile& file) {
  std::string feature;
  if (file.format != "PARQUET") feature = absl::StrCat("files in the format ", Quoted(file.format));
  if (file.format == "PUFFIN") feature = "deletion vectors";
  if (file.content == ContentFile::kEqualityDeletes) feature = "equality deletes";
  if (file.encrypted) feature = "encrypted files";
  if (feature.empty()) return absl::OkStatus();
  return Error(v1::UNSUPPORTED, absl::StrCat("the snapshot has ", feature));
}

absl::StatusOr<parquet::Footer> FooterOf(const ContentFile& file,
                                         const std::filesystem::path& path) {
  ABSL_ASSIGN_OR_RETURN(parquet::Footer footer, parquet::ReadFooter(path));
  if (footer.rows != file.rows) {
    return Error(v1::INVALID_DATA,
                 absl::StrCat("it has ", footer.rows, " rows, but its manifest says ", file.rows));
  }
  const auto has = [&](std::string_view name, std::string_view type) {
    const auto column = std::ranges::find(footer.columns, name, &parquet::Column::name);
    return column != footer.columns.end() && column->type == type;
  };
  if (file.content != ContentFile::kData && !(has("file_path", "string") && has("pos", "long"))) {
    return Error(v1::INVALID_DATA, "it does not have the columns of a position delete file");
  }
  return footer;
}

// Deletes name a file by its URL in the manifest, which is not the path that DuckDB reads, so they
// are joined through its place in the scan.
std::string WithoutDeleted(const Group& data, const Group& deletes) {
  if (deletes.files.empty()) return "";
  const auto url = [](const ContentFile& file) { return SqlString(file.url); };
  const auto sequence = [](const ContentFile& file) { return file.sequence_number; };
  return absl::StrCat(
      " ANTI JOIN (SELECT t.place, d.pos FROM ", deletes.Scan(), " AS d JOIN (SELECT unnest(",
      data.List(url), ") AS url, unnest(", data.List(sequence), ") AS seq, unnest(range(",
      data.files.size(),
      ")) AS place) AS t ON d.file_path = t.url AND t.seq <= ", deletes.List(sequence),
      "[CAST(d.file_index AS BIGINT) + 1]) AS gone",
      " ON CAST(f.file_index AS BIGINT) = gone.place AND f.file_row_number = gone.pos");
}

absl::StatusOr<std::string> SelectGroup(const Schema& schema, const Json& name_mapping,
                                        const Group& group, const Group& deletes) {
  const absl::StatusOr<std::string> list =
      Project(schema, name_mapping, group.columns, group.files);
  if (!list.ok()) return InFile(list.status(), group.files.front()->url);
  std::vector<std::string> aliases(group.columns.size());
  for (size_t i = 0; i < aliases.size(); ++i) aliases[i] = absl::StrCat("c", i);
  return absl::StrCat("SELECT ", *list, " FROM ", group.Scan(), " AS f(",
                      absl::StrJoin(aliases, ", "), ")", WithoutDeleted(group, deletes));
}

absl::StatusOr<std::string> SelectNothing(const Schema& schema) {
  std::vector<std::string> nulls;
  for (const Field& field : schema) {
    ABSL_ASSIGN_OR_RETURN(nulls.emplace_back(), sql::Literal(field, std::monostate()));
  }
  return absl::StrCat("SELECT ", absl::StrJoin(nulls, ", "), " WHERE false");
}

// Gives the columns their names, and keeps the rows that meet the filter.
absl::StatusOr<std::string> Combine(const std::vector<std::string>& selects, const Schema& schema,
                                    const Filter& filter) {
  const std::string names = absl::StrJoin(
      schema, ", ", [](std::string* out, const Field& field) { *out += SqlName(field.name); });
  std::string select =
      absl::StrCat("SELECT * FROM (", absl::StrJoin(selects, " UNION ALL "), ") AS s(", names, ")");
  for (const Condition& condition : filter) {
    ABSL_ASSIGN_OR_RETURN(const std::string type, sql::TypeOf(condition.column));
    absl::StrAppend(&select, &condition == &filter.front() ? " WHERE " : " AND ",
                    SqlName(condition.column.name), " = CAST(", SqlString(condition.value), " AS ",
                    type, ")");
  }
  return select;
}

absl::StatusOr<Json> NameMappingOf(const Table& table) {
  const std::string text = table.Property("schema.name-mapping.default");
  if (text.empty()) return Json();
  return Json::Parse(text, "the table's name mapping");
}

}  // namespace

absl::StatusOr<EmbeddedRows> SelectEmbedded(objects::Storage& storage, const Table& table,
                                            const Schema& schema, const Plan& plan) {
  Files files = plan.data;
  files.insert(files.end(), plan.deletes.begin(), plan.deletes.end());
  std::vector<objects::Object> objects;
  for (const ContentFile* file : files) {
    ABSL_RETURN_IF_ERROR(CheckReadable(*file));
    objects.push_back({file->url, file->size, absl::StrCat(file->snapshot_id)});
  }
  ABSL_ASSIGN_OR_RETURN(std::vector<objects::LocalFile> local, storage.Fetch(objects));

  EmbeddedRows rows;
  std::map<std::pair<std::string, std::vector<int64_t>>, Group> groups;
  Group deletes;
  for (size_t i = 0; i < files.size(); ++i) {
    absl::StatusOr<parquet::Footer> footer = FooterOf(*files[i], local[i].path);
    if (!footer.ok()) return InFile(footer.status(), files[i]->url);
    std::vector<int64_t> partitioned;
    for (const auto& [column, value] : files[i]->identities) partitioned.push_back(column);
    Group& group = i < plan.data.size() ? groups[{footer->schema_bytes, partitioned}] : deletes;
    group.Add(files[i], local[i].path);
    group.columns = std::move(footer->columns);
    rows.files.push_back(local[i].path);
  }

  ABSL_ASSIGN_OR_RETURN(const Json name_mapping, NameMappingOf(table));
  std::vector<std::string> selects;
  for (const auto& [key, group] : groups) {
    ABSL_ASSIGN_OR_RETURN(selects.emplace_back(),
                          SelectGroup(schema, name_mapping, group, deletes));
  }
  if (selects.empty()) {
    ABSL_ASSIGN_OR_RETURN(selects.emplace_back(), SelectNothing(schema));
  }
  ABSL_ASSIGN_OR_RETURN(rows.select, Combine(selects, schema, plan.filter));
  rows.hold = std::make_shared<std::vector<objects::LocalFile>>(std::move(local));
  return rows;
}

}  // namespace tollkeeper::backends::iceberg
