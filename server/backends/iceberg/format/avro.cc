#include "server/backends/iceberg/format/avro.h"

#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/backends/iceberg/format/bytes.h"
#include "server/backends/iceberg/format/compression.h"
#include "server/backends/iceberg/format/json.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg::avro {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr size_t kSyncBytes = 16;
// Of all blocks together, once decompressed.
constexpr size_t kMaxBytes = 256 << 20;
constexpr size_t kMaxValuesInRecord = 1 << 20;
// A null takes no bytes, so without this a short block could hold any number of them.
constexpr int64_t kMaxValuesPerByte = 8;
constexpr int kMaxDepth = 32;

absl::Status Damaged(std::string_view why) { return Error(v1::INVALID_DATA, why); }

struct Type {
  enum Kind {
    kNull,
    kBoolean,
    kInteger,
    kFloat,
    kDouble,
    kString,
    kBytes,
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion
  };
  struct Part {
    const Type* type = nullptr;
    int64_t field_id = -1;
  };

  Kind kind = kNull;
  int64_t fixed_size = 0;
  // A record's fields, a union's branches, or the one type that an array or a map holds.
  std::vector<Part> parts;
};

// Owns the types that it returns. A name is known once its type is complete, so none is recursive.
class SchemaParser {
 public:
  // Null if `json` is no type. `space` is the enclosing namespace.
  const Type* Parse(const Json& json, const std::string& space) {
    if (json.is_array()) return Compound(Type::kUnion, json.Items(), space);
    const Json inner = json["type"];
    if (inner.is_null()) return Find(json.String(), space);

    const std::string kind = inner.String();
    if (kind == "array") return Compound(Type::kArray, {json["items"]}, space);
    if (kind == "map") return Compound(Type::kMap, {json["values"]}, space);
    if (kind == "record" || kind == "fixed" || kind == "enum") return Define(kind, json, space);
    return Parse(inner, space);
  }

 private:
  static std::string FullName(const std::string& name, const std::string& space) {
    return name.contains('.') || space.empty() ? name : absl::StrCat(space, ".", name);
  }

  const Type* Find(const std::string& name, const std::string& space) {
    static const auto& primitives = *new std::map<std::string, Type>{
        {"null", {Type::kNull}},     {"boolean", {Type::kBoolean}}, {"int", {Type::kInteger}},
        {"long", {Type::kInteger}},  {"float", {Type::kFloat}},     {"double", {Type::kDouble}},
        {"string", {Type::kString}}, {"bytes", {Type::kBytes}}};
    if (const auto found = primitives.find(name); found != primitives.end()) return &found->second;
    const auto found = named_.find(FullName(name, space));
    return found == named_.end() ? nullptr : found->second;
  }

  Type* Compound(Type::Kind kind, const std::vector<Json>& parts, const std::string& space) {
    Type& type = types_.emplace_back(kind);
    for (const Json& part : parts) {
      type.parts.push_back({Parse(part, space)});
      if (type.parts.back().type == nullptr) return nullptr;
    }
    return &type;
  }

  const Type* Define(std::string_view kind, const Json& json, const std::string& space) {
    const std::string name = FullName(
        json["name"].String(), json["namespace"].is_null() ? space : json["namespace"].String());
    Type& type = types_.emplace_back(Type::kInteger);
    if (kind == "fixed") type = {Type::kFixed, json["size"].Integer().value_or(-1)};
    if (kind == "record") {
      type.kind = Type::kRecord;
      const std::string inner_space = name.contains('.') ? name.substr(0, name.rfind('.')) : "";
      for (const Json& field : json["fields"].Items()) {
        type.parts.push_back(
            {Parse(field["type"], inner_space), field["field-id"].Integer().value_or(-1)});
        if (type.parts.back().type == nullptr) return nullptr;
      }
    }
    return named_[name] = &type;
  }

  std::deque<Type> types_;
  std::map<std::string, const Type*> named_;
};

struct Schema {
  std::string text;
  SchemaParser parser;
  const Type* type = nullptr;
};

// A table's manifests mostly share one schema, which takes longer to parse than a few entries do.
absl::StatusOr<std::shared_ptr<const Schema>> SchemaOf(std::string_view text) {
  thread_local std::shared_ptr<const Schema> last;
  if (last && last->text == text) return last;
  ABSL_ASSIGN_OR_RETURN(const Json json, Json::Parse(text, "its Avro schema"));
  auto schema = std::make_shared<Schema>(std::string(text));
  schema->type = schema->parser.Parse(json, "");
  if (schema->type == nullptr) return Damaged("its Avro schema is invalid");
  last = std::move(schema);
  return last;
}

// Arrays and maps come in runs of items, and end with an empty one.
void ForEachItem(ByteReader& in, auto read_item) {
  while (const int64_t signed_count = in.ZigZag()) {
    auto count = static_cast<uint64_t>(signed_count);
    if (signed_count < 0) {
      count = -count;
      in.ZigZag();  // The run's size in bytes.
    }
    for (; count > 0 && in.ok(); --count) read_item();
  }
}

template <typename Real>
double ReadReal(ByteReader& in) {
  Real real = 0;
  const std::string_view bytes = in.Take(sizeof real);
  if (in.ok()) std::memcpy(&real, bytes.data(), bytes.size());
  return real;
}

class BlockDecoder {
 public:
  explicit BlockDecoder(std::string_view block)
      : in_(block), values_left_(kMaxValuesPerByte * std::ssize(block)) {}

  // Null if the block is damaged. It lasts until the next call.
  const Value* Next(const Type& type) {
    values_.clear();
    Decode({&type}, 0);
    return in_.ok() ? values_.data() : nullptr;
  }

  bool done() const { return in_.rest().empty(); }

 private:
  void Decode(const Type::Part& part, int depth) {
    if (!in_.ok() || depth > kMaxDepth || --values_left_ < 0 ||
        values_.size() == kMaxValuesInRecord) {
      return in_.Fail();
    }
    const Type& type = *part.type;
    if (type.kind == Type::kUnion) {
      const auto branch = static_cast<uint64_t>(in_.ZigZag());
      if (branch >= type.parts.size()) return in_.Fail();
      return Decode({type.parts[branch].type, part.field_id}, depth + 1);
    }
    const size_t at = values_.size();
    values_.emplace_back();
    Value value = Content(type, depth);
    value.span = values_.size() - at;
    value.field_id = part.field_id;
    values_[at] = value;
  }

  Value Content(const Type& type, int depth) {
    switch (type.kind) {
      case Type::kNull:
      case Type::kUnion:
        break;
      case Type::kBoolean:
        return {.kind = Value::kBoolean, .integer = in_.Byte()};
      case Type::kInteger:
        return {.kind = Value::kInteger, .integer = in_.ZigZag()};
      case Type::kFloat:
        return {.kind = Value::kReal, .real = ReadReal<float>(in_)};
      case Type::kDouble:
        return {.kind = Value::kReal, .real = ReadReal<double>(in_)};
      case Type::kString:
        return {.kind = Value::kString, .bytes = in_.Take(in_.ZigZag())};
      case Type::kBytes:
        return {.kind = Value::kBytes, .bytes = in_.Take(in_.ZigZag())};
      case Type::kFixed:
        return {.kind = Value::kBytes, .bytes = in_.Take(type.fixed_size)};
      case Type::kRecord:
        for (size_t i = 0; i < type.parts.size() && in_.ok(); ++i) Decode(type.parts[i], depth + 1);
        return {.kind = Value::kRecord};
      case Type::kArray:
      case Type::kMap:
        ForEachItem(in_, [&] {
          if (type.kind == Type::kMap) in_.Take(in_.ZigZag());
          Decode(type.parts.front(), depth + 1);
        });
        return {.kind = Value::kList};
    }
    return {};
  }

  ByteReader in_;
  int64_t values_left_;
  std::vector<Value> values_;
};

void AppendString(std::string& out, std::string_view text) {
  size_t zigzag = text.size() * 2;
  for (; zigzag >= 0x80; zigzag >>= 7) out += static_cast<char>(zigzag | 0x80);
  out += static_cast<char>(zigzag);
  out += text;
}

}  // namespace

const Value& Value::Field(int64_t id) const {
  static constexpr Value kMissing;
  if (kind != kRecord) return kMissing;
  for (const Value* part = this + 1; part != this + span; part += part->span) {
    if (part->field_id == id) return *part;
  }
  return kMissing;
}

absl::Status Read(std::string_view file, absl::FunctionRef<absl::Status(const Value&)> visit) {
  ByteReader in(file);
  if (in.Take(kMagic.size()) != kMagic) return Damaged("it is not an Avro file");
  std::string_view schema_text;
  std::string_view codec = "null";
  ForEachItem(in, [&] {
    const std::string_view key = in.Take(in.ZigZag());
    const std::string_view value = in.Take(in.ZigZag());
    if (key == "avro.schema") schema_text = value;
    if (key == "avro.codec") codec = value;
  });
  const std::string_view sync = in.Take(kSyncBytes);
  if (!in.ok()) return Damaged("its Avro header is cut short");

  ABSL_ASSIGN_OR_RETURN(const std::shared_ptr<const Schema> schema, SchemaOf(schema_text));
  for (size_t bytes_left = kMaxBytes; !in.rest().empty();) {
    int64_t count = in.ZigZag();
    const std::string_view compressed = in.Take(in.ZigZag());
    if (count < 0 || in.Take(kSyncBytes) != sync) return Damaged("an Avro block is cut short");
    ABSL_ASSIGN_OR_RETURN(const std::string block, Decompress(codec, compressed, bytes_left));
    bytes_left -= block.size();
    BlockDecoder decoder(block);
    for (; count > 0; --count) {
      const Value* record = decoder.Next(*schema->type);
      if (record == nullptr) return Damaged("an Avro record is damaged");
      ABSL_RETURN_IF_ERROR(visit(*record));
    }
    if (!decoder.done()) return Damaged("an Avro block holds more than its records");
  }
  return absl::OkStatus();
}

std::string EmptyFile(std::string_view schema) {
  std::string file(kMagic);
  file += '\x04';  // Two entries.
  AppendString(file, "avro.schema");
  AppendString(file, schema);
  AppendString(file, "avro.codec");
  AppendString(file, "null");
  file += '\0';
  // With no block to tell it from, any marker will do.
  return file.append(kSyncBytes, 's');
}

}  // namespace tollkeeper::backends::iceberg::avro
