#include "server/audit/engine.h"

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

std::map<std::string, EngineFactory>& Kinds() {
  static auto& kinds = *new std::map<std::string, EngineFactory>;
  return kinds;
}

}  // namespace

absl::StatusOr<std::string> Connection::TableName(const std::vector<std::string>& parts) {
  return absl::StrJoin(parts, ".", [&](std::string* out, const std::string& part) {
    out->append(dialect().Name(absl::AsciiStrToLower(part)));
  });
}

absl::StatusOr<std::string> Connection::FindVersion(const std::vector<std::string>& /*table*/,
                                                    std::string_view /*label*/) {
  return Error(v1::UNSUPPORTED, "the engine has no time travel");
}

absl::Status Connection::Export(const std::string& /*select*/,
                                const std::filesystem::path& /*file*/) {
  return Error(v1::UNSUPPORTED, "only rows in DuckDB or PostgreSQL can be copied");
}

EngineKind::EngineKind(std::string_view scheme, EngineFactory factory) {
  Kinds().emplace(scheme, factory);
}

absl::StatusOr<EngineMap> OpenEngines(const settings::Section& connections) {
  EngineMap engines;
  for (const settings::Section& section : connections.Children()) {
    ABSL_ASSIGN_OR_RETURN(const std::string url, section.Location("url"));
    const size_t end = url.find("://");
    const std::string scheme = absl::AsciiStrToLower(url.substr(0, end == url.npos ? 0 : end));
    const auto kind = Kinds().find(scheme);
    if (kind == Kinds().end()) {
      std::string known;
      for (const auto& [name, factory] : Kinds()) {
        if (!name.empty()) absl::StrAppend(&known, known.empty() ? "; there are: " : ", ", name);
      }
      return section.Invalid(
          "url", absl::StrCat("has the scheme ", Quoted(scheme), ", which no engine has", known));
    }
    ABSL_ASSIGN_OR_RETURN(engines[section.name()], kind->second(section));
  }
  return engines;
}

}  // namespace tollkeeper::audit
