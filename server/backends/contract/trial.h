// Plays the daemon, a writer and a reader against one backend, and cleans up after them.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backends/backend.h"

namespace tollkeeper::backends {

// The values of a scratch table's one column, sorted.
using Ids = std::vector<int64_t>;

// The versions that it returns last as long as it does. Used by one thread at a time.
class Trial {
 public:
  Trial(Backend& backend, Sampler& sampler) : backend_(backend), sampler_(sampler) {}

  Backend& backend() { return backend_; }
  Sampler& sampler() { return sampler_; }

  // UNSUPPORTED if the sampler may not make one.
  absl::StatusOr<std::string> NewTable();

  // By default it replaces the table, or appends if the backend can only append.
  absl::StatusOr<Version*> Open(const std::string& table,
                                v1::WriteMode mode = v1::WRITE_MODE_UNSPECIFIED);

  // Opens, writes and seals.
  absl::StatusOr<Version*> Stage(const std::string& table, const Ids& ids,
                                 v1::WriteMode mode = v1::WRITE_MODE_UNSPECIFIED);

  // Stages and prepares.
  absl::StatusOr<Version*> Ready(const std::string& table, const Ids& ids,
                                 v1::WriteMode mode = v1::WRITE_MODE_UNSPECIFIED);

  // Publishes a copy, as a daemon would that then died: `version` learns nothing.
  absl::Status Publish(Version version);
  absl::StatusOr<bool> Recover(Version version);

  // A whole session, from opening to discarding.
  absl::Status Load(const std::string& table, const Ids& ids,
                    v1::WriteMode mode = v1::WRITE_MODE_UNSPECIFIED);

  // As Load(), in the default mode, and gives the version as a revert will be told of it.
  absl::StatusOr<Version*> Published(const std::string& table, const Ids& ids);

  // Opens a version, and restores `earlier` in it.
  absl::StatusOr<Version*> Restored(const Version& earlier);

  // Fails unless a reader finds `ids`. `when` reads like "after a rollback".
  absl::Status ExpectRows(const std::string& table, const Ids& ids, std::string_view when);

  // Discards every version and drops every table.
  absl::Status CleanUp();

 private:
  absl::Status Finish(Version& version);

  Backend& backend_;
  Sampler& sampler_;
  std::vector<std::string> tables_;
  std::deque<Version> versions_;
};

// Ok if `holds`. Otherwise a broken rule, which `complaint` explains.
absl::Status Expect(bool holds, std::string_view complaint);

}  // namespace tollkeeper::backends
