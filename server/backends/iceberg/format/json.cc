#include "server/backends/iceberg/format/json.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

// Bounds the recursion of everything that walks a document.
constexpr int kMaxDepth = 128;

bool IsShallow(const nlohmann::json& value, int depth) {
  if (!value.is_structured()) return true;
  if (depth == kMaxDepth) return false;
  for (const nlohmann::json& part : value) {
    if (!IsShallow(part, depth + 1)) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<Json> Json::Parse(std::string_view text, std::string_view what) {
  auto value = std::make_shared<const nlohmann::json>(
      nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false));
  if (value->is_discarded()) return Error(v1::INVALID_DATA, absl::StrCat(what, " is not JSON"));
  if (!IsShallow(*value, 0)) {
    return Error(v1::INVALID_DATA, absl::StrCat(what, " is nested too deeply"));
  }
  return Json(std::move(value));
}

Json Json::operator[](std::string_view key) const {
  if (!value_) return {};
  const auto found = value_->find(key);
  return found == value_->end() ? Json() : Part(*found);
}

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  if (!is_array()) return items;
  for (const nlohmann::json& item : *value_) items.push_back(Part(item));
  return items;
}

std::vector<std::pair<std::string, Json>> Json::Members() const {
  std::vector<std::pair<std::string, Json>> members;
  if (!value_ || !value_->is_object()) return members;
  for (const auto& member : value_->items()) {
    members.emplace_back(member.key(), Part(member.value()));
  }
  return members;
}

bool Json::is_null() const { return !value_ || value_->is_null(); }

bool Json::is_array() const { return value_ && value_->is_array(); }

std::string Json::String() const {
  return value_ && value_->is_string() ? value_->get<std::string>() : "";
}

std::optional<int64_t> Json::Integer() const {
  if (!value_ || !value_->is_number_integer()) return std::nullopt;
  if (value_->is_number_unsigned() &&
      value_->get<uint64_t>() > std::numeric_limits<int64_t>::max()) {
    return std::nullopt;
  }
  return value_->get<int64_t>();
}

std::string Json::Text() const {
  if (!value_) return "null";
  return value_->is_string() ? String() : value_->dump();
}

}  // namespace tollkeeper::backends::iceberg
