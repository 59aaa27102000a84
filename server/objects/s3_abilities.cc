#include "server/objects/s3_abilities.h"

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "server/core/error.h"

namespace tollkeeper::objects {
namespace {

constexpr std::string_view kTrialMark = "trial";
constexpr char kWrongEtag[] = "00000000000000000000000000000000";

// Whether the server said yes. An error if it did not say.
absl::StatusOr<bool> Accepted(const absl::Status& status) {
  if (status.ok() || ReasonOf(status) == v1::CONFLICT || IsRefusal(status)) return status.ok();
  return status;
}

absl::StatusOr<Multipart> Filled(S3Driver& s3, const Address& object) {
  ABSL_ASSIGN_OR_RETURN(Multipart upload, s3.Begin(object, kTrialMark));
  const absl::Status sent = s3.SendBytes("trial", upload);
  if (sent.ok()) return upload;
  s3.Abort(upload).IgnoreError();
  return sent;
}

absl::StatusOr<bool> Writes(S3Driver& s3, const Address& object,
                            const std::optional<Condition>& condition) {
  ABSL_ASSIGN_OR_RETURN(const Multipart upload, Filled(s3, object));
  const absl::Status status = s3.Complete(upload, condition).status();
  if (!status.ok()) s3.Abort(upload).IgnoreError();
  return Accepted(status);
}

absl::StatusOr<bool> CompletesAborted(S3Driver& s3, const Address& object) {
  ABSL_ASSIGN_OR_RETURN(const Multipart upload, Filled(s3, object));
  ABSL_RETURN_IF_ERROR(s3.Abort(upload));
  return Accepted(s3.Complete(upload).status());
}

absl::StatusOr<bool> HonoursConditions(S3Driver& s3, const Edition& existing) {
  ABSL_ASSIGN_OR_RETURN(const bool right, Writes(s3, existing.object, Condition{existing.etag}));
  ABSL_ASSIGN_OR_RETURN(const bool wrong, Writes(s3, existing.object, Condition{kWrongEtag}));
  ABSL_ASSIGN_OR_RETURN(const bool as_new, Writes(s3, existing.object, Condition{}));
  return right && !wrong && !as_new;
}

// Any failure counts as no, since the daemon can do without copies.
bool CopiesOnlyThat(S3Driver& s3, Edition source) {
  absl::StatusOr<Multipart> upload = s3.Begin(source.object);
  if (!upload.ok()) return false;
  const bool right = s3.SendCopy(source, *upload).ok();
  source.etag = kWrongEtag;
  const bool refuses_wrong = ReasonOf(s3.SendCopy(source, *upload)) == v1::CONFLICT;
  s3.Abort(*upload).IgnoreError();
  return right && refuses_wrong;
}

}  // namespace

absl::StatusOr<Abilities> TryAbilities(S3Driver& s3, const Address& scratch) {
  ABSL_ASSIGN_OR_RETURN(const bool completes_aborted, CompletesAborted(s3, scratch));
  const absl::Cleanup remove = [&] { s3.Remove(scratch).IgnoreError(); };
  ABSL_ASSIGN_OR_RETURN(const Multipart upload, Filled(s3, scratch));
  ABSL_RETURN_IF_ERROR(s3.Complete(upload).status());
  ABSL_ASSIGN_OR_RETURN(const std::optional<Edition> made, s3.Head(scratch));
  if (!made) return Error(v1::BACKEND_UNAVAILABLE, Missing(scratch).message());

  Abilities abilities;
  abilities.settles_uploads = !completes_aborted && made->mark == kTrialMark;
  abilities.conditional_copies = CopiesOnlyThat(s3, *made);
  ABSL_ASSIGN_OR_RETURN(abilities.conditional_writes, HonoursConditions(s3, *made));
  return abilities;
}

}  // namespace tollkeeper::objects
