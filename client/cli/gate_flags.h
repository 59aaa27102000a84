// The flags of opening, uploading and auditing, which several commands share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cli/invocation.h"
#include "tollkeeper/session.h"
#include "tollkeeper/v1/contract.pb.h"

namespace tollkeeper::cli {

// --dialect and the defaults for names.
const Options& SqlOptions();

const Options& FormatOptions();

const Options& OpenOptions();
// For the argument TABLE.
absl::StatusOr<v1::OpenSessionRequest> OpenRequestFrom(const Invocation& in);

const Options& UploadOptions();
// For the argument FILE.
absl::StatusOr<client::Upload> UploadFrom(const Invocation& in);

// Every flag of an audit, but for --on-failure.
const Options& AuditOptions();
const Options& OnFailureOptions();

struct AuditSetup {
  v1::AuditRequest request;
  // The local contract whose checks the request has, if any.
  std::optional<v1::Contract> contract;

  // Only a stored contract could make this an audit.
  bool empty() const;
};

// `is_guess` is as for LocalContract.
absl::StatusOr<AuditSetup> AuditFrom(Invocation& in, std::string_view table, bool is_guess = false);

}  // namespace tollkeeper::cli
