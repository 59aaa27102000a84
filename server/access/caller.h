// Who is calling, and their roles.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace tollkeeper::access {

// Each includes those before it.
enum class Role { kRead, kWrite, kAdmin };

std::string_view NameOf(Role role);

// A role on one table, or on every table whose name starts with a prefix.
struct Grant {
  // From "sales.orders", "sales.*" or "*". Nothing if the pattern is malformed.
  static std::optional<Grant> Parse(Role role, std::string_view pattern);

  Role role = Role::kRead;
  // As TableKey() spells it.
  std::string text;
  bool is_prefix = false;
};

struct Caller {
  bool May(Role role, std::string_view table) const;
  bool MayEverywhere(Role role) const;

  // Likewise, as PERMISSION_DENIED.
  absl::Status Require(Role role, std::string_view table) const;
  absl::Status RequireEverywhere(Role role) const;

  // Empty only without authentication.
  std::string name;
  std::vector<Grant> grants;
};

// Never null. It stays valid when the access file is read again.
using CallerPtr = std::shared_ptr<const Caller>;

// A caller with every role on every table.
CallerPtr Administrator(std::string name);

// The nameless administrator who makes every call when there is no authentication. Copying the
// pointer counts no references.
CallerPtr Anyone();

}  // namespace tollkeeper::access
