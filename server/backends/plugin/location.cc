#include "server/backends/plugin/location.h"

#include <algorithm>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/backends/tables.h"
#include "server/core/error.h"

namespace tollkeeper::backends::plugin {
namespace {

namespace fs = std::filesystem;

absl::Status Refuse(std::string_view what) {
  return Error(v1::INVALID_DATA, absl::StrCat("the plugin located the rows ", what));
}

// The file's real path. Links are followed first, so that none leads out.
absl::StatusOr<fs::path> Confine(const std::string& name, const Bounds& bounds) {
  std::error_code error;
  fs::path file = fs::canonical(name, error);
  const auto holds_file = [&](const fs::path& allowed) {
    const fs::path folder = fs::canonical(allowed, error);
    return !error && std::ranges::mismatch(folder, file).in1 == folder.end();
  };
  // One answer for all, so that a plugin learns nothing of the files outside.
  if (error || !name.starts_with('/') || name.contains('\0') ||
      !std::ranges::any_of(bounds.folders, holds_file) || !fs::is_regular_file(file, error)) {
    return Refuse(
        absl::StrCat("at ", Quoted(name), ", which is no file in the backend's `folders`"));
  }
  return file;
}

absl::StatusOr<Rows> RowsOf(const v1::PluginRows& rows, v1::Format format, const Bounds& bounds) {
  if (rows.connection().empty()) {
    if (rows.files().empty()) return Refuse("in no file and on no connection");
    if (!v1::Format_IsValid(rows.format())) return Refuse("in an unknown format");
    FileRows files{.format = rows.format() == v1::FORMAT_UNSPECIFIED ? format : rows.format()};
    for (const std::string& name : rows.files()) {
      ABSL_ASSIGN_OR_RETURN(files.files.emplace_back(), Confine(name, bounds));
    }
    return files;
  }
  if (!std::ranges::contains(bounds.connections, rows.connection())) {
    return Refuse(absl::StrCat("on ", Quoted(rows.connection()),
                               ", which is not among the backend's `connections`"));
  }
  if (!rows.files().empty() || rows.table().empty() == rows.select().empty()) {
    return Refuse("on a connection, which takes either a table or a SELECT");
  }
  return WarehouseRows{.connection = rows.connection(),
                       .table = {rows.table().begin(), rows.table().end()},
                       .select = rows.select()};
}

class PluginSource : public Source {
 public:
  PluginSource(std::map<v1::Scope, Rows> rows, v1::WriteMode mode, bool has_context)
      : rows_(std::move(rows)), mode_(mode), has_context_(has_context) {}

  v1::Scope Resolve(v1::Scope scope) const override {
    if (rows_.contains(scope)) return scope;
    if (scope == v1::SCOPE_CONTEXT && !has_context_) return Resolve(v1::SCOPE_TARGET);
    const bool same = mode_ == v1::WRITE_MODE_REPLACE ||
                      (mode_ == v1::WRITE_MODE_REPLACE_CONTEXT && scope == v1::SCOPE_CONTEXT);
    return same ? v1::SCOPE_WRITTEN : scope;
  }

  absl::StatusOr<Rows> Open(v1::Scope scope, std::string_view engine) override {
    const auto found = rows_.find(Resolve(scope));
    if (found == rows_.end()) {
      return Error(v1::UNSUPPORTED,
                   absl::StrCat("the plugin does not locate the rows of ", v1::Scope_Name(scope)));
    }
    const auto* warehouse = std::get_if<WarehouseRows>(&found->second);
    if (!engine.empty() && (warehouse == nullptr || warehouse->connection != engine)) {
      return Error(v1::INVALID_ARGUMENT,
                   absl::StrCat("the plugin's rows are not on the connection ", Quoted(engine)));
    }
    return found->second;
  }

 private:
  const std::map<v1::Scope, Rows> rows_;
  const v1::WriteMode mode_;
  const bool has_context_;
};

}  // namespace

absl::StatusOr<Bounds> Bounds::Read(const Configuration& configuration) {
  const settings::Section& section = configuration.section;
  Bounds bounds;
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> folders, section.Locations("folders"));
  for (const std::string& folder : folders) {
    if (!folder.starts_with('/')) return section.Invalid("folders", "must be on this machine");
    bounds.folders.emplace_back(folder);
  }
  ABSL_ASSIGN_OR_RETURN(bounds.connections, section.Strings("connections"));
  for (const std::string& name : bounds.connections) {
    ABSL_RETURN_IF_ERROR(
        FindConnection(section, "connections", name, configuration.connections).status());
  }
  return bounds;
}

absl::StatusOr<std::unique_ptr<Source>> SourceOf(const v1::PluginLocation& location,
                                                 const v1::PluginVersion& version,
                                                 const Bounds& bounds) {
  std::map<v1::Scope, Rows> rows;
  for (const auto& [scope, given, found] :
       {std::tuple{v1::SCOPE_WRITTEN, location.has_written(), &location.written()},
        std::tuple{v1::SCOPE_CONTEXT, location.has_context(), &location.context()},
        std::tuple{v1::SCOPE_TARGET, location.has_target(), &location.target()}}) {
    if (!given) continue;
    ABSL_ASSIGN_OR_RETURN(rows[scope], RowsOf(*found, version.format(), bounds));
  }
  return std::make_unique<PluginSource>(std::move(rows), version.mode(),
                                        !version.context().empty());
}

}  // namespace tollkeeper::backends::plugin
