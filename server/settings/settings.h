// Layered settings. Each part of the daemon reads its own keys, and whatever nobody read is a typo.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tollkeeper::settings {

class Settings;

// One TOML table, such as [backends.lake], across all layers. It must not outlive its Settings.
// Every error names the file, line and key. With no fallback, a key is required.
class Section {
 public:
  // The last part of its path: "lake".
  const std::string& name() const { return path_.back(); }

  Section operator[](std::string_view name) const;

  // The tables directly inside it, by name.
  std::vector<Section> Children() const;

  bool Has(std::string_view key) const;

  absl::StatusOr<std::string> String(std::string_view key,
                                     std::optional<std::string_view> fallback = {}) const;
  // One of `choices`. The first is the default.
  absl::StatusOr<std::string> Choice(std::string_view key,
                                     const std::vector<std::string>& choices) const;
  // An array of strings, or one string that lists them with commas. Empty by default.
  absl::StatusOr<std::vector<std::string>> Strings(std::string_view key) const;
  absl::StatusOr<bool> Bool(std::string_view key, bool fallback) const;
  absl::StatusOr<int64_t> Integer(std::string_view key, int64_t fallback, int64_t min = 1) const;
  // Such as "500ms", "2h" or "30d". Zero only where that is the fallback.
  absl::StatusOr<absl::Duration> Duration(std::string_view key, absl::Duration fallback) const;
  // A number of bytes, or a string such as "512MB" or "2GiB". More than zero.
  absl::StatusOr<int64_t> Bytes(std::string_view key, int64_t fallback) const;
  // A URL as written, or an absolute path. A bare path is relative to the file that names it, and
  // file:// URLs come back as paths.
  absl::StatusOr<std::string> Location(std::string_view key,
                                       std::optional<std::string_view> fallback = {}) const;
  // A list of such locations.
  absl::StatusOr<std::vector<std::string>> Locations(std::string_view key) const;
  // A credential, from the variable that KEY_env names or the file that KEY_file names. Empty if
  // neither is set.
  absl::StatusOr<std::string> Secret(std::string_view key) const;

  // An error about a key's value: `settings.toml:12: backends.lake.catalog WHY`.
  absl::Status Invalid(std::string_view key, std::string_view why) const;

 private:
  friend class Settings;
  using Path = std::vector<std::string>;

  Section(Settings& settings, Path path) : settings_(&settings), path_(std::move(path)) {}
  Path PathOf(std::string_view key) const;
  std::string Locate(std::string_view key, const std::string& text) const;

  Settings* settings_;
  Path path_;
};

// Not thread-safe: read settings while starting, and keep the values.
class Settings {
 public:
  // A setting as it took effect.
  struct Effective {
    // With any password hidden.
    std::string value;
    // Such as "default", "--listen", "TOLLKEEPER_LISTEN" or "/etc/tollkeeper/settings.toml:3".
    std::string origin;
  };

  // Files are added lowest layer first. `file` names the text in errors, and anchors its paths.
  absl::Status AddToml(std::string_view text, const std::filesystem::path& file);
  absl::Status AddFile(const std::filesystem::path& file);

  // Lets TOLLKEEPER_STORE_URL and the like override the files.
  void UseEnvironment() { use_environment_ = true; }

  // Overrides everything. `key` is dotted.
  void AddFlag(std::string_view flag, std::string_view key, std::string_view value);

  Section operator[](std::string_view name) { return root()[name]; }
  Section root() { return {*this, {}}; }

  // Fails on a key in a file that nobody has read. [client] belongs to the clients.
  absl::Status CheckAllRead() const;

  // Every key that was read, dotted.
  const std::map<std::string, Effective>& effective() const { return effective_; }

 private:
  friend class Section;
  using Path = Section::Path;

  struct Value {
    // An array's items, or a scalar's text.
    std::vector<std::string> items;
    bool is_array = false;
    std::string origin;
    // What its relative paths start from.
    std::filesystem::path folder;
  };

  std::optional<Value> Find(const Path& path) const;
  // As Find(), and records the key as read.
  std::optional<Value> Read(const Path& path, std::string_view fallback);

  std::map<Path, Value> files_;
  std::map<Path, Value> flags_;
  std::set<Path> tables_;
  bool use_environment_ = false;
  std::map<std::string, Effective> effective_;
};

// A URL or connection string with its password, and any query value that may be a secret, hidden.
std::string Redacted(std::string_view url);

}  // namespace tollkeeper::settings
