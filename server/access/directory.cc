#include "server/access/directory.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/base/crypto.h"
#include "server/core/error.h"

namespace tollkeeper::access {
namespace {

bool IsCallerName(std::string_view name) {
  return !name.empty() && name.size() <= 128 && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.@").contains(c);
  });
}

bool IsHash(std::string_view text) {
  return text.size() == 64 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

}  // namespace

absl::StatusOr<Directory> Directory::Parse(std::string_view text,
                                           const std::filesystem::path& file) {
  settings::Settings document;
  ABSL_RETURN_IF_ERROR(document.AddToml(text, file));
  Directory directory;
  for (const settings::Section& section : document["callers"].Children()) {
    if (!IsCallerName(section.name())) {
      return Error(v1::INVALID_ARGUMENT,
                   absl::StrCat(file.string(), ": the caller ", Quoted(section.name()),
                                " must be named with letters, digits and -_.@"));
    }
    ABSL_RETURN_IF_ERROR(directory.AddCaller(section));
  }
  for (const settings::Section& section : document["tokens"].Children()) {
    // The name is not shown, since it may be the token itself.
    if (!IsHash(section.name())) {
      return Error(v1::INVALID_ARGUMENT,
                   absl::StrCat(file.string(), ": a [tokens.HASH] table is not named by a SHA-256"),
                   "`tollkeeper token create` adds a token");
    }
    ABSL_RETURN_IF_ERROR(directory.AddToken(section));
  }
  ABSL_RETURN_IF_ERROR(document.CheckAllRead());
  return directory;
}

absl::Status Directory::AddCaller(const settings::Section& section) {
  Caller caller{.name = section.name()};
  for (const Role role : {Role::kRead, Role::kWrite, Role::kAdmin}) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> patterns, section.Strings(NameOf(role)));
    for (const std::string& pattern : patterns) {
      const std::optional<Grant> grant = Grant::Parse(role, pattern);
      if (!grant) {
        return section.Invalid(NameOf(role),
                               absl::StrCat("has ", Quoted(pattern),
                                            R"(, which is not like "sales.eu", "sales.*" or "*")"));
      }
      caller.grants.push_back(*grant);
    }
  }
  const CallerPtr shared = callers_[section.name()] = std::make_shared<Caller>(std::move(caller));
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, section.Strings("certificates"));
  for (const std::string& name : names) {
    const CallerPtr& holder = certificates_.try_emplace(name, shared).first->second;
    if (holder == shared) continue;
    return section.Invalid("certificates",
                           absl::StrCat("has ", Quoted(name), ", as ", holder->name, " does"));
  }
  return absl::OkStatus();
}

absl::Status Directory::AddToken(const settings::Section& section) {
  ABSL_ASSIGN_OR_RETURN(const std::string name, section.String("caller"));
  ABSL_ASSIGN_OR_RETURN(const std::string expires, section.String("expires", ""));
  Token token;
  if (!expires.empty() && !absl::ParseTime(absl::RFC3339_full, expires, &token.expiry, nullptr)) {
    return section.Invalid("expires", R"(must be a time such as "2027-01-15T00:00:00Z")");
  }
  // Deleting a caller must revoke its tokens, and not make the file one that is refused.
  if (const auto caller = callers_.find(name); caller != callers_.end()) {
    token.caller = caller->second;
    tokens_[absl::AsciiStrToLower(section.name())] = std::move(token);
  }
  return absl::OkStatus();
}

absl::StatusOr<CallerPtr> Directory::ByToken(std::string_view token, absl::Time now) const {
  const auto found = tokens_.find(Sha256Hex(token));
  if (found != tokens_.end() && now < found->second.expiry) return found->second.caller;
  return Error(v1::UNAUTHENTICATED,
               found == tokens_.end() ? "the token is unknown or revoked" : "the token has expired",
               "an administrator can make one with `tollkeeper token create`");
}

absl::StatusOr<CallerPtr> Directory::ByCertificate(std::span<const std::string> names) const {
  CallerPtr caller;
  for (const std::string& name : names) {
    const auto found = certificates_.find(name);
    if (found == certificates_.end()) continue;
    if (caller != nullptr && caller != found->second) {
      return Error(v1::UNAUTHENTICATED, "the certificate has the names of two callers");
    }
    caller = found->second;
  }
  if (caller != nullptr) return caller;
  return Error(v1::UNAUTHENTICATED,
               absl::StrCat("no caller has the certificate of ", Quoted(names.front())),
               "send a token, or have the name added to a caller's `certificates`");
}

}  // namespace tollkeeper::access
