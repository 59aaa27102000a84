// The Iceberg REST protocol. The server's configuration can choose a prefix and a separator, but
// never another host or another credential.
#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/backends/iceberg/catalog/catalog.h"
#include "server/core/error.h"

namespace tollkeeper::backends::iceberg {
namespace {

using http::PercentEncoded;
using Reply = RestClient::Reply;

constexpr std::string_view kTransactions = "POST /v1/{prefix}/transactions/commit";
// Stops a server whose listing never ends.
constexpr size_t kMaxListings = 100'000;

struct Config {
  // Empty, or with a slash at its end. Both are as they appear in a URL.
  std::string prefix;
  std::string separator;
  bool transactions = true;
};

// Servers send some values escaped already, and some not.
std::string EncodedOnce(std::string_view text) {
  return absl::StrReplaceAll(PercentEncoded(text), {{"%25", "%"}, {"%2F", "/"}});
}

Config ParseConfig(const Json& body) {
  const auto setting = [&](std::string_view key) {
    const Json overriding = body["overrides"][key];
    return EncodedOnce((overriding.is_null() ? body["defaults"][key] : overriding).String());
  };
  Config config{setting("prefix"), setting("namespace-separator")};
  if (!config.prefix.empty() && !config.prefix.ends_with('/')) config.prefix += '/';
  if (config.separator.empty()) config.separator = "%1F";
  // A server that lists no endpoints has the original ones, and this is among them.
  const std::vector<Json> endpoints = body["endpoints"].Items();
  config.transactions =
      endpoints.empty() || std::ranges::contains(endpoints, kTransactions, &Json::String);
  return config;
}

std::string Encoded(const Config& config, std::string_view space) {
  return absl::StrReplaceAll(PercentEncoded(space), {{".", config.separator}});
}

std::string TablesPath(const Config& config, std::string_view space) {
  return absl::StrCat(config.prefix, "namespaces/", Encoded(config, space), "/tables");
}

std::string TablePath(const Config& config, const TableName& name) {
  return absl::StrCat(TablesPath(config, name.space), "/", PercentEncoded(name.name));
}

// A bare 404 may come from a proxy, and says nothing about the table.
bool SaysMissing(const Reply& reply) {
  const std::string type = reply.body["error"]["type"].String();
  return reply.status == 404 && (type.contains("NoSuch") || type.contains("NotFound"));
}

class RestCatalog : public Catalog {
 public:
  RestCatalog(RestOptions options, std::string warehouse)
      : client_(std::move(options)), warehouse_(std::move(warehouse)) {}

  absl::Status Probe() override { return FetchConfig().status(); }

  bool MayCommitGroups() override {
    const std::scoped_lock lock(mutex_);
    return !config_ || config_->transactions;
  }

  absl::StatusOr<Table> Load(const TableName& name) override {
    ABSL_ASSIGN_OR_RETURN(const Config config, GetConfig());
    ABSL_ASSIGN_OR_RETURN(const Reply reply, client_.Get(TablePath(config, name)));
    if (SaysMissing(reply)) {
      return Error(v1::NOT_FOUND,
                   absl::StrCat("the Iceberg catalog has no table ", name.ToString()));
    }
    if (!reply.ok() || reply.body["metadata"].is_null()) return reply.error;
    return Table::Parse(name, reply.body["metadata-location"].String(), reply.body["metadata"]);
  }

  absl::StatusOr<std::vector<TableName>> List() override {
    ABSL_ASSIGN_OR_RETURN(const Config config, GetConfig());
    std::vector<TableName> names;
    // The empty name is the top. A server without nesting lists the top under every parent.
    std::set<std::string> seen;
    size_t listings = 0;
    for (std::vector<std::string> todo = {""}; !todo.empty();) {
      const std::string space = std::move(todo.back());
      todo.pop_back();
      if (!seen.insert(space).second) continue;
      const std::string query =
          space.empty() ? "" : absl::StrCat("parent=", Encoded(config, space), "&");
      ABSL_ASSIGN_OR_RETURN(
          const std::vector<Json> children,
          Pages(absl::StrCat(config.prefix, "namespaces?", query), "namespaces", listings));
      for (const Json& child : children) {
        todo.push_back(absl::StrJoin(child.Items(), ".", [](std::string* out, const Json& level) {
          *out += level.String();
        }));
      }
      if (space.empty()) continue;
      ABSL_ASSIGN_OR_RETURN(const std::vector<Json> tables,
                            Pages(TablesPath(config, space) + "?", "identifiers", listings));
      for (const Json& table : tables) names.push_back({space, table["name"].String()});
    }
    return names;
  }

  absl::Status Commit(std::span<const Change> changes) override {
    ABSL_ASSIGN_OR_RETURN(const Config config, GetConfig());
    const bool is_group = changes.size() > 1;
    const absl::Status no_transactions =
        Error(v1::UNSUPPORTED, "the Iceberg catalog has no transactions across tables",
              "publish the tables one by one");
    if (is_group && !config.transactions) return no_transactions;
    const std::string path = is_group ? config.prefix + "transactions/commit"
                                      : TablePath(config, changes.front().table.name);
    ABSL_ASSIGN_OR_RETURN(const Reply reply,
                          client_.Post(path, CommitRequest(changes, absl::Now())));
    // A page from something in between is no word from the catalog.
    if (is_group ? reply.status == 204 || (reply.ok() && !reply.body.is_null())
                 : reply.ok() && !reply.body["metadata"].is_null()) {
      return absl::OkStatus();
    }
    if (reply.status == 409 || SaysMissing(reply))
      return Error(v1::CONFLICT, reply.error.message());
    if (is_group && std::set{404, 405, 406, 501}.contains(reply.status)) return no_transactions;
    return reply.error;
  }

 private:
  absl::StatusOr<Config> GetConfig() {
    if (const std::scoped_lock lock(mutex_); config_) return *config_;
    return FetchConfig();
  }

  absl::StatusOr<Config> FetchConfig() {
    ABSL_ASSIGN_OR_RETURN(
        const Reply reply,
        client_.Get(warehouse_.empty() ? "config"
                                       : "config?warehouse=" + PercentEncoded(warehouse_)));
    if (!reply.ok() || reply.body.is_null()) return reply.error;
    const std::scoped_lock lock(mutex_);
    return config_.emplace(ParseConfig(reply.body));
  }

  // The items under `key` on every page. `path` is ready for another query parameter. What is gone
  // or closed to us is empty, so that one namespace does not hide the rest.
  absl::StatusOr<std::vector<Json>> Pages(const std::string& path, std::string_view key,
                                          size_t& listings) {
    std::vector<Json> items;
    std::string token;
    do {
      if (++listings > kMaxListings) {
        return Error(v1::BACKEND_UNAVAILABLE, "the Iceberg catalog's listing does not end");
      }
      ABSL_ASSIGN_OR_RETURN(
          const Reply reply,
          client_.Get(token.empty() ? path.substr(0, path.size() - 1)
                                    : path + "pageToken=" + PercentEncoded(token)));
      if (SaysMissing(reply) || (reply.status == 403 && listings > 1)) break;
      if (!reply.ok()) return reply.error;
      for (Json& item : reply.body[key].Items()) items.push_back(std::move(item));
      token = reply.body["next-page-token"].String();
    } while (!token.empty());
    return items;
  }

  RestClient client_;
  const std::string warehouse_;
  std::mutex mutex_;
  std::optional<Config> config_;
};

}  // namespace

std::unique_ptr<Catalog> MakeRestCatalog(RestOptions options, std::string warehouse) {
  return std::make_unique<RestCatalog>(std::move(options), std::move(warehouse));
}

}  // namespace tollkeeper::backends::iceberg
