#include "server/audit/schema.h"

#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

using Holds = absl::FunctionRef<absl::StatusOr<bool>(size_t column, v1::ColumnType type)>;

absl::StatusOr<Finding> Compare(const v1::Check::Schema& schema,
                                const std::vector<v1::Column>& published,
                                const std::vector<Field>& fields, Holds holds) {
  Finding finding;
  std::set<std::string> blamed;
  const auto blame = [&](const std::string& name, std::string_view why) {
    if (blamed.insert(name).second) finding.remarks.push_back(absl::StrCat(Quoted(name), why));
  };
  std::set<std::string> listed;
  const auto require = [&](const v1::Column& wanted, bool is_listed) -> absl::Status {
    const absl::StatusOr<size_t> column = FindColumn(fields, wanted.name());
    if (ReasonOf(column.status()) == v1::INVALID_SQL) {
      blame(wanted.name(), is_listed ? " is missing" : " is gone");
      return absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(column.status());
    if (is_listed) listed.insert(fields[*column].path[0]);
    ABSL_ASSIGN_OR_RETURN(const bool fits, holds(*column, wanted.type()));
    if (!fits) {
      blame(wanted.name(),
            absl::StrCat(" is ", TypeName(fields[*column].type),
                         is_listed ? ", not " : ", but was ", TypeName(wanted.type())));
    }
    return absl::OkStatus();
  };
  for (const v1::Column& column : schema.columns()) ABSL_RETURN_IF_ERROR(require(column, true));
  for (const v1::Column& column : published) ABSL_RETURN_IF_ERROR(require(column, false));
  for (const Field& field : fields) {
    if (schema.no_extra_columns() && !listed.contains(field.path[0])) {
      blame(field.path[0], " is not wanted");
    }
  }
  finding.count = std::ssize(finding.remarks);
  return finding;
}

}  // namespace

absl::StatusOr<Finding> CheckSchema(const v1::Check::Schema& schema, const Tables& tables) {
  std::vector<v1::Column> published;
  if (schema.no_breaking_change()) {
    const absl::StatusOr<Table*>& table = tables.others.at(kPublished);
    const bool asks_more = !schema.columns().empty() || schema.no_extra_columns();
    if (ReasonOf(table.status()) != v1::NOT_FOUND || !asks_more) {
      ABSL_RETURN_IF_ERROR(table.status());
    }
    for (size_t i = 0; table.ok() && i < (*table)->fields().size(); ++i) {
      ABSL_ASSIGN_OR_RETURN(const v1::ColumnType type, (*table)->TypeOf(i));
      published.emplace_back().set_name(NameOf((*table)->fields()[i]));
      published.back().set_type(type);
    }
  }
  return Compare(
      schema, published, tables.audited.fields(),
      [&](size_t column, v1::ColumnType type) { return tables.audited.Holds(column, type); });
}

absl::StatusOr<Finding> CheckSchema(const v1::Check::Schema& schema,
                                    const std::vector<Field>& fields) {
  return Compare(schema, {}, fields, [&](size_t column, v1::ColumnType type) {
    return absl::StatusOr<bool>(Fits(fields[column].type, type));
  });
}

}  // namespace tollkeeper::audit
