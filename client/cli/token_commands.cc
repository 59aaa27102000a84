// Bearer tokens: token. It edits the access file, and calls no daemon.
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/invocation.h"
#include "client/cli/output.h"
#include "cmake/safe_toml.h"
#include "google/protobuf/struct.pb.h"

namespace tollkeeper::cli {
namespace {

using client::Invalid;
using Bytes256 = std::array<unsigned char, 32>;

std::string Hex(const Bytes256& bytes) {
  return absl::BytesToHexString(std::string(bytes.begin(), bytes.end()));
}

std::string TomlString(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

// These two hold to the daemon's rules, since it would refuse the whole file.
bool IsCallerName(std::string_view name) {
  return !name.empty() && name.size() <= 128 && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.@").contains(c);
  });
}

bool IsPattern(std::string_view pattern) {
  std::string name(pattern);
  if (name.ends_with('*')) name.back() = 'x';
  const std::string dotted = absl::StrCat(".", name, ".");
  return name.size() <= 200 && Printable(name) == name &&
         name.find_first_of("*/\\") == std::string::npos && !dotted.contains("..") &&
         !dotted.contains(". ") && !dotted.contains(" .");
}

// The lines of a [callers.NAME] table.
absl::StatusOr<std::string> Roles(const Invocation& in) {
  std::string lines;
  for (const std::string role : {"read", "write", "admin"}) {
    std::vector<std::string> patterns;
    for (const std::string& pattern : in.All("--" + role)) {
      if (!IsPattern(pattern)) {
        return Invalid(absl::StrCat("--", role, ": \"", pattern,
                                    R"(" is not like "sales.eu", "sales.*" or "*")"));
      }
      patterns.push_back(TomlString(pattern));
    }
    if (!patterns.empty())
      absl::StrAppend(&lines, role, " = [", absl::StrJoin(patterns, ", "), "]\n");
  }
  return lines;
}

absl::StatusOr<toml::table> ParseFile(const std::string& file, const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return Invalid(absl::StrCat(file, ":", error.source().begin.line, ": ", error.description()));
  }
}

absl::StatusOr<Exit> Create(Invocation& in) {
  const std::string name = in.Get("NAME");
  const std::string file = in.Get("--file");
  if (!IsCallerName(name)) return Invalid("a caller is named with letters, digits and -_.@");
  if (file.empty() || file == "-") return Invalid("--file must name the daemon's access.file");
  ABSL_ASSIGN_OR_RETURN(const std::string roles, Roles(in));
  ABSL_ASSIGN_OR_RETURN(const absl::Duration life,
                        in.Duration("--expires", absl::InfiniteDuration()));
  std::string text;
  if (std::error_code error; std::filesystem::exists(file, error)) {
    ABSL_ASSIGN_OR_RETURN(text, ReadInput(file, "the access file"));
  }
  ABSL_ASSIGN_OR_RETURN(const toml::table document, ParseFile(file, text));
  if (const bool known = document["callers"][name].is_table(); known != roles.empty()) {
    return known ? Invalid(absl::StrCat(name, " has its roles in ", file, " already"),
                           "leave the roles out to add a token, or edit the file to change them")
                 : Invalid(absl::StrCat(name, " is a new caller, and needs a role"),
                           "give --read, --write or --admin");
  }

  Bytes256 bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) return absl::InternalError("no random bytes");
  // The prefix lets a scanner find one that has leaked.
  const std::string token = "tollkeeper_" + Hex(bytes);
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), bytes.data());
  const auto stamp = [](absl::Time time) {
    return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
  };
  std::string added;
  if (!roles.empty()) absl::StrAppend(&added, "\n[callers.", TomlString(name), "]\n", roles);
  absl::StrAppend(&added, "\n# Made at ", stamp(absl::Now()), ".\n[tokens.", Hex(bytes),
                  "]\ncaller = ", TomlString(name), "\n");
  if (life != absl::InfiniteDuration()) {
    absl::StrAppend(&added, "expires = \"", stamp(absl::Now() + life), "\"\n");
  }
  ABSL_RETURN_IF_ERROR(ParseFile(file, text + added).status());
  if (!(std::ofstream(file, std::ios::app) << added << std::flush)) {
    return Invalid(absl::StrCat("cannot write ", file));
  }

  google::protobuf::Struct json;
  (*json.mutable_fields())["caller"].set_string_value(name);
  (*json.mutable_fields())["token"].set_string_value(token);
  (*json.mutable_fields())["sha256"].set_string_value(Hex(bytes));
  in.json() ? PrintJson(json) : PrintLine(token);
  return Exit::kDone;
}

}  // namespace

void AddTokenCommands(CommandTree& tree) {
  tree.append_range(CommandTree{
      {.name = "token", .summary = "Make bearer tokens"},
      {.name = "token create",
       .summary = "Print a new token, and add its hash to the access file",
       .details = "TABLES is one table, a prefix such as 'sales.*', or '*'. Each role includes "
                  "those before it.\nTo revoke a token, delete its entry from the file.",
       .options = {{{"NAME", "", "The caller, as events will name it"},
                    {"--file", "FILE", "The daemon's access.file; it is made if need be"},
                    {"--read", "TABLES", "Let a new caller read these", true},
                    {"--write", "TABLES", "Let it publish them", true},
                    {"--admin", "TABLES", "Let it administer them", true},
                    {"--expires", "DURATION",
                     "The token's life, such as 90d; by default, no end"}}},
       .run = Create},
  });
}

}  // namespace tollkeeper::cli
