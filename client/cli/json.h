// Messages as JSON text, with the protos' own field names.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "google/protobuf/message.h"

namespace tollkeeper::cli {

struct JsonStyle {
  bool indent = true;
  // Fields that are at their default are written too.
  bool defaults = true;
};

std::string ToJson(const google::protobuf::Message& message, JsonStyle style = {});

// A string, in quotes. A byte that is not UTF-8 is replaced.
std::string JsonString(std::string_view text);

// For answers that no message describes: an object whose values are given as JSON.
std::string JsonObject(const std::map<std::string, std::string>& fields);

// With sorted keys and an indent of two, so that equal values have equal text.
std::string CanonicalJson(std::string_view json);

}  // namespace tollkeeper::cli
