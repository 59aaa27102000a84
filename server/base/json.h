#pragma once

#include <string>

#include "google/protobuf/json/json.h"
#include "google/protobuf/message.h"

namespace tollkeeper {

// With the proto's own field names, and defaults included.
inline std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::json::PrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = true;
  std::string json;
  const absl::Status status = google::protobuf::json::MessageToJsonString(message, &json, options);
  return status.ok() ? json : "null";
}

}  // namespace tollkeeper
