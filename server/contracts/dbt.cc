// A dbt properties file: its models, seeds, snapshots and sources, and the rules that stand on
// them.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "server/contracts/dbt_tests.h"
#include "server/contracts/field.h"
#include "server/contracts/readers.h"
#include "server/contracts/rules.h"
#include "server/core/time.h"

namespace tollkeeper::contracts {
namespace dbt {
namespace {

std::string RefuseJinja(const Field& field, const std::string& text) {
  // Braces around a lone ref() or source() add nothing to it.
  static const LazyRE2 kCall = {R"(\s*\{\{\s*((?:ref|source)\([^(){}]*\))\s*\}\}\s*)"};
  if (std::string call; field.key() == "to" && RE2::FullMatch(text, *kCall, &call)) return call;
  if (text.contains("{{") || text.contains("{%") || text.contains("{#")) {
    field.Fail("uses Jinja, which only dbt can render");
  }
  return text;
}

// A setting that newer versions of dbt keep under `config`. A null there still counts as set.
std::optional<Field> Setting(const Field& owner, std::string_view key) {
  for (const Field& place : {owner["config"], owner}) {
    if (const Field value = place[key]; value.written()) return value;
  }
  return std::nullopt;
}

void ImportTests(const Field& owner, const std::optional<Field>& column, v1::Contract& contract) {
  for (const std::string_view key : {"data_tests", "tests"}) {
    for (const Field& test : owner[key].Items()) ImportTest(test, column, contract);
  }
}

void ReadConstraint(const Field& constraint, const std::vector<ColumnName>& columns,
                    const v1::Contract& contract, v1::Check& check) {
  enum Type { kNotNull, kUnique, kPrimaryKey, kForeignKey, kCheck };
  const size_t type =
      constraint["type"].Choice({"not_null", "unique", "primary_key", "foreign_key", "check"});
  if (type == kCheck) {
    check.mutable_condition()->set_sql(constraint["expression"].Required().Text());
    check.mutable_condition()->set_ignore_nulls(true);
  } else if (type == kForeignKey) {
    const std::string table = TableOf(constraint["to"]);
    std::vector<ColumnName> to;
    for (const Field& name : constraint["to_columns"].Required().Items()) {
      to.push_back(PlainColumnOf(name));
    }
    if (to.size() != columns.size()) constraint["to_columns"].Fail("has the wrong length");
    SetReference(contract, columns, table, to, check);
  } else if (columns.empty()) {
    constraint["columns"].Fail("is missing");
  } else if (type == kPrimaryKey) {
    for (const ColumnName& column : columns) check.mutable_primary_key()->add_columns(column.name);
  } else if (type == kUnique) {
    for (const ColumnName& column : columns) check.mutable_unique()->add_columns(column.name);
    check.mutable_unique()->set_ignore_nulls(true);
  } else if (columns.size() == 1) {
    check.mutable_not_null()->set_column(columns[0].name);
  } else {
    constraint["columns"].Fail("must be one column");
  }
}

void ImportConstraints(const Field& owner, bool on_column, v1::Contract& contract) {
  for (const Field& constraint : owner["constraints"].Items()) {
    Import(constraint, "constraint", contract, [&](v1::Check& check) {
      std::vector<ColumnName> columns;
      std::vector<std::string> names;
      for (const Field& name :
           on_column ? std::vector{owner["name"]} : constraint["columns"].Items()) {
        columns.push_back(PlainColumnOf(name, on_column && owner["quote"].Flag()));
        names.push_back(name.Text());
      }
      check.set_name(constraint["name"] ? constraint["name"].Name()
                                        : RuleName(constraint["type"].Name() + " constraint",
                                                   absl::StrJoin(names, ", ")));
      ReadConstraint(constraint, columns, contract, check);
    });
  }
}

v1::ColumnType TypeOf(const Field& data_type) {
  static const LazyRE2 kText = {R"((?i)(n?(var)?char|character|string|text)\b[^\[]*)"};
  static const LazyRE2 kInteger = {R"((?i)u?(tiny|small|big|huge)?int(eger|\d+)?)"};
  static const LazyRE2 kNumber = {
      R"((?i)((big)?numeric|decimal|number|float\d*|double|real)\b[^\[]*)"};
  static const LazyRE2 kBoolean = {"(?i)bool(ean)?"};
  static const LazyRE2 kDate = {"(?i)date"};
  static const LazyRE2 kTimestamp = {R"((?i)(timestamp|datetime)[^\[]*)"};
  const std::string text = data_type.Text();
  if (RE2::FullMatch(text, *kText)) return v1::COLUMN_TYPE_TEXT;
  if (RE2::FullMatch(text, *kInteger)) return v1::COLUMN_TYPE_INTEGER;
  if (RE2::FullMatch(text, *kNumber)) return v1::COLUMN_TYPE_NUMBER;
  if (RE2::FullMatch(text, *kBoolean)) return v1::COLUMN_TYPE_BOOLEAN;
  if (RE2::FullMatch(text, *kDate)) return v1::COLUMN_TYPE_DATE;
  if (RE2::FullMatch(text, *kTimestamp)) return v1::COLUMN_TYPE_TIMESTAMP;
  return v1::COLUMN_TYPE_UNSPECIFIED;
}

// An enforced model contract fixes the columns and their types.
void ImportModelContract(const Field& model, v1::Contract& contract) {
  const std::optional<Field> setting = Setting(model, "contract");
  if (!setting) return;
  Import(*setting, "contract", contract, [&](v1::Check& check) {
    if (!(*setting)["enforced"].Flag()) return;
    check.mutable_schema()->set_no_extra_columns(true);
    for (const Field& entry : model["columns"].Required().Items()) {
      v1::Column& column = *check.mutable_schema()->add_columns();
      column.set_name(PlainColumnOf(entry["name"], entry["quote"].Flag()).name);
      column.set_type(TypeOf(entry["data_type"]));
      if (entry["data_type"] && column.type() == v1::COLUMN_TYPE_UNSPECIFIED) {
        AddUnsupported(entry, RuleName("data_type", column.name()),
                       "only the presence of a column of this type can be checked", contract);
      }
    }
  });
}

void ImportFreshness(const Field& source, const Field& table, v1::Contract& contract) {
  const Field nothing = table.Nothing();
  const std::optional<Field> own = Setting(table, "freshness");
  if (own && !*own) return;  // `freshness: null` turns off the source's.
  const auto inherited = [&](std::string_view key) {
    const Field value = own.value_or(nothing)[key];
    return value.written() ? value : Setting(source, "freshness").value_or(nothing)[key];
  };
  for (const std::string_view key : {"error_after", "warn_after"}) {
    const Field after = inherited(key);
    if (!after || !after["count"]) continue;
    Import(after, RuleName("freshness", key), contract, [&](v1::Check& check) {
      const Field column = Setting(table, "loaded_at_field")
                               .value_or(Setting(source, "loaded_at_field").value_or(nothing));
      if (!column) return after.Complain("it has no loaded_at_field, so it needs the warehouse");
      constexpr int kMinutes[] = {1, 60, 24 * 60};
      const int minutes = kMinutes[after["period"].Choice({"minute", "hour", "day"})];
      check.mutable_freshness()->set_column(PlainColumnOf(column).name);
      *check.mutable_freshness()->mutable_max_age() =
          ToProto(absl::Minutes(minutes) * after["count"].Integer(1, INT32_MAX));
      check.set_where(inherited("filter").Text());
      if (key == "warn_after") check.set_severity(v1::Check::SEVERITY_WARN);
    });
  }
  own.value_or(nothing).RefuseMisspelt();
}

void ImportTable(const Field& table, v1::Contract& contract) {
  ImportModelContract(table, contract);
  for (const Field& column : table["columns"].Items()) {
    column["name"].Required();
    ImportConstraints(column, /*on_column=*/true, contract);
    ImportTests(column, column, contract);
    column.RefuseMisspelt();
  }
  ImportConstraints(table, /*on_column=*/false, contract);
  ImportTests(table, std::nullopt, contract);
  for (const Field& version : table["versions"].Items()) {
    if (version["columns"] || version["data_tests"] || version["tests"] || version["constraints"]) {
      AddUnsupported(version, RuleName("version", version["v"].Text()),
                     "the columns and tests of one version of a model are not read", contract);
    }
  }
  table.RefuseMisspelt();
}

// dbt runs no test of what is disabled. Jinja that decides it is taken to say yes.
bool Enabled(const Field& owner) {
  bool enabled = true;
  owner.reading().Attempt([&] { enabled = owner["config"]["enabled"].Flag(true); });
  return enabled;
}

}  // namespace
}  // namespace dbt

absl::StatusOr<std::vector<v1::Contract>> ReadDbt(const Node& document, std::string_view file) {
  Reading reading(file, dbt::RefuseJinja);
  const Field root = reading.Root(document);
  Tables tables;
  for (const Field& section : root.Entries()) {
    const std::string_view key = section.key();
    if (key == "models" || key == "seeds" || key == "snapshots") {
      for (const Field& model : section.Items()) {
        if (dbt::Enabled(model)) dbt::ImportTable(model, tables.Add(model, model["name"].Name()));
      }
    } else if (key == "sources") {
      for (const Field& source : section.Items()) {
        for (const Field& table : source["tables"].Items()) {
          if (!dbt::Enabled(source) || !dbt::Enabled(table)) continue;
          v1::Contract& contract =
              tables.Add(table, absl::StrCat(source["name"].Name(), ".", table["name"].Name()));
          dbt::ImportFreshness(source, table, contract);
          dbt::ImportTable(table, contract);
        }
        source.RefuseMisspelt();
      }
    }
  }
  // Nothing here says which table a singular test reads, so every table lists it.
  for (const Field& test : root["data_tests"].Or(root["tests"]).Items()) {
    const std::string name = test["name"].Name();
    for (v1::Contract& contract : tables.all()) {
      if (!test.Produce(0)) break;
      AddUnsupported(test, name, "it is a singular test, whose SQL is in another file", contract);
    }
  }
  root.Ignore({"models", "seeds", "snapshots", "sources"});
  root.RefuseMisspelt();
  return tables.Finish(root);
}

}  // namespace tollkeeper::contracts
