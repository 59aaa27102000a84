// Authentication for both ports: it keeps the certificates and the access file, and names callers.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access/directory.h"
#include "server/access/tls.h"
#include "server/settings/settings.h"
#include "tollkeeper/v1/admin_service.pb.h"

namespace tollkeeper::access {

// Safe to share between threads.
class Gatekeeper {
 public:
  // Reads [tls], [access] and the files that they name.
  static absl::StatusOr<std::unique_ptr<Gatekeeper>> Open(settings::Settings& settings);

  bool authenticates() const { return !access_file_.empty() || requires_certificates_; }
  bool requires_certificates() const { return requires_certificates_; }

  // Null without TLS.
  std::shared_ptr<const Tls> tls() const;

  // `authorization` is that header's value, or empty. `certificate` has the names in the client's
  // verified certificate, if any. A token outranks them. It does not block.
  absl::StatusOr<CallerPtr> Identify(std::string_view authorization,
                                     std::span<const std::string> certificate) const;

  // Takes up the files that changed. A faulty one is logged once, and what it held before stays in
  // force. One thread calls it at a time.
  void Reload();

  // Adds what `tollkeeper doctor` should know.
  void Diagnose(v1::DiagnoseResponse& response) const;

 private:
  Gatekeeper() = default;

  absl::Status LoadTls();
  absl::Status LoadDirectory();
  void Note(const absl::Status& status, absl::Status& last);

  std::string cert_file_;
  std::string key_file_;
  std::string client_ca_file_;
  std::string access_file_;
  bool requires_certificates_ = false;
  std::optional<std::string> directory_text_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Tls> tls_;
  std::shared_ptr<const Directory> directory_;
  absl::Status tls_fault_;
  absl::Status directory_fault_;
};

}  // namespace tollkeeper::access
