#include "server/backends/registry.h"

#include <ranges>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"

namespace tollkeeper::backends {
namespace {

constexpr std::string_view kFiles = "files";

std::map<std::string, Factory>& Kinds() {
  static auto& kinds = *new std::map<std::string, Factory>;
  return kinds;
}

}  // namespace

Kind::Kind(std::string_view name, Factory factory) { Kinds().emplace(name, factory); }

absl::StatusOr<Registry> Registry::Open(settings::Settings& settings,
                                        const std::filesystem::path& home) {
  Registry registry;
  const settings::Section connections = settings["connections"];
  ABSL_RETURN_IF_ERROR(registry.Add(kFiles, {settings["backends"][kFiles], connections, home}));
  for (const settings::Section& section : settings["backends"].Children()) {
    if (section.name() == kFiles) continue;
    if (section.name() == kScratch) return section.Invalid("kind", "is under a reserved name");
    ABSL_RETURN_IF_ERROR(registry.Add(section.name(), {section, connections, home}));
  }

  // The default backend once more, in a folder of its own and deaf to the user's settings.
  settings::Settings none;
  ABSL_RETURN_IF_ERROR(
      registry.Add(kScratch, {none["backends"][kFiles], connections, home / "scratch"}));

  ABSL_ASSIGN_OR_RETURN(registry.default_name_, settings.root().String("default_backend", kFiles));
  if (registry.default_name_ == kScratch || !registry.Find(registry.default_name_).ok()) {
    return settings.root().Invalid("default_backend", "names no backend");
  }
  return registry;
}

absl::Status Registry::Add(std::string_view name, const Configuration& configuration) {
  const settings::Section& section = configuration.section;
  ABSL_ASSIGN_OR_RETURN(
      std::string kind,
      section.String("kind", section.name() == kFiles ? std::optional(kFiles) : std::nullopt));
  const auto factory = Kinds().find(kind);
  if (factory == Kinds().end()) {
    return section.Invalid("kind", absl::StrCat("is ", Quoted(kind), ", not one of: ",
                                                absl::StrJoin(std::views::keys(Kinds()), ", ")));
  }
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, factory->second(configuration));
  instances_.emplace(name, Instance{std::move(kind), std::move(backend)});
  return absl::OkStatus();
}

absl::StatusOr<Backend*> Registry::Find(std::string_view name) const {
  if (const auto found = instances_.find(name); found != instances_.end()) {
    return found->second.backend.get();
  }
  std::vector<std::string> names = Names();
  std::erase(names, kScratch);
  return Error(v1::NOT_FOUND, absl::StrCat("there is no backend ", Quoted(name)),
               absl::StrCat("the daemon's settings name: ", absl::StrJoin(names, ", ")));
}

std::vector<std::string> Registry::Names() const {
  return std::ranges::to<std::vector>(std::views::keys(instances_));
}

std::vector<v1::Backend> Registry::List() const {
  std::vector<v1::Backend> list;
  for (const auto& [name, instance] : instances_) {
    if (name == kScratch) continue;
    v1::Backend& backend = list.emplace_back(instance.backend->Describe());
    backend.set_name(name);
    backend.set_kind(instance.kind);
    backend.set_is_default(name == default_name_);
  }
  return list;
}

}  // namespace tollkeeper::backends
