#include "server/access/caller.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/core/error.h"
#include "server/core/names.h"

namespace tollkeeper::access {
namespace {

absl::Status Denied(const Caller& caller, Role role, std::string_view tables) {
  return Error(v1::PERMISSION_DENIED,
               absl::StrCat(caller.name, " does not have the ", NameOf(role), " role on ", tables),
               "an administrator can grant it in the daemon's access file");
}

}  // namespace

std::string_view NameOf(Role role) {
  switch (role) {
    case Role::kRead:
      return "read";
    case Role::kWrite:
      return "write";
    case Role::kAdmin:
      return "admin";
  }
  std::unreachable();
}

std::optional<Grant> Grant::Parse(Role role, std::string_view pattern) {
  const bool is_prefix = absl::ConsumeSuffix(&pattern, "*");
  if (pattern.contains('*') || !ValidateTable(absl::StrCat(pattern, is_prefix ? "x" : "")).ok()) {
    return std::nullopt;
  }
  return Grant{role, TableKey(pattern), is_prefix};
}

bool Caller::May(Role role, std::string_view table) const {
  return std::ranges::any_of(grants, [&](const Grant& grant) {
    return grant.role >= role && (grant.is_prefix ? absl::StartsWithIgnoreCase(table, grant.text)
                                                  : absl::EqualsIgnoreCase(table, grant.text));
  });
}

bool Caller::MayEverywhere(Role role) const { return May(role, ""); }

absl::Status Caller::Require(Role role, std::string_view table) const {
  return May(role, table) ? absl::OkStatus() : Denied(*this, role, Quoted(table));
}

absl::Status Caller::RequireEverywhere(Role role) const {
  return MayEverywhere(role) ? absl::OkStatus() : Denied(*this, role, "every table (\"*\")");
}

CallerPtr Administrator(std::string name) {
  return std::make_shared<const Caller>(
      Caller{std::move(name), {{.role = Role::kAdmin, .is_prefix = true}}});
}

CallerPtr Anyone() {
  static const CallerPtr& anyone = *new CallerPtr(Administrator(""));
  return {CallerPtr(), anyone.get()};
}

}  // namespace tollkeeper::access
