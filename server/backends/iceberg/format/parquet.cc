#include "server/backends/iceberg/format/parquet.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <span>

#include "absl/strings/str_cat.h"
#include "server/backends/iceberg/format/bytes.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg::parquet {
namespace {

constexpr int kMaxDepth = 64;
// The schema and the row count come first, and the far longer row groups are not needed.
constexpr uint32_t kMaxBytesRead = 4 << 20;

// Thrift's compact protocol.
enum Wire {
  kTrue = 1,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct
};

// Calls `read(id, wire)`, which consumes the field and returns whether to go on.
void ForEachField(ByteReader& in, auto read) {
  int16_t id = 0;
  while (const uint8_t header = in.Byte()) {
    id = static_cast<int16_t>(header >> 4 == 0 ? in.ZigZag() : id + (header >> 4));
    if (!read(id, header & 0xF)) return;
  }
}

void ForEachItem(ByteReader& in, auto read) {
  const uint8_t header = in.Byte();
  uint64_t count = header >> 4 == 0xF ? in.Varint() : header >> 4;
  for (; count > 0 && in.ok(); --count) read(header & 0xF);
}

void Skip(ByteReader& in, int wire, int depth = 0) {
  if (depth > kMaxDepth) return in.Fail();
  switch (wire) {
    case kTrue:
    case kFalse:
      return;
    case kByte:
    case kDouble:
      in.Take(wire == kByte ? 1 : 8);
      return;
    case kI16:
    case kI32:
    case kI64:
      in.Varint();
      return;
    case kBinary:
      in.Take(in.Varint());
      return;
    case kList:
    case kSet:
      // Outside a field's header, a boolean takes a byte.
      return ForEachItem(in, [&](int item) { Skip(in, item <= kFalse ? kByte : item, depth + 1); });
    case kStruct:
      return ForEachField(in, [&](int /*id*/, int field) {
        Skip(in, field, depth + 1);
        return true;
      });
    default:
      return in.Fail();
  }
}

// A SchemaElement. The numbers here and below are parquet.thrift's.
struct Element {
  int64_t physical = -1;
  bool repeated = false;
  std::string_view name;
  int64_t children = 0;
  int64_t converted = -1;
  int64_t scale = 0;
  std::optional<int64_t> field_id;
  int logical = -1;
};

Element ReadElement(ByteReader& in) {
  Element element;
  ForEachField(in, [&](int id, int wire) {
    if (wire == kI32) {
      const int64_t value = in.ZigZag();
      if (id == 1) element.physical = value;
      if (id == 3) element.repeated = value == 2;
      if (id == 5) element.children = value;
      if (id == 6) element.converted = value;
      if (id == 7) element.scale = value;
      if (id == 9) element.field_id = value;
    } else if (id == 4 && wire == kBinary) {
      element.name = in.Take(in.Varint());
    } else if (id == 10 && wire == kStruct) {
      ForEachField(in, [&](int member, int member_wire) {
        element.logical = member;
        Skip(in, member_wire);
        return true;
      });
    } else {
      Skip(in, wire);
    }
    return true;
  });
  return element;
}

std::string_view TypeOf(const Element& element) {
  static constexpr std::string_view kLogical[] = {
      "other",     "string", "map", "list", "string", "decimal", "date", "time",
      "timestamp", "other",  "",    "null", "string", "binary",  "uuid"};
  static constexpr std::string_view kConverted[] = {
      "string", "map",  "map",       "list",      "string", "decimal", "date",
      "time",   "time", "timestamp", "timestamp", "",       "",        "",
      "",       "",     "",          "",          "",       "string",  "binary"};
  static constexpr std::string_view kPhysical[] = {"boolean", "int",    "long",   "timestamp",
                                                   "float",   "double", "binary", "binary"};
  const auto look_up = [](std::span<const std::string_view> names, int64_t index) {
    if (index < 0) return std::string_view();
    return index < std::ssize(names) ? names[index] : "other";
  };
  for (const std::string_view type :
       {look_up(kLogical, element.logical), look_up(kConverted, element.converted),
        look_up(kPhysical, element.physical)}) {
    if (!type.empty()) return type;
  }
  return "struct";
}

// Takes a column and its descendants off the front of `rest`. `is_entry` says that it is the
// repeated group in the middle of a list's or a map's three levels.
std::optional<Column> TakeColumn(std::span<const Element>& rest, int depth, bool is_entry) {
  if (rest.empty() || depth > kMaxDepth) return std::nullopt;
  const Element& element = rest.front();
  rest = rest.subspan(1);
  Column column{std::string(element.name), element.field_id,
                is_entry && element.physical < 0 ? "struct" : TypeOf(element), element.scale};
  const bool is_collection = column.type == "list" || column.type == "map";
  for (int64_t i = 0; i < element.children; ++i) {
    std::optional<Column> child = TakeColumn(rest, depth + 1, is_collection);
    if (!child) return std::nullopt;
    column.children.push_back(*std::move(child));
  }

  // Readers disagree on the older layouts of two levels, so those are "other".
  if (element.repeated != is_entry) column.type = "other";
  if (is_collection) {
    Column entry = column.children.size() == 1 ? std::move(column.children.front()) : Column();
    if (entry.type != "struct" || entry.children.size() != (column.type == "map" ? 2 : 1) ||
        entry.name == "array" || entry.name.ends_with("_tuple")) {
      column.type = "other";
    }
    column.children = std::move(entry.children);
  }
  return column;
}

}  // namespace

absl::StatusOr<Footer> ParseFooter(std::string_view bytes) {
  ByteReader in(bytes);
  std::vector<Element> elements;
  Footer footer{.rows = -1};
  ForEachField(in, [&](int id, int wire) {
    if (id == 2 && wire == kList) {
      const std::string_view start = in.rest();
      ForEachItem(in, [&](int /*wire*/) { elements.push_back(ReadElement(in)); });
      footer.schema_bytes = start.substr(0, start.size() - in.rest().size());
    } else if (id == 3 && wire == kI64) {
      footer.rows = in.ZigZag();
    } else {
      Skip(in, wire);
    }
    return elements.empty() || footer.rows < 0;
  });
  std::span<const Element> rest = elements;
  std::optional<Column> root = TakeColumn(rest, 0, false);
  if (!in.ok() || !root || !rest.empty() || footer.rows < 0) {
    return Error(v1::INVALID_DATA, "its Parquet footer is damaged");
  }
  footer.columns = std::move(root->children);
  return footer;
}

absl::StatusOr<Footer> ReadFooter(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) return ErrnoError(errno, absl::StrCat("cannot read ", Quoted(file.string())));
  struct {
    uint32_t length;
    char magic[4];
  } tail{};
  constexpr std::streamoff kTailBytes = sizeof tail;
  in.seekg(-kTailBytes, std::ios::end).read(reinterpret_cast<char*>(&tail), kTailBytes);
  const std::string_view magic(tail.magic, sizeof tail.magic);
  if (magic == "PARE") return Error(v1::UNSUPPORTED, "it is encrypted");
  if (magic != "PAR1") return Error(v1::INVALID_DATA, "it is not a Parquet file");

  std::string bytes(std::min(tail.length, kMaxBytesRead), '\0');
  in.seekg(-kTailBytes - tail.length, std::ios::end).read(bytes.data(), std::ssize(bytes));
  return ParseFooter(in ? bytes : "");
}

}  // namespace tollkeeper::backends::iceberg::parquet
