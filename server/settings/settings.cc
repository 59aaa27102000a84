#include "server/settings/settings.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cmake/safe_toml.h"
#include "server/core/error.h"

namespace tollkeeper::settings {
namespace {

std::string Dotted(const std::vector<std::string>& path) { return absl::StrJoin(path, "."); }

std::string ScalarText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  std::ostringstream out;
  node.visit([&](const auto& value) { out << value; });
  return out.str();
}

std::string Shown(const std::vector<std::string>& path, std::string_view value) {
  static const re2::RE2 secret_key("(?i)(?:.*_)?(?:password|pwd|secret|token|key|credentials?)");
  if (re2::RE2::FullMatch(path.back(), secret_key)) return "***";
  std::string shown = Redacted(value);
  // The path of a webhook's URL is often its credential.
  static const re2::RE2 url_path("(://[^/?]*)[/?].+");
  if (path.front() == "webhooks") re2::RE2::Replace(&shown, url_path, "\\1/***");
  return shown;
}

}  // namespace

absl::Status Settings::AddToml(std::string_view text, const std::filesystem::path& file) {
  toml::table document;
  try {
    document = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return Error(v1::INVALID_ARGUMENT, absl::StrCat(file.string(), ":", error.source().begin.line,
                                                    ": ", error.description()));
  }
  std::vector<std::pair<const toml::table*, Path>> todo = {{&document, {}}};
  while (!todo.empty()) {
    const auto [table, path] = todo.back();
    todo.pop_back();
    for (const auto& [key, node] : *table) {
      Path child = path;
      child.emplace_back(key.str());
      if (const toml::table* nested = node.as_table()) {
        tables_.insert(child);
        todo.emplace_back(nested, child);
        continue;
      }
      Value value{.is_array = node.is_array(),
                  .origin = absl::StrCat(file.string(), ":", node.source().begin.line),
                  .folder = std::filesystem::absolute(file).parent_path()};
      if (value.is_array) {
        for (const toml::node& item : *node.as_array()) value.items.push_back(ScalarText(item));
      } else {
        value.items.push_back(ScalarText(node));
      }
      files_[child] = std::move(value);
    }
  }
  return absl::OkStatus();
}

absl::Status Settings::AddFile(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::error_code error;
  if (!in || std::filesystem::is_directory(file, error)) {
    return Error(v1::INVALID_ARGUMENT, absl::StrCat("cannot read the settings in ", file.string()));
  }
  std::ostringstream text;
  text << in.rdbuf();
  return AddToml(text.str(), file);
}

void Settings::AddFlag(std::string_view flag, std::string_view key, std::string_view value) {
  flags_[absl::StrSplit(key, '.')] = {.items = {std::string(value)},
                                      .origin = std::string(flag),
                                      .folder = std::filesystem::current_path()};
}

absl::Status Settings::CheckAllRead() const {
  for (const auto& [path, value] : files_) {
    if (path.front() == "client" || effective_.contains(Dotted(path))) continue;
    return Error(v1::INVALID_ARGUMENT,
                 absl::StrCat(value.origin, ": ", Dotted(path), " is not a known setting"));
  }
  return absl::OkStatus();
}

std::optional<Settings::Value> Settings::Find(const Path& path) const {
  if (const auto flag = flags_.find(path); flag != flags_.end()) return flag->second;
  if (use_environment_) {
    const std::string name = absl::StrReplaceAll(
        absl::AsciiStrToUpper("TOLLKEEPER_" + absl::StrJoin(path, "_")), {{"-", "_"}});
    if (const char* text = std::getenv(name.c_str()); text != nullptr && *text != '\0') {
      return Value{.items = {text}, .origin = name, .folder = std::filesystem::current_path()};
    }
  }
  if (const auto file = files_.find(path); file != files_.end()) return file->second;
  return std::nullopt;
}

std::optional<Settings::Value> Settings::Read(const Path& path, std::string_view fallback) {
  std::optional<Value> value = Find(path);
  effective_[Dotted(path)] =
      value ? Effective{Shown(path, absl::StrJoin(value->items, ", ")), value->origin}
            : Effective{std::string(fallback), "default"};
  return value;
}

std::string Redacted(std::string_view url) {
  static const re2::RE2 user_info("(://[^:/@]*):.*@");
  // In these URLs, a user with no password is a token.
  static const re2::RE2 bare_token("(?i)(https?://)[^:/@]+@");
  static const re2::RE2 parameter(
      R"((?i)([a-z_]*(?:password|pwd|secret|token|key|sig|credential)[a-z_]*\s*=\s*)('[^']*'|[^&; ]*))");
  std::string out(url);
  re2::RE2::Replace(&out, user_info, "\\1:***@");
  re2::RE2::Replace(&out, bare_token, "\\1***@");
  re2::RE2::GlobalReplace(&out, parameter, "\\1***");
  return out;
}

}  // namespace tollkeeper::settings
