// Where a table's versions live.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/core/file_set.h"
#include "server/core/source.h"
#include "server/core/version.pb.h"
#include "tollkeeper/v1/backend.pb.h"

namespace tollkeeper::backends {

// What the writer says that its data is. A mismatch is INVALID_DATA.
struct Expected {
  std::optional<int64_t> size_bytes;
  // In lower-case hexadecimal, or empty. Of a folder: of its parts' bytes, in the order sent.
  std::string sha256;
  // The archive will ask for SealedFiles(), so hash each file while sealing it.
  bool hash_files = false;
};

inline constexpr std::string_view kPinTagPrefix = "tollkeeper-pin-";

// An entry of the version's state, or nothing.
std::string StateOf(const Version& version, std::string_view key);

inline constexpr size_t kIdDigits = 24;

// Whether `text` has the form of a session's id, and so is safe in a path or a name.
bool IsId(std::string_view text);

// Bytes on their way in, in constant memory. Destroying it unsealed discards them.
class Upload {
 public:
  virtual ~Upload() = default;

  // Makes the version a folder, and starts its next part. `name` is the caller's text.
  virtual absl::Status StartPart(std::string_view name) = 0;
  virtual absl::Status Append(std::string_view bytes) = 0;

  // As Backend::Seal(), for the bytes given here.
  virtual absl::Status Seal(Version& version, const Expected& expected) = 0;
};

// Plays the writer and the reader for the backend contract, on a scratch table whose only column is
// the integer `id`. Used by one thread at a time.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Readies an empty table, or one that a first publish will create, and returns its full name.
  // `name` is a plain lower-case identifier that no table has.
  virtual absl::StatusOr<std::string> CreateTable(std::string_view name) = 0;

  // Puts rows at the version's ref, as a writer would. After a seal it may fail.
  virtual absl::Status Write(const Version& version, std::span<const int64_t> ids) = 0;

  // What a reader finds in production, in any order. Nothing, if there is no such table yet.
  virtual absl::StatusOr<std::vector<int64_t>> ReadPublished(std::string_view table) = 0;

  virtual absl::Status DropTable(std::string_view table) = 0;
};

// Safe to share between threads. Several daemons may drive one backend, any of them may be killed
// or paused between any two steps, and so calls for one version can repeat and overlap. The daemon
// stores a changed `version` only if the call succeeded and no other got there first.
//
// Trouble reaching the storage is BACKEND_UNAVAILABLE or NO_SPACE. Errors hold no credential.
class Backend {
 public:
  virtual ~Backend() = default;

  // Its guarantees. The registry fills in `name`, `kind` and `is_default`.
  virtual v1::Backend Describe() = 0;

  // Whether the storage can be reached and used. It changes no table.
  virtual absl::Status Probe() = 0;

  // What publishing `version` would change. Only the daemon's fields are set, and no storage is
  // touched. UNSUPPORTED or INVALID_NAME: the backend cannot hold such a version.
  virtual absl::StatusOr<Target> TargetOf(const Version& version) const = 0;

  // Makes a place for the writer, sets `ref`, and notes the base that the version starts from.
  virtual absl::Status Create(Version& version) = 0;

  // Called when a sealed version that had no context was given one, with its new `target`.
  virtual absl::Status Retarget(Version& /*version*/) { return absl::OkStatus(); }

  // UNSUPPORTED by default.
  virtual absl::StatusOr<std::unique_ptr<Upload>> StartUpload(const Version& version);

  // Takes what is at the ref out of the writer's reach, and sets `sealed_ref`. A second call never
  // changes the data of a `version` that the first one returned.
  // NOTHING_WRITTEN, INVALID_DATA: the writer may try again.
  virtual absl::Status Seal(Version& version, const Expected& expected) = 0;

  // The sealed data, for an audit.
  virtual absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& version) = 0;

  // A table as it is in production, with SCOPE_TARGET as its rows. NOT_FOUND if there is none.
  virtual absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view table,
                                                                  const Context& context) = 0;

  // For a backend whose versions are files, which the archive then keeps and a revert uploads
  // again: those of a sealed version, with any hashes from the seal, and those that are in
  // production. UNSUPPORTED by default. NOT_FOUND if nothing is published.
  virtual absl::StatusOr<FileSet> SealedFiles(const Version& version);
  virtual absl::StatusOr<FileSet> PublishedFiles(std::string_view table, const Context& context);

  // For a backend that keeps its own history. In place of a writer and Seal(), it makes a created
  // `version` hold its whole target as the publish of `earlier` left it.
  // UNSUPPORTED by default. NOT_FOUND if that data is gone.
  virtual absl::Status Restore(Version& version, const Version& earlier);

  // For a backend with time travel: `label` if it names a published version that can still be read;
  // for an empty one the current version's, and for a tag from SetTag() that of what it keeps.
  // UNSUPPORTED by default. NOT_FOUND if there is none.
  virtual absl::StatusOr<std::string> FindVersion(std::string_view table, std::string_view label);

  // Keeps a version that FindVersion() gave from expiring, or with an empty `label` stops doing so.
  // Harmless to repeat. `tag` starts with kPinTagPrefix.
  virtual absl::Status SetTag(std::string_view table, std::string_view tag, std::string_view label);

  // The slow part of a publish, such as a copy to another device. It runs before the intent is
  // recorded, and changes nothing that a reader sees. What it makes belongs to this attempt alone:
  // another Prepare() must not bring back what Recover() fenced.
  virtual absl::Status Prepare(Version& /*version*/) { return absl::OkStatus(); }

  // Makes each version its table's current data, durably, provided that production is still at its
  // base, and sets `published_ref`. More than one comes only with `publishes_groups`. Repeating a
  // call that landed succeeds, and changes nothing.
  //
  // CONFLICT: production moved, and nothing changed.
  // Any other error: it may have landed, and the daemon calls Recover().
  virtual absl::Status Publish(std::span<Version> versions) = 0;

  // Settles a Publish() whose outcome is unknown, and which a paused daemon may still resume.
  // True: all of it has landed, perhaps just now, and `published_ref` is set.
  // False: none has, and none ever can, because the attempt was fenced before looking.
  // An error: still unknown, to be asked again.
  virtual absl::StatusOr<bool> Recover(std::span<Version> versions) = 0;

  // Removes whatever is staged for a session that has ended, published or not. Harmless to repeat.
  virtual absl::Status Discard(const Version& version) = 0;

  // Removes what was staged before `before` by sessions that are not live, and says what it was.
  virtual absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time before, absl::FunctionRef<bool(std::string_view session_id)> is_live) = 0;

  // Lets the contract run. Without one, the rules that need rows are skipped. It must not outlive
  // the backend.
  virtual std::unique_ptr<Sampler> NewSampler() { return nullptr; }
};

}  // namespace tollkeeper::backends
