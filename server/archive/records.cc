#include "server/archive/records.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/base/crypto.h"

namespace tollkeeper::archive {
namespace {

using Json = nlohmann::json;

constexpr int kFormatVersion = 1;

// The library sorts keys, which makes the text canonical.
std::string TextOf(Json json) {
  json["format_version"] = kFormatVersion;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename Read>
auto Parsed(std::string_view text, Read read) -> decltype(read(Json())) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format_version") != kFormatVersion) return std::nullopt;
    return read(json);
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

// A client makes paths of these.
bool IsFileName(std::string_view name) {
  return name != "." && name != ".." && !name.contains('/') && !name.contains('\0');
}

bool IsSound(const FileSet& content) {
  const auto is_sound = [&](const FileSet::File& file) {
    return IsHash(file.sha256) && file.size >= 0 && IsFileName(file.name) &&
           (!file.name.empty() || content.files.size() == 1);
  };
  return !content.files.empty() && IsFileName(content.suffix) &&
         std::ranges::all_of(content.files, is_sound);
}

}  // namespace

bool IsHash(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<Snapshot> Snapshot::Parse(std::string_view text) {
  return Parsed(text, [](const Json& json) -> std::optional<Snapshot> {
    Snapshot snapshot{json.at("subject"), {.suffix = json.at("suffix")}};
    for (const Json& file : json.at("files")) {
      snapshot.content.files.push_back(
          {.name = file.at("name"), .size = file.at("size"), .sha256 = file.at("sha256")});
    }
    if (!v1::Format_Parse(json.at("format").get<std::string>(), &snapshot.content.format) ||
        !IsSound(snapshot.content)) {
      return std::nullopt;
    }
    return snapshot;
  });
}

std::string Snapshot::Text() const {
  Json files = Json::array();
  for (const FileSet::File& file : content.files) {
    files.push_back({{"name", file.name}, {"size", file.size}, {"sha256", file.sha256}});
  }
  return TextOf({{"subject", subject},
                 {"format", v1::Format_Name(content.format)},
                 {"suffix", content.suffix},
                 {"files", std::move(files)}});
}

std::string Snapshot::Id() const { return Sha256Hex(Text()); }

std::optional<Root> Root::Parse(std::string_view text) {
  return Parsed(text, [](const Json& json) -> std::optional<Root> {
    Root root{json.at("label"), json.at("objects")};
    if (!std::ranges::all_of(root.objects, IsHash)) return std::nullopt;
    return root;
  });
}

std::string Root::Text() const { return TextOf({{"label", label}, {"objects", objects}}); }

}  // namespace tollkeeper::archive
