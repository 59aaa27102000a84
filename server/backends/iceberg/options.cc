#include "server/backends/iceberg/options.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/core/error.h"
#include "server/http/url.h"

namespace tollkeeper::backends::iceberg {
namespace {

using settings::Section;

absl::StatusOr<RestOptions> ReadRest(const Section& section, std::string_view url) {
  RestOptions rest{.url = std::string(absl::StripSuffix(url, "/"))};
  ABSL_ASSIGN_OR_RETURN(rest.ca_file, section.Location("ca_file", ""));
  ABSL_ASSIGN_OR_RETURN(rest.timeout, section.Duration("timeout", rest.timeout));
  ABSL_ASSIGN_OR_RETURN(rest.token, section.Secret("token"));
  ABSL_ASSIGN_OR_RETURN(rest.client_id, section.String("client_id", ""));
  ABSL_ASSIGN_OR_RETURN(rest.client_secret, section.Secret("client_secret"));
  ABSL_ASSIGN_OR_RETURN(rest.oauth_url, section.String("oauth_url", rest.url + "/v1/oauth/tokens"));
  ABSL_ASSIGN_OR_RETURN(rest.oauth_scope, section.String("oauth_scope", "catalog"));
  if (rest.client_id.empty() != rest.client_secret.empty()) {
    return section.Invalid("client_id", "goes with client_secret_env or client_secret_file");
  }
  if (!rest.client_id.empty() && !rest.token.empty()) {
    return section.Invalid("client_id", "cannot be used together with a token");
  }
  if (!http::Origin(rest.oauth_url).ok()) {
    return section.Invalid("oauth_url", "must be an http or https URL");
  }
  return rest;
}

// It takes the URLs that PyIceberg does, which are SQLAlchemy's, or a SQLite file's path.
absl::StatusOr<Database> ReadDatabase(const Section& section, std::string_view url) {
  if (url.starts_with('/')) return Database{std::string(url)};
  if (url.starts_with("sqlite:////"))
    return Database{std::string(absl::StripPrefix(url, "sqlite:///"))};
  const size_t scheme_end = url.find("://");
  const std::string_view scheme = url.substr(0, std::min(scheme_end, url.find('+')));
  if (scheme_end == std::string_view::npos || (scheme != "postgresql" && scheme != "postgres")) {
    return section.Invalid("catalog",
                           "must be an http(s) URL, a postgresql:// URL, sqlite:////absolute/path "
                           "or a SQLite file's path");
  }
  Database database{absl::StrCat("postgresql", url.substr(scheme_end))};
  ABSL_ASSIGN_OR_RETURN(database.password, section.Secret("password"));
  return database;
}

absl::StatusOr<std::vector<objects::Address>> ReadLocations(const Section& section,
                                                            const std::string& warehouse,
                                                            bool is_rest) {
  std::vector<objects::Address> allowed;
  // To a REST catalog, the warehouse may be just a name.
  if (const auto address = objects::Address::Parse(warehouse); address.ok()) {
    allowed.push_back(*address);
  } else if (!is_rest) {
    return section.Invalid("warehouse", "must be a folder or an S3 URL");
  }
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> locations, section.Locations("locations"));
  for (const std::string& location : locations) {
    const absl::StatusOr<objects::Address> address = objects::Address::Parse(location);
    if (!address.ok()) return section.Invalid("locations", "must be folders or S3 URLs");
    allowed.push_back(*address);
  }
  if (allowed.empty()) {
    return section.Invalid("locations", "is required, unless warehouse is a folder or an S3 URL");
  }
  return allowed;
}

absl::StatusOr<EngineOptions> ReadEngine(const Configuration& configuration) {
  EngineOptions engine;
  ABSL_ASSIGN_OR_RETURN(engine.connection, configuration.section.String("engine", ""));
  ABSL_ASSIGN_OR_RETURN(engine.catalog, configuration.section.String("engine_catalog", ""));
  if (!engine.connection.empty() && !std::ranges::contains(configuration.connections.Children(),
                                                           engine.connection, &Section::name)) {
    return configuration.section.Invalid("engine", "names no table in [connections]");
  }
  return engine;
}

}  // namespace

absl::StatusOr<Options> Options::Read(const Configuration& configuration) {
  const Section& section = configuration.section;
  Options options;
  ABSL_ASSIGN_OR_RETURN(const std::string catalog, section.Location("catalog"));
  const bool is_rest = http::Origin(catalog).ok();
  ABSL_ASSIGN_OR_RETURN(std::string warehouse,
                        is_rest ? section.String("warehouse", "") : section.Location("warehouse"));
  ABSL_ASSIGN_OR_RETURN(auto allowed, ReadLocations(section, warehouse, is_rest));
  ABSL_ASSIGN_OR_RETURN(options.storage, objects::Storage::Open(section, std::move(allowed),
                                                                configuration.home / "cache"));
  // A REST catalog has no use for it, but a change of `catalog` alone should be enough.
  ABSL_ASSIGN_OR_RETURN(std::string name, section.String("catalog_name", "default"));
  if (is_rest) {
    ABSL_ASSIGN_OR_RETURN(RestOptions rest, ReadRest(section, catalog));
    options.catalog = MakeRestCatalog(std::move(rest), std::move(warehouse));
  } else {
    ABSL_ASSIGN_OR_RETURN(Database database, ReadDatabase(section, catalog));
    options.catalog = MakeSqlCatalog(std::move(database), std::move(name), *options.storage);
  }
  ABSL_ASSIGN_OR_RETURN(options.default_namespace, section.String("namespace", "default"));
  ABSL_ASSIGN_OR_RETURN(options.engine, ReadEngine(configuration));
  ABSL_ASSIGN_OR_RETURN(options.sweeps, section.Bool("sweep", true));
  return options;
}

}  // namespace tollkeeper::backends::iceberg
