#include "client/cli/json.h"

#include <nlohmann/json.hpp>

#include "absl/log/check.h"
#include "google/protobuf/json/json.h"

namespace tollkeeper::cli {

std::string ToJson(const google::protobuf::Message& message, JsonStyle style) {
  google::protobuf::json::PrintOptions options;
  options.add_whitespace = style.indent;
  options.always_print_fields_with_no_presence = style.defaults;
  options.preserve_proto_field_names = true;
  std::string json;
  CHECK_OK(google::protobuf::json::MessageToJsonString(message, &json, options));
  return json;
}

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string JsonObject(const std::map<std::string, std::string>& fields) {
  nlohmann::json object = nlohmann::json::object();
  for (const auto& [name, value] : fields) object[name] = nlohmann::json::parse(value);
  return object.dump(1);
}

std::string CanonicalJson(std::string_view json) { return nlohmann::json::parse(json).dump(2); }

}  // namespace tollkeeper::cli
