#include "server/backends/iceberg/format/schema.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

absl::StatusOr<Field> ParseField(const Json& id, std::string name, const Json& type) {
  const absl::Status invalid =
      Error(v1::INVALID_DATA, absl::StrCat("the schema's field ", Quoted(name), " is malformed"));
  if (!id.Integer() || name.empty() || name.contains('\0')) return invalid;
  Field field{.id = *id.Integer(), .name = std::move(name), .type = type["type"].String()};

  if (field.type == "struct") {
    ABSL_ASSIGN_OR_RETURN(field.children, ParseSchema(type));
  } else if (field.type == "list" || field.type == "map") {
    for (const char* part :
         field.type == "list" ? std::vector{"element"} : std::vector{"key", "value"}) {
      ABSL_ASSIGN_OR_RETURN(field.children.emplace_back(),
                            ParseField(type[absl::StrCat(part, "-id")], part, type[part]));
    }
  } else {
    const std::vector<std::string> words =
        absl::StrSplit(type.String(), absl::ByAnyChar("([, ])"), absl::SkipEmpty());
    if (words.empty()) return invalid;
    field.type = words.front();
    if (field.is_nested()) return invalid;
    if (field.type == "decimal" &&
        (words.size() != 3 || !absl::SimpleAtoi(words[1], &field.precision) ||
         !absl::SimpleAtoi(words[2], &field.scale) || field.scale < 0 ||
         field.scale > field.precision || field.precision > 38)) {
      return invalid;
    }
  }
  return field;
}

}  // namespace

absl::StatusOr<Schema> ParseSchema(const Json& json) {
  Schema schema;
  for (const Json& field : json["fields"].Items()) {
    ABSL_ASSIGN_OR_RETURN(schema.emplace_back(),
                          ParseField(field["id"], field["name"].String(), field["type"]));
    schema.back().initial_default = field["initial-default"];
  }
  if (schema.empty()) return Error(v1::INVALID_DATA, "the schema has a struct with no fields");
  return schema;
}

const Field* FindField(std::span<const Field> fields, int64_t id) {
  const auto found = std::ranges::find(fields, id, &Field::id);
  return found == fields.end() ? nullptr : &*found;
}

}  // namespace tollkeeper::backends::iceberg
