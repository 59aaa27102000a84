// Engines that speak JSON over HTTP.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nlohmann/json_fwd.hpp"
#include "server/audit/engines/remote.h"
#include "server/http/client.h"

namespace tollkeeper::audit {

// The one host to which a connection's requests, and so its credential, may go.
struct Endpoint {
  // Reads `tls`, `ca_file`, and a `url` of the form SCHEME://[USER@]HOST[:PORT][/CATALOG[/SCHEMA]].
  static absl::StatusOr<Endpoint> Read(const settings::Section& section);

  // Refuses to send it in the clear to another machine.
  absl::Status Authorize(const settings::Section& section, std::string_view authorization);

  std::string name;
  // Such as "https://example.com:443".
  std::string origin;
  std::string user;
  std::string catalog;
  std::string schema;
  std::string ca_file;
  http::Headers headers;
};

class RestConnection : public RemoteConnection {
 protected:
  using Json = nlohmann::json;

  RestConnection(const Endpoint& endpoint, std::string_view dialect, const Workspace& workspace)
      : RemoteConnection(endpoint.name, dialect, workspace), endpoint_(endpoint) {}

  // Runs one SELECT, and keeps in `cancel_url` where it can be cancelled while it runs. The JSON
  // library may throw.
  virtual absl::StatusOr<Answer> Execute(const std::string& select, std::string& cancel_url) = 0;
  virtual std::string_view CancelMethod() const = 0;

  // Waits and tries again while the server says that it is busy. Follows no redirect, and refuses
  // a URL on another host.
  absl::StatusOr<Json> Call(std::string_view method, const std::string& url,
                            const std::string& body = "") const;

  // Ends early, with an error, if the audit should.
  absl::Status Pause(absl::Duration duration) const;

  // Appends an array of arrays.
  absl::Status AddRows(const Json& rows, Answer& answer) const;

 private:
  absl::StatusOr<Answer> Run(const std::string& select) final;
  http::Request RequestOf(std::string_view method, const std::string& url) const;

  const Endpoint& endpoint_;
};

}  // namespace tollkeeper::audit
