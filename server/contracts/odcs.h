// The parts of the Open Data Contract Standard reader.
#pragma once

#include <string>
#include <vector>

#include "server/contracts/field.h"
#include "server/contracts/rules.h"

namespace tollkeeper::contracts::odcs {

// A column, or a field of a nested one.
struct Property {
  Field field;
  // By its physical name.
  ColumnName column;
  // How references spell it, after its object: `address.street` and `properties/a/properties/s`.
  std::string by_name;
  std::string by_id;
  // For a nested field, the condition that what holds it is not NULL.
  std::string where;
};

// An entry of `schema`: one table.
struct Object {
  // The property that has this logical name, physical name or path of ids, or null.
  const Property* Find(std::string_view reference) const;

  Field field;
  std::string name;
  std::string id;
  // A nested field follows what holds it.
  std::vector<Property> properties;
  v1::Contract* contract = nullptr;
};

// Imports every `logicalType` as one schema check.
void ImportTypes(const Object& object);

// Imports a property's `logicalTypeOptions` and `enum`.
void ImportOptions(const Property& property, v1::Contract& contract);

// Imports the `quality` of a property, or with null that of the object itself.
void ImportQuality(const Object& object, const Property* property);

// `value` as a constant of the property's type, which YAML's own guess may not be.
v1::Value TypedValue(const Property& property, const Field& value);

}  // namespace tollkeeper::contracts::odcs
