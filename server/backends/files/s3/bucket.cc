#include "server/backends/files/s3/bucket.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/crypto.h"
#include "server/core/error.h"

namespace tollkeeper::backends::files::s3 {

Address AddressOf(const Path& path) {
  std::pair<std::string, std::string> parts =
      absl::StrSplit(absl::StripPrefix(path.native(), "/"), absl::MaxSplits('/', 1));
  return {std::move(parts.first), std::move(parts.second)};
}

Bucket::Bucket(const Options& options)
    : layout_(options.layout),
      require_conditions_(options.require_conditions),
      driver_(options.s3),
      cache_(options.cache.folder, options.cache.bytes) {}

Address Bucket::Staged(const Version& version, std::string_view name) const {
  return AddressOf(SessionFolder(layout_.staging, version) / name);
}

absl::StatusOr<objects::Abilities> Bucket::TryServer() {
  // Named like a session's, so that a sweep finds what a killed trial left.
  Version nobody;
  nobody.set_session_id(RandomId());
  ABSL_ASSIGN_OR_RETURN(const objects::Abilities abilities,
                        TryAbilities(driver_, Staged(nobody, "trial")));
  const std::scoped_lock lock(mutex_);
  abilities_.reset();
  if (!abilities.settles_uploads) {
    return Error(v1::UNSUPPORTED,
                 "the S3 server completes aborted uploads or drops their metadata, so an "
                 "interrupted publish could not be settled",
                 "use another server, or folders on disk");
  }
  if (!abilities.conditional_writes && require_conditions_) {
    return Error(v1::UNSUPPORTED,
                 "the S3 server does not honour If-Match and If-None-Match on a multipart upload, "
                 "so a publish could overwrite what another program has just written",
                 "if only Tollkeeper writes there, set require_conditions = false for the backend");
  }
  abilities_ = abilities;
  return abilities;
}

absl::StatusOr<objects::Abilities> Bucket::Abilities() {
  if (const std::scoped_lock lock(mutex_); abilities_) return *abilities_;
  return TryServer();
}

absl::StatusOr<std::vector<Edition>> Bucket::Published(std::string_view table,
                                                       const Context& context) {
  const Address stem = AddressOf(layout_.Stem(table, context));
  ABSL_ASSIGN_OR_RETURN(std::vector<Edition> found,
                        driver_.Matching({stem.bucket, stem.path + "."}));
  // The others are tables whose names go on after a dot.
  std::erase_if(found, [&](const Edition& edition) {
    const std::string_view name = absl::StripSuffix(edition.object.path, "/");
    return !std::ranges::contains(kSuffixes, name.substr(stem.path.size()));
  });
  return found;
}

}  // namespace tollkeeper::backends::files::s3
