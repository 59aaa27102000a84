#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace tollkeeper::backends::iceberg {

// A part of a JSON document, which it keeps alive. Nothing throws: what is missing, or of another
// type, reads as null or as empty.
class Json {
 public:
  Json() = default;

  // INVALID_DATA, with `what` as the subject of its sentence.
  static absl::StatusOr<Json> Parse(std::string_view text, std::string_view what);

  Json operator[](std::string_view key) const;
  std::vector<Json> Items() const;
  std::vector<std::pair<std::string, Json>> Members() const;

  bool is_null() const;
  bool is_array() const;
  std::string String() const;
  std::optional<int64_t> Integer() const;

  // A string's content, or anything else as JSON.
  std::string Text() const;

  // Not for a missing value.
  const nlohmann::json& value() const { return *value_; }

 private:
  explicit Json(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}
  Json Part(const nlohmann::json& part) const { return Json({value_, &part}); }

  std::shared_ptr<const nlohmann::json> value_;
};

}  // namespace tollkeeper::backends::iceberg
