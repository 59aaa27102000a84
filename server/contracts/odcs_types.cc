// ODCS logical types and their options. As in JSON Schema, an option says nothing of a NULL.
#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "re2/re2.h"
#include "server/contracts/odcs.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::contracts::odcs {
namespace {

std::string LogicalType(const Property& property) {
  return absl::AsciiStrToLower(property.field["logicalType"].Text());
}

v1::ColumnType TypeOf(const Property& property) {
  static const LazyRE2 kHoldsText = {"(?i)^(json|n?(var)?char|string|text)"};
  const std::string logical = LogicalType(property);
  const std::string physical = absl::AsciiStrToLower(property.field["physicalType"].Text());
  if (logical == "string") return v1::COLUMN_TYPE_TEXT;
  if (logical == "integer") return v1::COLUMN_TYPE_INTEGER;
  if (logical == "number") return v1::COLUMN_TYPE_NUMBER;
  if (logical == "boolean") return v1::COLUMN_TYPE_BOOLEAN;
  if (logical == "timestamp") return v1::COLUMN_TYPE_TIMESTAMP;
  if (logical == "date") {
    // ODCS 3.0 has no other type for a timestamp.
    const bool timed = physical.contains("time") ||
                       property.field["logicalTypeOptions"]["format"].Text().contains("HH");
    return timed ? v1::COLUMN_TYPE_TIMESTAMP : v1::COLUMN_TYPE_DATE;
  }
  const bool nested = logical == "object" || logical == "array" || logical == "map";
  return nested && !RE2::PartialMatch(physical, *kHoldsText) ? v1::COLUMN_TYPE_OTHER
                                                             : v1::COLUMN_TYPE_UNSPECIFIED;
}

void SetCondition(std::string_view sql, v1::Check& check) {
  check.mutable_condition()->set_sql(sql);
  check.mutable_condition()->set_ignore_nulls(true);
}

v1::Check::Range& RangeOn(const Property& property, v1::Check& check) {
  check.mutable_range()->set_column(property.column.name);
  check.mutable_range()->set_ignore_nulls(true);
  return *check.mutable_range();
}

void SetPattern(const Property& property, std::string_view regex, v1::Check& check) {
  check.mutable_pattern()->set_column(property.column.name);
  check.mutable_pattern()->set_regex(regex);
  check.mutable_pattern()->set_ignore_nulls(true);
}

void ReadEnd(const Property& property, const Field& option, v1::Check& check) {
  const bool low = option.key().ends_with("inimum");
  const Field options = property.field["logicalTypeOptions"];
  // In 3.0 `exclusiveMinimum` is a flag on `minimum`; since 3.1 it is an end of its own.
  const Field flag = options[low ? "exclusiveMinimum" : "exclusiveMaximum"];
  const bool own_end = option.key() == flag.key();
  if (own_end && flag.kind() == Node::kBoolean) {
    if (flag.Flag()) options[low ? "minimum" : "maximum"].Required();
    return;
  }
  const bool exclusive = own_end || (flag.kind() == Node::kBoolean && flag.Flag());
  if (LogicalType(property) == "time") {
    return SetCondition(absl::StrCat("CAST(", property.column.sql, " AS TIME) ", low ? ">" : "<",
                                     exclusive ? "" : "=", " TIME ", SqlString(option.Text())),
                        check);
  }
  v1::Check::Range& range = RangeOn(property, check);
  *(low ? range.mutable_min() : range.mutable_max()) = TypedValue(property, option);
  range.set_exclusive_min(low && exclusive);
  range.set_exclusive_max(!low && exclusive);
}

void ReadFormat(const Property& property, const Field& option, v1::Check& check) {
  static const LazyRE2 kWidth = {"([iu])(8|16|32|64)"};
  // The type check already demands these.
  static const LazyRE2 kImplied = {
      R"(f32|f64|i128|password|(?i:yyyy-MM-dd)(( |T|'T')HH:mm:ss(\.S+)?(Z|X+|'Z')?)?)"};
  const std::string format = option.Text();
  char sign = 0;
  if (int bits = 0; RE2::FullMatch(format, *kWidth, &sign, &bits)) {
    const absl::int128 count = absl::int128(1) << bits;
    const absl::int128 min = sign == 'u' ? 0 : -count / 2;
    RangeOn(property, check).mutable_min()->set_integer(static_cast<int64_t>(min));
    RangeOn(property, check).mutable_max()->set_number(absl::StrCat(min + count - 1));
  } else if (format == "uuid") {
    SetPattern(property, "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$", check);
  } else if (!RE2::FullMatch(format, *kImplied)) {
    option.Complain(absl::StrCat("no check knows the format ", Quoted(format)));
  }
}

void ReadMultipleOf(const Property& property, const Field& option, v1::Check& check) {
  static const LazyRE2 kDecimal = {R"(\d{1,18}(\.\d{1,18})?)"};
  const std::string factor = option.Text();
  if (!RE2::FullMatch(factor, *kDecimal) || option.Number() == 0) {
    option.Fail("must be a plain number above 0");
  }
  // By way of text, so that the binary 19.99 is a multiple of 0.01.
  SetCondition(absl::StrCat("CAST(CAST(", property.column.sql,
                            " AS VARCHAR) AS DECIMAL(38, 18)) % ", factor, " = 0"),
               check);
}

void ReadOption(const Property& property, const Field& option, v1::Check& check) {
  const std::string_view key = option.key();
  const std::string& sql = property.column.sql;
  if (key == "minimum" || key == "maximum" || key == "exclusiveMinimum" ||
      key == "exclusiveMaximum") {
    ReadEnd(property, option, check);
  } else if (key == "minLength" || key == "maxLength") {
    v1::Check::Length& length = *check.mutable_length();
    length.set_column(property.column.name);
    length.set_ignore_nulls(true);
    key == "minLength" ? length.set_min(option.Integer()) : length.set_max(option.Integer());
  } else if (key == "pattern") {
    SetPattern(property, option.Regex(), check);
  } else if (key == "multipleOf") {
    ReadMultipleOf(property, option, check);
  } else if (key == "format") {
    ReadFormat(property, option, check);
  } else if (key == "minItems" || key == "maxItems") {
    SetCondition(
        absl::StrCat("array_length(", sql, key == "minItems" ? ") >= " : ") <= ", option.Integer()),
        check);
  } else if (key == "uniqueItems") {
    if (!option.Flag()) return;
    SetCondition(absl::StrCat("list_unique(", sql, ") = list_count(", sql, ")"), check);
  } else if (key == "defaultTimezone") {
    const std::string zone = option.Text();
    if (zone != "UTC" && zone != "Etc/UTC") option.Complain("a time with no offset is read as UTC");
  } else {
    option.Complain("no check can test this option");
  }
}

// `text` as Value wants a timestamp, or nothing if it is not ISO 8601.
std::optional<std::string> IsoTimestamp(std::string text) {
  if (text.size() > 10 && text[10] == ' ') text[10] = 'T';
  absl::Time time;
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M:%E*S"}) {
    if (text.size() > 10 && absl::ParseTime(format, text, &time, nullptr)) return text;
  }
  return std::nullopt;
}

}  // namespace

v1::Value TypedValue(const Property& property, const Field& field) {
  v1::Value value = field.Value();
  const std::string text = field.Text();
  const v1::ColumnType type = TypeOf(property);
  if (!field) return value;
  if (type == v1::COLUMN_TYPE_TEXT) {
    value.set_text(text);
  } else if ((type == v1::COLUMN_TYPE_INTEGER || type == v1::COLUMN_TYPE_NUMBER) &&
             value.has_text()) {
    field.Number();
    value.set_number(text);
  } else if (type == v1::COLUMN_TYPE_DATE || type == v1::COLUMN_TYPE_TIMESTAMP) {
    if (absl::Time day; text.size() == 10 && absl::ParseTime("%Y-%m-%d", text, &day, nullptr)) {
      value.set_date(text);
    } else if (const std::optional<std::string> timestamp = IsoTimestamp(text)) {
      value.set_timestamp(*timestamp);
    } else {
      field.Fail(absl::StrCat("holds ", Quoted(text), ", which is not ISO 8601"));
    }
  }
  return value;
}

void ImportTypes(const Object& object) {
  Import(object.field, "schema", *object.contract, [&](v1::Check& check) {
    for (const Property& property : object.properties) {
      v1::Column& column = *check.mutable_schema()->add_columns();
      column.set_name(property.column.name);
      column.set_type(TypeOf(property));
    }
  });
  for (const Property& property : object.properties) {
    if (property.field["logicalType"] && TypeOf(property) == v1::COLUMN_TYPE_UNSPECIFIED) {
      AddUnsupported(property.field, RuleName("logicalType", property.column.name),
                     "only the presence of a column of this type can be checked", *object.contract);
    }
  }
}

void ImportOptions(const Property& property, v1::Contract& contract) {
  const std::string& column = property.column.name;
  for (const Field& option : property.field["logicalTypeOptions"].Entries()) {
    if (option.key() == "required" && option.kind() == Node::kList) {
      for (const Field& member : option.Items()) {
        const std::string path = property.column.Child(member.Name()).name;
        Import(member, RuleName("required", path), contract, [&](v1::Check& check) {
          if (TypeOf(property) != v1::COLUMN_TYPE_OTHER)
            member.Complain("its object is held as text");
          check.mutable_not_null()->set_column(path);
          check.set_where(property.column.sql + " IS NOT NULL");
        });
      }
    } else if (option) {
      Import(option, RuleName(option.key(), column), contract,
             [&](v1::Check& check) { ReadOption(property, option, check); });
    }
  }
  Import(property.field, RuleName("enum", column), contract, [&](v1::Check& check) {
    for (const Field& item : property.field["enum"].Items()) {
      v1::Check::AcceptedValues& accepted = *check.mutable_accepted_values();
      accepted.set_column(column);
      accepted.set_ignore_nulls(true);
      const Field value = item.kind() == Node::kMap ? item["value"].Required() : item;
      if (value) *accepted.add_values() = TypedValue(property, value);
    }
  });
  for (const std::string_view key : {"items", "map"}) {
    if (const Field inner = property.field[key]) {
      AddUnsupported(inner, RuleName(key, column),
                     "the rules on what is inside an array or a map cannot be checked", contract);
    }
  }
}

}  // namespace tollkeeper::contracts::odcs
