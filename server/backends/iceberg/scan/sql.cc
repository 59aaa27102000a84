#include "server/backends/iceberg/scan/sql.h"

#include <map>
#include <optional>

#include "absl/numeric/int128.h"
#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::iceberg::sql {
namespace {

std::string Blob(std::string_view bytes) {
  return absl::StrCat("unhex('", absl::BytesToHexString(bytes), "')");
}

// From a big-endian, two's complement count of the smallest unit.
std::string Decimal(std::string_view bytes, int scale) {
  const bool negative = static_cast<int8_t>(bytes.front()) < 0;
  absl::uint128 units = negative ? absl::Uint128Max() : 0;
  for (const char byte : bytes) units = units << 8 | static_cast<uint8_t>(byte);
  std::string digits = absl::StrFormat("%0*d", scale + 1, negative ? -units : units);
  digits.insert(digits.size() - scale, ".");
  return SqlString(absl::StrCat(negative ? "-" : "", digits));
}

// Something that casts to the field's type without loss.
std::optional<std::string> Untyped(const Field& field, const Scalar& value) {
  const std::string& type = field.type;
  if (std::holds_alternative<std::monostate>(value)) return "NULL";
  if (const auto* flag = std::get_if<bool>(&value); flag && type == "boolean") {
    return *flag ? "true" : "false";
  }
  if (const auto* real = std::get_if<double>(&value);
      real && (type == "float" || type == "double")) {
    return absl::StrFormat("'%.17g'", *real);
  }
  if (const auto* count = std::get_if<int64_t>(&value)) {
    if (type == "int" || type == "long") return absl::StrCat(*count);
    if (type == "date") return absl::StrCat("DATE '1970-01-01' + (", *count, ")");
    if (type == "time" || type == "timestamp") return absl::StrCat("make_timestamp(", *count, ")");
    if (type == "timestamptz") return absl::StrCat("make_timestamptz(", *count, ")");
    if (type == "timestamp_ns") return absl::StrCat("make_timestamp_ns(", *count, ")");
  }
  if (const auto* text = std::get_if<std::string>(&value);
      text && (type == "string" || type == "uuid")) {
    return absl::StrCat("decode(", Blob(*text), ")");
  }
  if (const auto* raw = std::get_if<Bytes>(&value)) {
    const std::string& bytes = raw->bytes;
    if (type == "binary" || type == "fixed" || type == "uuid") return Blob(bytes);
    if (type == "decimal" && !bytes.empty() && bytes.size() <= 16) {
      return Decimal(bytes, field.scale);
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::string> TypeOf(const Field& field) {
  static const auto& primitives = *new std::map<std::string, std::string>{
      {"boolean", "BOOLEAN"}, {"int", "INTEGER"},         {"long", "BIGINT"},
      {"float", "FLOAT"},     {"double", "DOUBLE"},       {"date", "DATE"},
      {"time", "TIME"},       {"timestamp", "TIMESTAMP"}, {"timestamptz", "TIMESTAMPTZ"},
      {"string", "VARCHAR"},  {"uuid", "UUID"},           {"timestamp_ns", "TIMESTAMP_NS"},
      {"fixed", "BLOB"},      {"binary", "BLOB"},         {"unknown", "VARCHAR"}};
  if (const auto found = primitives.find(field.type); found != primitives.end()) {
    return found->second;
  }
  if (field.type == "decimal")
    return absl::StrCat("DECIMAL(", field.precision, ",", field.scale, ")");
  if (!field.is_nested()) {
    return Error(v1::UNSUPPORTED, absl::StrCat("the column ", Quoted(field.name), " has the type ",
                                               Quoted(field.type)));
  }
  std::vector<std::string> parts;
  for (const Field& child : field.children) {
    ABSL_ASSIGN_OR_RETURN(const std::string type, TypeOf(child));
    parts.push_back(field.type == "struct" ? absl::StrCat(SqlName(child.name), " ", type) : type);
  }
  if (field.type == "list") return parts.front() + "[]";
  return absl::StrCat(field.type, "(", absl::StrJoin(parts, ", "), ")");
}

absl::StatusOr<std::string> Literal(const Field& field, const Scalar& value) {
  ABSL_ASSIGN_OR_RETURN(const std::string type, TypeOf(field));
  const std::optional<std::string> untyped = Untyped(field, value);
  if (!untyped) {
    return Error(v1::INVALID_DATA, absl::StrCat("its partition value for ", Quoted(field.name),
                                                " is not of the type ", field.type));
  }
  return absl::StrCat("CAST(", *untyped, " AS ", type, ")");
}

absl::StatusOr<std::string> DefaultOf(const Field& field) {
  if (field.initial_default.is_null()) return Literal(field, std::monostate());
  if (field.is_nested()) {
    return Error(v1::UNSUPPORTED,
                 absl::StrCat("the nested column ", Quoted(field.name), " has a default value"));
  }
  // JSON holds each value as its usual text, and bytes in hexadecimal.
  ABSL_ASSIGN_OR_RETURN(const std::string type, TypeOf(field));
  const std::string text = absl::StrCat("decode(", Blob(field.initial_default.Text()), ")");
  return type == "BLOB" ? absl::StrCat("unhex(", text, ")")
                        : absl::StrCat("CAST(", text, " AS ", type, ")");
}

}  // namespace tollkeeper::backends::iceberg::sql
