#include "server/backends/files/s3/attempt.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/backends/files/s3/sealing.h"
#include "server/backends/files/sealing.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"

namespace tollkeeper::backends::files::s3 {
namespace {

using objects::Multipart;

constexpr std::string_view kBaseKey = "base";
constexpr std::string_view kMarkKey = "mark";
constexpr std::string_view kUploadKey = "upload";
constexpr std::string_view kPartsKey = "parts";
// The ETag that the attempt may replace, or empty for no object. Unset if the server cannot tell.
constexpr std::string_view kConditionKey = "condition";

// A note holds the upload's id and its key, a line each.
constexpr std::string_view kNoteSuffix = ".attempt";
constexpr int64_t kMaxNoteBytes = 16 << 10;

Address Destination(const Bucket& bucket, const Version& version) {
  return AddressOf(bucket.layout().Stem(version.table(), version.context()) +=
                   SealedSuffix(version));
}

// Changes when any of the objects is written, added or removed.
std::string Fingerprint(const std::vector<Edition>& editions) {
  Sha256 sha256;
  for (const Edition& edition : editions) {
    sha256.Update(absl::StrCat(edition.object.path, "\n", edition.etag, "\n", edition.size, "\n"));
  }
  return sha256.Finish();
}

absl::Status Moved(const Address& target) {
  return Error(v1::CONFLICT,
               absl::StrCat(target.ToString(), " changed while this session was open"),
               "nothing was published; run the load again");
}

// What production has for the version's target, which must still be its base.
absl::StatusOr<std::vector<Edition>> AtBase(Bucket& bucket, const Version& version) {
  ABSL_ASSIGN_OR_RETURN(auto now, bucket.Published(version.table(), version.context()));
  if (Fingerprint(now) != StateOf(version, kBaseKey)) return Moved(Destination(bucket, version));
  return now;
}

absl::StatusOr<bool> HasLanded(Bucket& bucket, const Multipart& attempt, const Version& version) {
  ABSL_ASSIGN_OR_RETURN(const auto target, bucket.driver().Head(attempt.object));
  return target && target->mark == StateOf(version, kMarkKey);
}

absl::Status CompleteAtBase(Bucket& bucket, const Multipart& attempt, const Version& version) {
  ABSL_RETURN_IF_ERROR(AtBase(bucket, version).status());
  ABSL_RETURN_IF_ERROR(Failpoint("s3.before_publish"));
  std::optional<objects::Condition> condition;
  if (version.state().contains(kConditionKey)) condition = {StateOf(version, kConditionKey)};
  const absl::Status status = bucket.driver().Complete(attempt, condition).status();
  return ReasonOf(status) == v1::CONFLICT ? Moved(attempt.object) : status;
}

absl::Status Fill(Bucket& bucket, const Version& version, bool by_copy, Multipart& attempt) {
  if (!by_copy) {
    ABSL_ASSIGN_OR_RETURN(const FileSet copy, SealedCopy(bucket, version));
    return bucket.driver().SendFile(copy.files.front().path, attempt);
  }
  ABSL_ASSIGN_OR_RETURN(const Edition sealed, SealedObject(bucket, version));
  const absl::Status status = bucket.driver().SendCopy(sealed, attempt);
  // It was the sealed data that changed, and not production.
  return ReasonOf(status) == v1::CONFLICT ? Error(v1::INVALID_DATA, status.message()) : status;
}

}  // namespace

absl::Status RecordBase(Bucket& bucket, Version& version) {
  ABSL_ASSIGN_OR_RETURN(const auto base, bucket.Published(version.table(), version.context()));
  (*version.mutable_state())[kBaseKey] = Fingerprint(base);
  return absl::OkStatus();
}

absl::Status FillAttempt(Bucket& bucket, Version& version) {
  ABSL_ASSIGN_OR_RETURN(const objects::Abilities abilities, bucket.Abilities());
  ABSL_ASSIGN_OR_RETURN(const std::vector<Edition> base, AtBase(bucket, version));
  const Address target = Destination(bucket, version);
  for (const Edition& old : base) {
    // Removing it would be a second step, which a paused daemon could take on a later version.
    if (old.object.path == target.path) continue;
    return Error(v1::UNSUPPORTED,
                 absl::StrCat("S3 cannot replace ", old.object.ToString(), " with ",
                              target.ToString(), " in one step"),
                 "keep the format and compression, or remove the old one and run the load again");
  }

  const std::string mark = RandomId();
  ABSL_ASSIGN_OR_RETURN(Multipart attempt, bucket.driver().Begin(target, mark));
  absl::Status status =
      bucket.driver().Write(bucket.Staged(version, absl::StrCat(mark, kNoteSuffix)),
                            absl::StrCat(attempt.id, "\n", target.path));
  if (status.ok()) status = Fill(bucket, version, abilities.conditional_copies, attempt);
  if (!status.ok()) {
    bucket.driver().Abort(attempt).IgnoreError();
    return status;
  }
  auto& state = *version.mutable_state();
  state[kMarkKey] = mark;
  state[kUploadKey] = attempt.id;
  state[kPartsKey] = absl::StrJoin(attempt.parts, " ");
  state.erase(kConditionKey);
  if (abilities.conditional_writes) state[kConditionKey] = base.empty() ? "" : base.front().etag;
  return absl::OkStatus();
}

absl::StatusOr<Ending> EndAttempt(Bucket& bucket, Version& version) {
  if (!IsId(StateOf(version, kMarkKey))) {
    return Ending{Error(v1::WRONG_STATE, "the version was not prepared")};
  }
  const Multipart attempt{.object = Destination(bucket, version),
                          .id = StateOf(version, kUploadKey),
                          .parts = absl::StrSplit(StateOf(version, kPartsKey), ' ')};
  const absl::Status completed = CompleteAtBase(bucket, attempt, version);
  if (!completed.ok()) {
    // What was in the way may be this very attempt.
    ABSL_ASSIGN_OR_RETURN(bool landed, HasLanded(bucket, attempt, version));
    if (!landed) {
      if (ReasonOf(completed) != v1::CONFLICT && !objects::IsRefusal(completed)) return completed;
      ABSL_RETURN_IF_ERROR(bucket.driver().Abort(attempt));
      ABSL_ASSIGN_OR_RETURN(landed, HasLanded(bucket, attempt, version));
    }
    if (!landed) return Ending{completed};
  }
  version.set_published_ref(attempt.object.ToString());
  return Ending{};
}

absl::Status RemoveStaged(Bucket& bucket, const Address& object, const Version& ended) {
  const bool landed = !ended.published_ref().empty() &&
                      object.path.ends_with(absl::StrCat(StateOf(ended, kMarkKey), kNoteSuffix));
  if (object.path.ends_with(kNoteSuffix) && !landed) {
    const absl::StatusOr<std::string> note = bucket.driver().Read(object, kMaxNoteBytes);
    if (ReasonOf(note.status()) == v1::BACKEND_UNAVAILABLE) return note.status();
    const std::pair<std::string, std::string> lines =
        absl::StrSplit(note.value_or(""), absl::MaxSplits('\n', 1));
    // Writers can put anything in staging, and no note may lead outside production.
    const Address publish = AddressOf(bucket.layout().publish);
    const auto target = Address::Parse(absl::StrCat("s3://", publish.bucket, "/", lines.second));
    if (!lines.first.empty() && !lines.second.empty() && target.ok() && publish.Contains(*target)) {
      ABSL_RETURN_IF_ERROR(bucket.driver().Abort({.object = *target, .id = lines.first}));
    }
  }
  return bucket.driver().Remove(object);
}

}  // namespace tollkeeper::backends::files::s3
