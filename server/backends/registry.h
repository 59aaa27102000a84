// Kinds of backend, and the instances of them that the settings name.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/backend.h"
#include "server/settings/settings.h"

namespace tollkeeper::backends {

// What a kind makes an instance from. Keep none of it but the values.
struct Configuration {
  // [backends.NAME]. The backend named "files" exists even with no such table.
  settings::Section section;
  // [connections]
  settings::Section connections;
  // The daemon's home folder, absolute.
  std::filesystem::path home;
};

// It must succeed while the storage is down, so that one backend cannot keep the daemon from
// starting.
using Factory = absl::StatusOr<std::unique_ptr<Backend>> (*)(const Configuration&);

// Adds a kind to the program. Define one in the kind's folder:
//
//   const Kind kFiles("files", &MakeFilesBackend);
struct Kind {
  Kind(std::string_view name, Factory factory);
};

// Safe to share between threads.
class Registry {
 public:
  // The name of the backend that stages dry runs. No request can name it.
  static constexpr std::string_view kScratch = "(scratch)";

  // Reads [backends.*] and `default_backend`.
  static absl::StatusOr<Registry> Open(settings::Settings& settings,
                                       const std::filesystem::path& home);

  // NOT_FOUND, with the names that there are.
  absl::StatusOr<Backend*> Find(std::string_view name) const;

  const std::string& default_name() const { return default_name_; }

  // By name, and with the scratch backend.
  std::vector<std::string> Names() const;

  // By name, and without it.
  std::vector<v1::Backend> List() const;

 private:
  struct Instance {
    std::string kind;
    std::unique_ptr<Backend> backend;
  };

  absl::Status Add(std::string_view name, const Configuration& configuration);

  std::map<std::string, Instance, std::less<>> instances_;
  std::string default_name_;
};

}  // namespace tollkeeper::backends
