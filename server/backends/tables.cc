#include "server/backends/tables.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/backends/backend.h"
#include "server/core/error.h"

namespace tollkeeper::backends {
namespace {

constexpr std::string_view kModeKey = "mode";

}  // namespace

absl::StatusOr<v1::WriteMode> ReadMode(const settings::Section& section) {
  ABSL_ASSIGN_OR_RETURN(const std::string mode,
                        section.Choice("mode", {"replace", "append", "replace-context"}));
  if (mode == "replace") return v1::WRITE_MODE_REPLACE;
  return mode == "append" ? v1::WRITE_MODE_APPEND : v1::WRITE_MODE_REPLACE_CONTEXT;
}

v1::WriteMode ModeOf(const Version& version, v1::WriteMode configured) {
  if (version.mode() != v1::WRITE_MODE_UNSPECIFIED) return version.mode();
  v1::WriteMode kept = configured;
  return v1::WriteMode_Parse(StateOf(version, kModeKey), &kept) ? kept : configured;
}

void KeepMode(Version& version, v1::WriteMode configured) {
  const v1::WriteMode mode = ModeOf(version, configured);
  (*version.mutable_state())[kModeKey] = v1::WriteMode_Name(mode);
}

Target TableTarget(const Version& version, v1::WriteMode configured) {
  const v1::WriteMode mode = ModeOf(version, configured);
  Target target;
  target.set_nested(true);
  target.set_replaces(mode != v1::WRITE_MODE_APPEND);
  if (mode == v1::WRITE_MODE_REPLACE_CONTEXT) *target.mutable_partition() = version.context();
  return target;
}

absl::Status CheckHasContext(const Version& version, v1::WriteMode configured) {
  if (ModeOf(version, configured) != v1::WRITE_MODE_REPLACE_CONTEXT || !version.context().empty()) {
    return absl::OkStatus();
  }
  return Error(
      v1::INVALID_ARGUMENT,
      absl::StrCat("the session replaces a context of ", version.table(), ", but has none"),
      "give it a context, or the mode `replace` to replace the whole table");
}

absl::StatusOr<settings::Section> FindConnection(const settings::Section& section,
                                                 std::string_view key, std::string_view name,
                                                 const settings::Section& connections) {
  for (const settings::Section& connection : connections.Children()) {
    if (connection.name() == name) return connection;
  }
  return section.Invalid(key,
                         absl::StrCat("names ", Quoted(name), ", which is not in [connections]"));
}

}  // namespace tollkeeper::backends
