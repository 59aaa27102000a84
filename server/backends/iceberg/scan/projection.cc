#include "server/backends/iceberg/scan/projection.h"

#include <algorithm>
#include <optional>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/backends/iceberg/scan/sql.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg {
namespace {

using parquet::Column;
using Columns = std::vector<Column>;

// Whether a file's column may hold a field: the same type, or one that the format promotes to it.
bool CanHold(const Column& column, const Field& field) {
  const std::string_view from = column.type;
  const std::string_view to = field.type;
  if (to.starts_with("timestamp")) return from == "timestamp" || from == "date";
  if (to == "string" || to == "binary") return from == "string" || from == "binary";
  if (to == "fixed" || to == "uuid") return from == "binary" || from == to;
  if (to == "decimal") return from == to && column.scale == field.scale;
  return from == to || (from == "int" && to == "long") || (from == "float" && to == "double");
}

std::string Convert(const std::string& input, const Column& column, std::string_view type) {
  // Through the epoch, so that neither the session's time zone nor the file's flag shifts it.
  if (type == "TIMESTAMP") return absl::StrCat("make_timestamp(epoch_us(", input, "))");
  if (type == "TIMESTAMPTZ") return absl::StrCat("make_timestamptz(epoch_us(", input, "))");
  // A cast between text and bytes would escape them.
  if (type == "VARCHAR" && column.type == "binary") return absl::StrCat("decode(", input, ")");
  if (type == "BLOB" && column.type == "string") return absl::StrCat("encode(", input, ")");
  return absl::StrCat("CAST(", input, " AS ", type, ")");
}

// The entry for a field in one level of a name mapping, or null.
Json EntryOf(const Json& mapping, const Field& field) {
  for (const Json& entry : mapping.Items()) {
    if (entry["field-id"].Integer() == field.id) return entry;
  }
  return {};
}

std::string PartOf(const std::string& input, size_t index) {
  return absl::StrCat("struct_extract_at(", input, ", ", index + 1, ")");
}

class Projector {
 public:
  explicit Projector(const Files& files) : files_(files) {}

  // An expression for each of `fields`. `columns` are the fields of the struct `input`, or with no
  // input, the file's own.
  absl::StatusOr<std::vector<std::string>> Fields(const std::vector<Field>& fields,
                                                  const Json& mapping, const Columns& columns,
                                                  const std::string& input) {
    const auto has_id = [](const Column& column) { return column.field_id.has_value(); };
    if (mapping.is_null() && !std::ranges::all_of(columns, has_id)) {
      return Error(v1::UNSUPPORTED,
                   "it has columns without field ids, and the table has no name mapping for them");
    }
    std::vector<std::string> expressions;
    for (const Field& field : fields) {
      const Json entry = EntryOf(mapping, field);
      auto column = std::ranges::find(columns, std::optional(field.id), &Column::field_id);
      if (column == columns.end() && files_.front()->identities.Find(field.id) != nullptr) {
        ABSL_ASSIGN_OR_RETURN(expressions.emplace_back(), PartitionValue(field));
        continue;
      }
      if (column == columns.end()) {
        const std::vector<Json> names = entry["names"].Items();
        column = std::ranges::find_if(columns, [&](const Column& candidate) {
          return !has_id(candidate) && std::ranges::contains(names, candidate.name, &Json::String);
        });
      }
      if (column == columns.end()) {
        ABSL_ASSIGN_OR_RETURN(expressions.emplace_back(), sql::DefaultOf(field));
        continue;
      }
      const size_t index = column - columns.begin();
      ABSL_ASSIGN_OR_RETURN(expressions.emplace_back(),
                            Read(field, entry["fields"], *column,
                                 input.empty() ? absl::StrCat("c", index) : PartOf(input, index)));
    }
    return expressions;
  }

 private:
  absl::StatusOr<std::string> PartitionValue(const Field& field) {
    std::vector<std::string> values;
    for (const ContentFile* file : files_) {
      ABSL_ASSIGN_OR_RETURN(values.emplace_back(),
                            sql::Literal(field, *file->identities.Find(field.id)));
    }
    return absl::StrCat("[", absl::StrJoin(values, ", "), "][CAST(file_index AS BIGINT) + 1]");
  }

  // `mapping` is for the field's children.
  absl::StatusOr<std::string> Read(const Field& field, const Json& mapping, const Column& column,
                                   const std::string& input) {
    if (column.type == "null") return sql::Literal(field, std::monostate());
    ABSL_ASSIGN_OR_RETURN(const std::string type, sql::TypeOf(field));
    if (!CanHold(column, field)) {
      return Error(v1::UNSUPPORTED, absl::StrCat("its column ", Quoted(column.name),
                                                 " is not stored as the table's ", field.type));
    }
    if (!field.is_nested()) return Convert(input, column, type);
    if (field.type == "struct") return ReadStruct(field, mapping, column, input);

    const std::string item = absl::StrCat("item", ++lambdas_);
    std::vector<std::string> parts;
    for (size_t i = 0; i < field.children.size(); ++i) {
      const Field& child = field.children[i];
      ABSL_ASSIGN_OR_RETURN(parts.emplace_back(),
                            Read(child, EntryOf(mapping, child)["fields"], column.children[i],
                                 field.type == "list" ? item : PartOf(item, i)));
    }
    if (field.type == "list") {
      return absl::StrCat("list_transform(", input, ", lambda ", item, ": ", parts[0], ")");
    }
    return absl::StrCat("map_from_entries(list_transform(map_entries(", input, "), lambda ", item,
                        ": struct_pack(k := ", parts[0], ", v := ", parts[1], ")))");
  }

  absl::StatusOr<std::string> ReadStruct(const Field& field, const Json& mapping,
                                         const Column& column, const std::string& input) {
    ABSL_ASSIGN_OR_RETURN(std::vector<std::string> parts,
                          Fields(field.children, mapping, column.children, input));
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i] = absl::StrCat(SqlName(field.children[i].name), " := ", parts[i]);
    }
    return absl::StrCat("CASE WHEN ", input, " IS NOT NULL THEN struct_pack(",
                        absl::StrJoin(parts, ", "), ") END");
  }

  const Files& files_;
  int lambdas_ = 0;
};

}  // namespace

absl::StatusOr<std::string> Project(const Schema& schema, const Json& name_mapping,
                                    const Columns& columns, const Files& files) {
  ABSL_ASSIGN_OR_RETURN(std::vector<std::string> parts,
                        Projector(files).Fields(schema, name_mapping, columns, ""));
  // Not yet the columns' own names, which could capture c0 or file_index.
  for (size_t i = 0; i < parts.size(); ++i) absl::StrAppend(&parts[i], " AS p", i);
  return absl::StrJoin(parts, ", ");
}

}  // namespace tollkeeper::backends::iceberg
