#include "server/objects/address.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::objects {
namespace {

bool IsBucket(std::string_view name) {
  return !name.empty() && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
         });
}

}  // namespace

absl::StatusOr<Address> Address::Parse(std::string_view url) {
  const auto refuse = [&](std::string_view why) {
    return Error(v1::UNSUPPORTED, absl::StrCat("the location ", Quoted(url), " ", why));
  };
  if (url.contains('\0') || !IsUtf8(url)) return refuse("is not text");
  for (const std::string_view part : absl::StrSplit(url, '/')) {
    if (part == "..") return refuse(R"(has a ".." part)");
  }

  std::string_view rest = url;
  for (const std::string_view scheme : {"s3://", "s3a://", "s3n://"}) {
    if (!absl::ConsumePrefix(&rest, scheme)) continue;
    std::pair<std::string, std::string> parts = absl::StrSplit(rest, absl::MaxSplits('/', 1));
    if (!IsBucket(parts.first)) return refuse("names no valid bucket");
    return Address{std::move(parts.first), std::move(parts.second)};
  }
  // Hadoop writes file:/path.
  if (!absl::ConsumePrefix(&rest, "file://")) absl::ConsumePrefix(&rest, "file:");
  if (!rest.starts_with('/')) return refuse("is neither an absolute path nor an S3 URL");
  return Address{.path = std::string(rest)};
}

bool Address::Contains(const Address& other) const {
  const std::string_view folder = absl::StripSuffix(path, "/");
  std::string_view rest = other.path;
  return bucket == other.bucket && absl::ConsumePrefix(&rest, folder) &&
         (folder.empty() || rest.empty() || rest.starts_with('/'));
}

std::string Address::ToString() const {
  return is_local() ? AsUtf8(path) : absl::StrCat("s3://", bucket, "/", path);
}

}  // namespace tollkeeper::objects
