// An Open Data Contract Standard 3.x file: its objects, keys, relationships and latencies.
#include "server/contracts/odcs.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "re2/re2.h"
#include "server/contracts/readers.h"
#include "server/core/error.h"
#include "server/core/names.h"
#include "server/core/text.h"
#include "server/core/time.h"

namespace tollkeeper::contracts {
namespace odcs {
namespace {

// References are resolved by search, so these bound the time that a file can take.
constexpr size_t kMaxObjects = 1000;
constexpr size_t kMaxProperties = 5000;

// Resolves `${NAME}` and `${NAME:-default}`. Only strings that become rules are read, so the
// variables of `servers` are never needed.
std::string Expand(const std::map<std::string, std::string>& variables, const Field& field,
                   const std::string& text) {
  static const LazyRE2 kVariable = {R"((\$\{([A-Za-z_]\w*)(:-[^}]*)?\}))"};
  static const LazyRE2 kPlaceholder = {"object|property|table|column|model|field"};
  std::string out;
  std::string_view rest = text;
  std::string_view whole;
  std::string name;
  std::string_view fallback;
  const char* copied = text.data();
  while (RE2::FindAndConsume(&rest, *kVariable, &whole, &name, &fallback)) {
    if (field.key() == "query" && RE2::FullMatch(name, *kPlaceholder)) continue;
    const auto found = variables.find(name);
    const bool set = found != variables.end() && !found->second.empty();
    if (!set && fallback.empty()) {
      field.Abort(v1::INVALID_CONTRACT, absl::StrCat("the variable ", Quoted(name), " is not set"),
                  "set it where the client runs, or give a default: ${NAME:-value}");
    }
    const std::string_view value = set ? found->second : absl::StripPrefix(fallback, ":-");
    if (!field.Produce(value.size())) return text;
    out.append(copied, whole.data() - copied).append(AsUtf8(value));
    copied = rest.data();
  }
  return out.append(copied, text.data() + text.size());
}

void CollectProperties(const Field& owner, const Property* parent, Object& object) {
  for (const Field& field : owner["properties"].Items()) {
    const std::string name = field["name"].Name();
    const std::string physical = field["physicalName"].Or(field["name"]).Name();
    Property property{field, ColumnName::Of(physical), name,
                      "properties/" + field["id"].Or(field["name"]).Name()};
    if (parent != nullptr) {
      property = {field, parent->column.Child(physical), parent->by_name + "." + name,
                  parent->by_id + "/" + property.by_id, parent->column.sql + " IS NOT NULL"};
    }
    if (object.properties.size() == kMaxProperties) {
      field.Abort(v1::LIMIT_EXCEEDED, absl::StrCat(Quoted(object.name), " has more than ",
                                                   kMaxProperties, " properties"));
    }
    if (!field.Produce(property.by_id.size() + property.by_name.size() + property.where.size())) {
      return;
    }
    object.properties.push_back(property);
    CollectProperties(field, &property, object);
  }
}

Object ReadObject(const Field& field, Tables& tables) {
  Object object{field, field["name"].Name(), field["id"].Or(field["name"]).Name()};
  // A physical name may be a path or a URL, and a contract holds no location.
  const std::string physical = field["physicalName"].Text();
  object.contract = &tables.Add(field, ValidateTable(physical).ok() ? physical : object.name);
  CollectProperties(field, nullptr, object);
  return object;
}

void ImportPrimaryKey(const Object& object) {
  std::multimap<int64_t, std::string> key;
  for (const Property& property : object.properties) {
    const Field position = property.field["primaryKeyPosition"];
    if (property.field["primaryKey"].Flag()) {
      const int64_t number = position.Integer(-1);
      key.emplace(number > 0 ? number : INT64_MAX, property.column.name);
    }
  }
  if (key.empty()) return;
  Import(object.field, "", *object.contract, [&](v1::Check& check) {
    for (const auto& [position, column] : key) check.mutable_primary_key()->add_columns(column);
    check.set_name(RuleName("primaryKey", absl::StrJoin(check.primary_key().columns(), ", ")));
  });
}

// What a reference points to. `object` is null for a table that the file does not describe.
struct Target {
  std::string table;
  ColumnName column;
  const Object* object = nullptr;
};

Target Resolve(const std::vector<Object>& objects, const Field& where, std::string_view reference) {
  if (reference.contains('#')) {
    where.Fail("points into another contract file");
    return {};
  }
  std::string_view path = absl::StripPrefix(reference, "/");
  const bool by_id = absl::ConsumePrefix(&path, "schema/");
  for (const Object& object : objects) {
    std::string_view rest = path;
    if (by_id ? absl::ConsumePrefix(&rest, object.id + "/")
              : absl::ConsumePrefix(&rest, object.name + ".") ||
                    absl::ConsumePrefix(&rest, absl::StrCat(object.contract->table(), "."))) {
      const Property* property = object.Find(rest);
      if (property == nullptr && by_id) break;
      return {std::string(object.contract->table()),
              property != nullptr ? property->column : ColumnName::Of(rest), &object};
    }
  }
  const size_t dot = path.rfind('.');
  if (by_id || dot == std::string_view::npos || !ValidateTable(path).ok()) {
    where.Fail(absl::StrCat("is ", Quoted(reference), ", which names no property"));
    return {};
  }
  return {std::string(path.substr(0, dot)), ColumnName::Of(path.substr(dot + 1))};
}

void ImportRelationships(const std::vector<Object>& objects, const Object& object,
                         const Property* property) {
  for (const Field& link : (property ? property->field : object.field)["relationships"].Items()) {
    Import(link, "relationship", *object.contract, [&](v1::Check& check) {
      check.set_name(RuleName("relationship", absl::StrJoin(link["to"].Names(), ", ")));
      if (link["type"]) link["type"].Choice({"foreignKey"});
      std::vector<ColumnName> from;
      if (property != nullptr) {
        from.push_back(property->column);
      } else {
        for (const std::string& reference : link["from"].Names()) {
          const Property* own = object.Find(reference);
          const Target source =
              own ? Target{"", own->column, &object} : Resolve(objects, link["from"], reference);
          if (source.object != &object) link["from"].Fail("names a property of another table");
          from.push_back(source.column);
        }
      }
      std::string table;
      std::vector<ColumnName> to;
      for (const std::string& reference : link["to"].Names()) {
        const Target target = Resolve(objects, link["to"], reference);
        if (!to.empty() && target.table != table) link["to"].Fail("names more than one table");
        table = target.table;
        to.push_back(target.column);
      }
      if (from.size() != to.size()) link["to"].Fail(R"(is not as long as "from")");
      SetReference(*object.contract, from, table, to, check);
    });
  }
}

void ImportObject(const std::vector<Object>& objects, const Object& object) {
  v1::Contract& contract = *object.contract;
  ImportTypes(object);
  ImportPrimaryKey(object);
  for (const Property& property : object.properties) {
    const Field& field = property.field;
    const std::string& column = property.column.name;
    Import(field, RuleName("required", column), contract, [&](v1::Check& check) {
      if (field["required"].Flag()) check.mutable_not_null()->set_column(column);
      check.set_where(property.where);
    });
    Import(field, RuleName("unique", column), contract, [&](v1::Check& check) {
      if (!field["unique"].Flag()) return;
      check.mutable_unique()->add_columns(column);
      check.mutable_unique()->set_ignore_nulls(true);
    });
    ImportOptions(property, contract);
    ImportRelationships(objects, object, &property);
    ImportQuality(object, &property);
    field.RefuseMisspelt();
  }
  ImportRelationships(objects, object, nullptr);
  ImportQuality(object, nullptr);
  object.field.RefuseMisspelt();
}

absl::Duration LatencyOf(const Field& agreement) {
  static const LazyRE2 kUnit = {
      "(?i)(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week|y|yr|year)s?"};
  static const std::map<char, double> kSeconds = {{'s', 1},     {'m', 60},     {'h', 3600},
                                                  {'d', 86400}, {'w', 604800}, {'y', 365 * 86400}};
  const std::string unit = agreement["unit"].Name();
  if (unit == "ms" || unit == "M" || !RE2::FullMatch(unit, *kUnit) ||
      !absl::ascii_isalpha(unit[0])) {
    agreement["unit"].Fail(
        absl::StrCat("is ", Quoted(unit), ", which is not a known unit of time"));
    return {};
  }
  const double seconds =
      agreement["value"].Required().Number() * kSeconds.at(absl::ascii_tolower(unit[0]));
  if (seconds <= 0 || seconds > 1e11) agreement["value"].Fail("is out of range");
  return absl::Seconds(seconds);
}

// Of the service levels, only latency is a statement about the rows.
void ImportLatency(const std::vector<Object>& objects, const Field& agreement,
                   const Field& default_element) {
  const std::string kind = absl::AsciiStrToLower(agreement["property"].Text());
  if (kind != "latency" && kind != "ly" && kind != "freshness") return;
  const Field elements = agreement["element"].Or(default_element);
  const std::string list = elements.Text();
  for (std::string_view element : absl::StrSplit(list, ',')) {
    element = absl::StripAsciiWhitespace(element);
    const std::string name = RuleName("latency", element);
    Target target;
    if (const Property* only = objects.size() == 1 ? objects[0].Find(element) : nullptr) {
      target = {"", only->column, objects.data()};
    } else {
      agreement.reading().Attempt([&] { target = Resolve(objects, elements, element); });
    }
    if (target.object != nullptr) {
      Import(agreement, name, *target.object->contract, [&](v1::Check& check) {
        check.mutable_freshness()->set_column(target.column.name);
        *check.mutable_freshness()->mutable_max_age() = ToProto(LatencyOf(agreement));
      });
    } else {
      for (const Object& object : objects) {
        AddUnsupported(agreement, name, "its element is no property in this file",
                       *object.contract);
      }
    }
    if (!agreement.Produce(0)) return;
  }
}

}  // namespace

const Property* Object::Find(std::string_view reference) const {
  auto found = std::ranges::find_if(properties, [&](const Property& property) {
    return property.by_name == reference || property.by_id == reference;
  });
  if (found == properties.end()) {
    found = std::ranges::find_if(
        properties, [&](const Property& property) { return property.column.name == reference; });
  }
  return found == properties.end() ? nullptr : &*found;
}

}  // namespace odcs

absl::StatusOr<std::vector<v1::Contract>> ReadOdcs(
    const Node& document, std::string_view file,
    const std::map<std::string, std::string>& variables) {
  Reading reading(file, [&](const Field& field, const std::string& text) {
    return odcs::Expand(variables, field, text);
  });
  const Field root = reading.Root(document);
  if (root["kind"]) root["kind"].Choice({"DataContract"});
  const std::string version = root["apiVersion"].Name();
  if (!absl::StripPrefix(version, "v").starts_with("3.")) {
    root["apiVersion"].Fail(absl::StrCat("is ", Quoted(version), ", and only ODCS 3.x is read"));
  }
  Tables tables;
  std::vector<odcs::Object> objects;
  for (const Field& field : root["schema"].Items()) {
    if (objects.size() == odcs::kMaxObjects) {
      field.Abort(v1::LIMIT_EXCEEDED,
                  absl::StrCat("the file has more than ", odcs::kMaxObjects, " tables"));
      break;
    }
    objects.push_back(odcs::ReadObject(field, tables));
  }
  for (const odcs::Object& object : objects) odcs::ImportObject(objects, object);
  for (const Field& agreement : root["slaProperties"].Items()) {
    odcs::ImportLatency(objects, agreement, root["slaDefaultElement"]);
  }
  if (root["quality"]) root["quality"].Fail("must stand on a table or a property, under schema");
  root.RefuseMisspelt();
  return tables.Finish(root);
}

}  // namespace tollkeeper::contracts
