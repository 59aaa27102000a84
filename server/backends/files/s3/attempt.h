// Moves sealed data into production in one request, however many daemons try and wherever they
// stop.
//
// An attempt is a multipart upload to the target, filled beforehand. It can end in two ways only:
// completed, on condition that the target is still at its base, or aborted. After either, a paused
// daemon has nothing left to complete. The object carries the attempt's mark, which tells the two
// apart.
//
// Recovery completes the attempt if it can, and aborts it only if it cannot: not every server keeps
// an abort apart from a completion that is under way.
#pragma once

#include "absl/status/statusor.h"
#include "server/backends/files/s3/bucket.h"

namespace tollkeeper::backends::files::s3 {

// Records what the version's target holds now.
absl::Status RecordBase(Bucket& bucket, Version& version);

// Starts a new attempt, and fills it with the sealed data.
absl::Status FillAttempt(Bucket& bucket, Version& version);

struct Ending {
  // Ok if the attempt landed. Otherwise, why it never will.
  absl::Status outcome;
};

// Ends the version's attempt, and sets `published_ref` if it landed. An error: it may yet land.
absl::StatusOr<Ending> EndAttempt(Bucket& bucket, Version& version);

// Removes an object in staging. If it is the note of an attempt, that is aborted first, unless it
// is the one that published `ended`.
absl::Status RemoveStaged(Bucket& bucket, const Address& object, const Version& ended = {});

}  // namespace tollkeeper::backends::files::s3
