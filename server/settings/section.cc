#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/core/error.h"
#include "server/settings/settings.h"

namespace tollkeeper::settings {

Section::Path Section::PathOf(std::string_view key) const {
  Path path = path_;
  path.emplace_back(key);
  return path;
}

Section Section::operator[](std::string_view name) const { return {*settings_, PathOf(name)}; }

std::vector<Section> Section::Children() const {
  std::vector<Section> children;
  for (const Path& table : settings_->tables_) {
    if (!table.empty() && table == PathOf(table.back())) children.push_back({*settings_, table});
  }
  return children;
}

bool Section::Has(std::string_view key) const { return settings_->Find(PathOf(key)).has_value(); }

absl::Status Section::Invalid(std::string_view key, std::string_view why) const {
  const auto value = settings_->Find(PathOf(key));
  return Error(v1::INVALID_ARGUMENT, absl::StrCat(value ? value->origin : "settings", ": ",
                                                  absl::StrJoin(PathOf(key), "."), " ", why));
}

absl::StatusOr<std::string> Section::String(std::string_view key,
                                            std::optional<std::string_view> fallback) const {
  const auto value = settings_->Read(PathOf(key), fallback.value_or(""));
  if (!value && !fallback) return Invalid(key, "is required");
  if (!value) return std::string(*fallback);
  if (value->is_array) return Invalid(key, "takes one value, not a list");
  return value->items.front();
}

absl::StatusOr<std::string> Section::Choice(std::string_view key,
                                            const std::vector<std::string>& choices) const {
  ABSL_ASSIGN_OR_RETURN(std::string text, String(key, choices.front()));
  if (std::ranges::contains(choices, text)) return text;
  return Invalid(key,
                 absl::StrCat("is ", Quoted(text), ", not one of: ", absl::StrJoin(choices, ", ")));
}

absl::StatusOr<std::vector<std::string>> Section::Strings(std::string_view key) const {
  const auto value = settings_->Read(PathOf(key), "");
  if (value && value->is_array) return value->items;
  std::vector<std::string> items;
  if (value) items = absl::StrSplit(value->items.front(), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

absl::StatusOr<bool> Section::Bool(std::string_view key, bool fallback) const {
  ABSL_ASSIGN_OR_RETURN(const std::string text, String(key, fallback ? "true" : "false"));
  if (bool value = false; absl::SimpleAtob(text, &value)) return value;
  return Invalid(key, "must be true or false");
}

absl::StatusOr<int64_t> Section::Integer(std::string_view key, int64_t fallback,
                                         int64_t min) const {
  ABSL_ASSIGN_OR_RETURN(const std::string text, String(key, absl::StrCat(fallback)));
  if (int64_t value = 0; absl::SimpleAtoi(text, &value) && value >= min) return value;
  return Invalid(key, absl::StrCat("must be a whole number of at least ", min));
}

absl::StatusOr<absl::Duration> Section::Duration(std::string_view key,
                                                 absl::Duration fallback) const {
  ABSL_ASSIGN_OR_RETURN(std::string text, String(key, absl::FormatDuration(fallback)));
  const bool days = text.ends_with('d');
  if (days) text.back() = 'h';
  absl::Duration value;
  if (!absl::ParseDuration(text, &value) || value < absl::ZeroDuration() ||
      (value == absl::ZeroDuration() && fallback != value) || value == absl::InfiniteDuration()) {
    return Invalid(key, R"(must be a duration such as "30s", "5m", "2h" or "7d")");
  }
  return days ? value * 24 : value;
}

absl::StatusOr<int64_t> Section::Bytes(std::string_view key, int64_t fallback) const {
  static constexpr std::pair<std::string_view, double> kUnits[] = {
      {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"KB", 1e3},
      {"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12},    {"B", 1},        {"", 1}};
  ABSL_ASSIGN_OR_RETURN(const std::string text, String(key, absl::StrCat(fallback)));
  for (const auto& [unit, size] : kUnits) {
    double count = 0;
    if (absl::EndsWithIgnoreCase(text, unit) &&
        absl::SimpleAtod(text.substr(0, text.size() - unit.size()), &count) && count * size >= 1 &&
        count * size < 0x1p62) {
      return static_cast<int64_t>(count * size);
    }
  }
  return Invalid(key, R"(must be a size such as "512MB" or "2GiB")");
}

std::string Section::Locate(std::string_view key, const std::string& text) const {
  const std::string_view path = absl::StripPrefix(text, "file://");
  if (path.empty() || absl::StrContains(path, "://")) return text;
  const auto value = settings_->Find(PathOf(key));
  return ((value ? value->folder : std::filesystem::current_path()) / path).lexically_normal();
}

absl::StatusOr<std::string> Section::Location(std::string_view key,
                                              std::optional<std::string_view> fallback) const {
  ABSL_ASSIGN_OR_RETURN(const std::string text, String(key, fallback));
  if (text.empty() && fallback != "") return Invalid(key, "is empty");
  return Locate(key, text);
}

absl::StatusOr<std::vector<std::string>> Section::Locations(std::string_view key) const {
  ABSL_ASSIGN_OR_RETURN(std::vector<std::string> items, Strings(key));
  for (std::string& item : items) item = Locate(key, item);
  return items;
}

absl::StatusOr<std::string> Section::Secret(std::string_view key) const {
  const std::string env_key = absl::StrCat(key, "_env");
  const std::string file_key = absl::StrCat(key, "_file");
  if (settings_->files_.contains(PathOf(key))) {
    return Invalid(key, absl::StrCat("is a credential; use ", env_key, " or ", file_key));
  }
  ABSL_ASSIGN_OR_RETURN(const std::string variable, String(env_key, ""));
  ABSL_ASSIGN_OR_RETURN(const std::string file, Location(file_key, ""));
  if (!variable.empty()) {
    const char* value = std::getenv(variable.c_str());
    if (value != nullptr && *value != '\0') return value;
    return Invalid(env_key, absl::StrCat("names ", variable, ", which is not set"));
  }
  if (file.empty()) return "";
  std::ostringstream text;
  if (!(text << std::ifstream(file).rdbuf())) {
    return Invalid(file_key, absl::StrCat("names ", file, ", which is empty or cannot be read"));
  }
  return std::string(absl::StripAsciiWhitespace(text.str()));
}

}  // namespace tollkeeper::settings
