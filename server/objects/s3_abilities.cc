#include "server/objects/s3_abilities.h"

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "server/base/crypto.h"
#include "server/core/error.h"

namespace tollkeeper::objects {
namespace {

constexpr char kWrongEtag[] = "00000000000000000000000000000000";

// Tries one write, and says whether it landed. The reply cannot tell: after a lost one, the SDK
// asks again and is refused.
absl::StatusOr<bool> Lands(S3Driver& s3, const Address& object,
                           const std::optional<Condition>& condition, bool aborted = false) {
  const std::string mark = RandomId();
  ABSL_ASSIGN_OR_RETURN(Multipart upload, s3.Begin(object, mark));
  absl::Cleanup abandon = [&] { s3.Abort(upload).IgnoreError(); };
  ABSL_RETURN_IF_ERROR(s3.SendBytes("trial", upload));
  if (aborted) {
    ABSL_RETURN_IF_ERROR(s3.Abort(upload));
  }
  const absl::Status status = s3.Complete(upload, condition).status();
  if (status.ok()) {
    std::move(abandon).Cancel();
    return true;
  }
  if (ReasonOf(status) != v1::CONFLICT && !IsRefusal(status)) return status;
  ABSL_ASSIGN_OR_RETURN(const std::optional<Edition> found, s3.Head(object));
  return found && found->mark == mark;
}

absl::StatusOr<bool> HonoursConditions(S3Driver& s3, const Edition& existing) {
  ABSL_ASSIGN_OR_RETURN(const bool right, Lands(s3, existing.object, Condition{existing.etag}));
  ABSL_ASSIGN_OR_RETURN(const bool wrong, Lands(s3, existing.object, Condition{kWrongEtag}));
  ABSL_ASSIGN_OR_RETURN(const bool over_it, Lands(s3, existing.object, Condition{}));
  ABSL_RETURN_IF_ERROR(s3.Remove(existing.object));
  ABSL_ASSIGN_OR_RETURN(const bool as_new, Lands(s3, existing.object, Condition{}));
  return right && !wrong && !over_it && as_new;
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
  ABSL_ASSIGN_OR_RETURN(const bool completes_aborted, Lands(s3, scratch, {}, /*aborted=*/true));
  const absl::Cleanup remove = [&] { s3.Remove(scratch).IgnoreError(); };
  ABSL_RETURN_IF_ERROR(Lands(s3, scratch, {}).status());
  ABSL_ASSIGN_OR_RETURN(const std::optional<Edition> made, s3.Head(scratch));
  if (!made) return Error(v1::BACKEND_UNAVAILABLE, Missing(scratch).message());

  Abilities abilities;
  abilities.settles_uploads = !completes_aborted && !made->mark.empty();
  abilities.conditional_copies = CopiesOnlyThat(s3, *made);
  ABSL_ASSIGN_OR_RETURN(abilities.conditional_writes, HonoursConditions(s3, *made));
  return abilities;
}

}  // namespace tollkeeper::objects
