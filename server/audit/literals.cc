#include "server/audit/literals.h"

#include "absl/strings/str_cat.h"
#include "server/audit/values.h"

namespace tollkeeper::audit {

bool IsValid(const v1::Value& value) {
  if (value.has_number()) {
    const std::string& text = value.number();
    return text.find_first_not_of("0123456789+-.eE") == text.npos && ParseNumber(text, '.');
  }
  if (!value.has_date() && !value.has_timestamp()) return true;
  const std::string text = Spelling(value);
  const std::optional<Moment> moment = ParseMoment(text);
  return moment && text[4] == '-' && !(value.has_date() && moment->has_time);
}

v1::Value ValueAs(std::string_view text, v1::ColumnType type) {
  v1::Value value;
  if (type == v1::COLUMN_TYPE_INTEGER || type == v1::COLUMN_TYPE_NUMBER) {
    value.set_number(text);
  } else if (type == v1::COLUMN_TYPE_DATE || type == v1::COLUMN_TYPE_TIMESTAMP) {
    value.set_date(text);
    if (!IsValid(value)) value.set_timestamp(text);
  } else if (const auto truth = ParseBoolean(text, true);
             truth && type == v1::COLUMN_TYPE_BOOLEAN) {
    value.set_boolean(*truth);
  }
  if (value.kind_case() == v1::Value::KIND_NOT_SET || !IsValid(value)) value.set_text(text);
  return value;
}

std::string Spelling(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kText:
      return value.text();
    case v1::Value::kInteger:
      return absl::StrCat(value.integer());
    case v1::Value::kNumber:
      return value.number();
    case v1::Value::kBoolean:
      return value.boolean() ? "true" : "false";
    case v1::Value::kDate:
      return value.date();
    case v1::Value::kTimestamp:
      return value.timestamp();
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return "NULL";
}

Want WantOf(const v1::Value& value) {
  if (value.has_text()) return Want::kText;
  if (value.has_boolean()) return Want::kBoolean;
  if (value.has_integer() || value.has_number()) return Want::kNumber;
  return value.has_date() || value.has_timestamp() ? Want::kTime : Want::kAny;
}

}  // namespace tollkeeper::audit
