#include "tollkeeper/options.h"

#include <array>
#include <cstdlib>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cpp/files.h"
#include "cmake/safe_toml.h"
#include "tollkeeper/status.h"

namespace tollkeeper::client {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 8> kKeys = {
    "server", "token_file", "tls", "ca_file", "cert_file", "key_file", "retry_for", "data_cache"};

std::string Variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

// A relative path starts from `folder`.
absl::Status Assign(std::string_view key, const std::string& value, const fs::path& folder,
                    Options& options) {
  const fs::path path = value.empty() ? fs::path() : folder / value;
  if (key == "server") {
    options.servers.clear();
    for (const std::string_view server : absl::StrSplit(value, ',', absl::SkipWhitespace())) {
      options.servers.emplace_back(absl::StripAsciiWhitespace(server));
    }
    if (options.servers.empty()) return Invalid("names no address");
  } else if (key == "token_file") {
    options.token.clear();
    options.token_file = path;
  } else if (key == "tls") {
    bool tls = false;
    if (!absl::SimpleAtob(value, &tls)) return Invalid("must be true or false");
    options.tls = tls;
  } else if (key == "ca_file") {
    options.ca_file = path;
  } else if (key == "cert_file") {
    options.cert_file = path;
  } else if (key == "key_file") {
    options.key_file = path;
  } else if (key == "data_cache") {
    if (path.empty()) return Invalid("names no folder");
    options.data_cache = path;
  } else if (key == "retry_for") {
    const auto duration = ParseDuration(value);
    if (!duration.ok()) return Invalid("must be a duration, such as 30s");
    options.retry_for = *duration;
  } else {
    return Invalid("is not a known setting",
                   absl::StrCat("the client's settings are ", absl::StrJoin(kKeys, ", ")));
  }
  return absl::OkStatus();
}

absl::Status From(std::string_view origin, const absl::Status& status) {
  if (status.ok()) return status;
  return Invalid(absl::StrCat(origin, " ", status.message()), HintOf(status));
}

// The text that a variable would hold for the same value.
absl::StatusOr<std::string> TextOf(std::string_view key, const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean(); flag && key == "tls") return flag->get() ? "1" : "0";
  if (const auto* list = node.as_array();
      list && key == "server" && list->is_homogeneous(toml::node_type::string)) {
    return absl::StrJoin(*list, ",", [](std::string* out, const toml::node& item) {
      out->append(item.as_string()->get());
    });
  }
  return Invalid(key == "tls" ? "must be true or false" : "must be text in quotes");
}

absl::StatusOr<Options> WithFile(Options options, const fs::path& file) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(file, "the settings"));
  const auto place = [&](const toml::source_region& source) {
    return absl::StrCat(file.string(), ":", source.begin.line, ":");
  };
  toml::table document;
  try {
    document = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return Invalid(absl::StrCat(place(error.source()), " ", error.description()));
  }
  const toml::node* client = document.get("client");
  if (client == nullptr) return options;
  if (!client->is_table()) return From(place(client->source()), Invalid("client must be a table"));
  for (const auto& [key, node] : *client->as_table()) {
    const auto value = TextOf(key.str(), node);
    ABSL_RETURN_IF_ERROR(
        From(absl::StrCat(place(node.source()), " client.", key.str()),
             value.ok() ? Assign(key.str(), *value, file.parent_path(), options) : value.status()));
    options.origins[std::string(key.str())] =
        absl::StrCat(file.string(), ":", node.source().begin.line);
  }
  return options;
}

// A file that cannot even be looked at counts as there, so that its fault is reported.
bool IsThere(const fs::path& file) {
  std::error_code ignored;
  return fs::status(file, ignored).type() != fs::file_type::not_found;
}

// Empty if there is no home folder.
fs::path InHome(std::string_view name) {
  if (const fs::path home = Variable("TOLLKEEPER_HOME"); !home.empty()) return home / name;
  const fs::path home = Variable("HOME");
  return home.empty() ? home : home / ".tollkeeper" / name;
}

}  // namespace

absl::StatusOr<Options> LoadOptions(const OptionSources& sources) {
  Options options;
  options.data_cache = InHome("data-cache");

  fs::path system_file = Variable("TOLLKEEPER_SYSTEM_SETTINGS");
  if (system_file.empty()) system_file = "/etc/tollkeeper/settings.toml";
  if (IsThere(system_file)) {
    if (auto layered = WithFile(options, system_file); layered.ok()) {
      options = *std::move(layered);
    } else if (sources.warn) {
      sources.warn(absl::StrCat(layered.status().message(), "; that file is left out"));
    }
  }

  const bool named = !sources.settings_file.empty();
  if (const fs::path file = named ? sources.settings_file : InHome("settings.toml");
      named || IsThere(file)) {
    ABSL_ASSIGN_OR_RETURN(options, WithFile(options, file));
  }

  for (const std::string_view key : kKeys) {
    const std::string name = absl::StrCat("TOLLKEEPER_", absl::AsciiStrToUpper(key));
    if (const std::string value = Variable(name); !value.empty()) {
      ABSL_RETURN_IF_ERROR(From(name, Assign(key, value, {}, options)));
      options.origins[std::string(key)] = name;
    }
  }
  options.token = Variable("TOLLKEEPER_TOKEN");
  if (!options.token.empty()) options.origins["token"] = "TOLLKEEPER_TOKEN";

  for (const auto& [key, value] : sources.overrides) {
    ABSL_RETURN_IF_ERROR(From(key, Assign(key, value, {}, options)));
    options.origins[key] = "--" + absl::StrReplaceAll(key, {{"_", "-"}});
  }
  return options;
}

absl::StatusOr<absl::Duration> ParseDuration(std::string_view text) {
  // Abseil has no days.
  const bool days = text.ends_with('d') && text.find_first_not_of("0123456789.") == text.size() - 1;
  const std::string spelled =
      days ? absl::StrCat(text.substr(0, text.size() - 1), "h") : std::string(text);
  absl::Duration duration;
  if (!absl::ParseDuration(spelled, &duration) || duration < absl::ZeroDuration()) {
    return Invalid(absl::StrCat("\"", text, "\" is not a duration"),
                   "write a number and its unit, such as 500ms, 30s, 5m, 2h or 7d");
  }
  return days ? duration * 24 : duration;
}

}  // namespace tollkeeper::client
