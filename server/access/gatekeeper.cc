#include "server/access/gatekeeper.h"

#include <fstream>
#include <sstream>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "server/base/log.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/sessions/doctor.h"

namespace tollkeeper::access {
namespace {

constexpr absl::Duration kExpiryWarning = absl::Hours(14 * 24);

absl::StatusOr<std::string> ReadFile(std::string_view key, const std::string& file) {
  std::ifstream in(file, std::ios::binary);
  std::error_code error;
  if (!in || std::filesystem::is_directory(file, error)) {
    return Error(v1::INVALID_ARGUMENT,
                 absl::StrCat(key, " names ", file, ", which cannot be read"));
  }
  std::ostringstream text;
  text << in.rdbuf();
  return text.str();
}

// A browser can send a token only as the password of the Basic scheme.
std::optional<std::string> TokenOf(std::string_view authorization) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(authorization, absl::MaxSplits(' ', 1));
  const std::string_view value = absl::StripAsciiWhitespace(parts.second);
  if (absl::EqualsIgnoreCase(parts.first, "Bearer")) return std::string(value);
  std::string login;
  if (!absl::EqualsIgnoreCase(parts.first, "Basic") || !absl::Base64Unescape(value, &login) ||
      !login.contains(':')) {
    return std::nullopt;
  }
  return login.substr(login.find(':') + 1);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Gatekeeper>> Gatekeeper::Open(settings::Settings& settings) {
  std::unique_ptr<Gatekeeper> self(new Gatekeeper);
  const settings::Section tls = settings["tls"];
  // Any one of the keys asks for TLS, and must not be silently without effect.
  const bool mutual = tls.Has("client_ca_file") || tls.Has("client_certificates");
  const bool wanted = mutual || tls.Has("cert_file") || tls.Has("key_file");
  const auto file = [](const settings::Section& section, std::string_view key, bool needed) {
    return needed ? section.Location(key) : section.Location(key, "");
  };
  ABSL_ASSIGN_OR_RETURN(self->cert_file_, file(tls, "cert_file", wanted));
  ABSL_ASSIGN_OR_RETURN(self->key_file_, file(tls, "key_file", wanted));
  ABSL_ASSIGN_OR_RETURN(self->client_ca_file_, file(tls, "client_ca_file", mutual));
  ABSL_ASSIGN_OR_RETURN(const std::string policy,
                        tls.Choice("client_certificates", {"required", "optional"}));
  self->requires_certificates_ = mutual && policy == "required";
  ABSL_ASSIGN_OR_RETURN(self->access_file_,
                        file(settings["access"], "file", settings["access"].Has("file")));
  ABSL_RETURN_IF_ERROR(self->LoadTls());
  ABSL_RETURN_IF_ERROR(self->LoadDirectory());
  return self;
}

std::shared_ptr<const Tls> Gatekeeper::tls() const {
  const std::scoped_lock lock(mutex_);
  return tls_;
}

absl::StatusOr<CallerPtr> Gatekeeper::Identify(std::string_view authorization,
                                               std::span<const std::string> certificate) const {
  if (!authenticates()) return Anyone();
  if (requires_certificates_ && certificate.empty()) {
    return Error(v1::UNAUTHENTICATED, "the daemon asks for a client certificate with a name");
  }
  if (access_file_.empty()) return Administrator(AsUtf8(certificate.front()));

  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Directory> directory = directory_;
  lock.unlock();
  if (!authorization.empty()) {
    if (const auto token = TokenOf(authorization)) return directory->ByToken(*token, absl::Now());
    return Error(v1::UNAUTHENTICATED, "the authorization header is not \"Bearer TOKEN\"");
  }
  if (!certificate.empty()) return directory->ByCertificate(certificate);
  return Error(v1::UNAUTHENTICATED, "the daemon asks for a token, and the call has none",
               "set TOLLKEEPER_TOKEN, or pass --token-file");
}

void Gatekeeper::Reload() {
  Note(LoadTls(), tls_fault_);
  Note(LoadDirectory(), directory_fault_);
}

absl::Status Gatekeeper::LoadTls() {
  if (cert_file_.empty()) return absl::OkStatus();
  Pems pems;
  ABSL_ASSIGN_OR_RETURN(pems.chain, ReadFile("tls.cert_file", cert_file_));
  ABSL_ASSIGN_OR_RETURN(pems.key, ReadFile("tls.key_file", key_file_));
  if (!client_ca_file_.empty()) {
    ABSL_ASSIGN_OR_RETURN(pems.client_authorities, ReadFile("tls.client_ca_file", client_ca_file_));
    if (pems.client_authorities.empty()) {
      return Error(v1::INVALID_ARGUMENT, "tls.client_ca_file is empty");
    }
  }
  if (const auto old = tls(); old != nullptr && old->pems() == pems) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(std::shared_ptr<const Tls> parsed, Tls::Parse(std::move(pems)));
  LOG(INFO) << "certificates loaded" << Field("expiry", Describe(ToProto(parsed->expiry())));
  const std::scoped_lock lock(mutex_);
  tls_ = std::move(parsed);
  return absl::OkStatus();
}

absl::Status Gatekeeper::LoadDirectory() {
  if (access_file_.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(std::string text, ReadFile("access.file", access_file_));
  if (text == directory_text_) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(Directory parsed, Directory::Parse(text, access_file_));
  LOG(INFO) << "access file loaded" << Field("callers", absl::StrCat(parsed.size()));
  directory_text_ = std::move(text);
  const std::scoped_lock lock(mutex_);
  directory_ = std::make_shared<const Directory>(std::move(parsed));
  return absl::OkStatus();
}

void Gatekeeper::Note(const absl::Status& status, absl::Status& last) {
  LOG_IF(ERROR, !status.ok() && status != last)
      << "a changed file was not taken up" << Field("error", status.message());
  const std::scoped_lock lock(mutex_);
  last = status;
}

void Gatekeeper::Diagnose(v1::DiagnoseResponse& response) const {
  using sessions::AddFinding;
  using v1::Finding;
  constexpr std::string_view kMend = "mend the file; until then, what it held before is in force";
  const std::scoped_lock lock(mutex_);
  if (tls_ == nullptr) {
    AddFinding(response, "tls", Finding::HEALTH_OK, "off");
  } else if (!tls_fault_.ok()) {
    AddFinding(response, "tls", Finding::HEALTH_FAILED, tls_fault_.message(), kMend);
  } else {
    const absl::Duration left = tls_->expiry() - absl::Now();
    const Finding::Health health = left > kExpiryWarning         ? Finding::HEALTH_OK
                                   : left > absl::ZeroDuration() ? Finding::HEALTH_WARNING
                                                                 : Finding::HEALTH_FAILED;
    AddFinding(response, "tls", health,
               "the certificate is valid until " + Describe(ToProto(tls_->expiry())),
               "replace tls.cert_file and tls.key_file; no restart is needed");
  }
  if (!directory_fault_.ok()) {
    AddFinding(response, "access", Finding::HEALTH_FAILED, directory_fault_.message(), kMend);
  } else {
    AddFinding(response, "access", Finding::HEALTH_OK,
               directory_ != nullptr    ? "by the roles in " + access_file_
               : requires_certificates_ ? "whoever has a certificate is an administrator"
                                        : "whoever can connect is an administrator");
  }
}

}  // namespace tollkeeper::access
