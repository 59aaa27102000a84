#include "server/sessions/write.h"

#include <xxhash.h>

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/sessions/history.h"
#include "server/sessions/records.h"
#include "server/store/request.h"

namespace tollkeeper::sessions {
namespace {

using v1::Session;
using v1::WriteRequest;

absl::StatusOr<backends::Expected> ExpectedOf(const WriteRequest::Completion& completion) {
  backends::Expected expected{.sha256 = absl::AsciiStrToLower(completion.sha256())};
  if (completion.has_size_bytes()) expected.size_bytes = completion.size_bytes();
  if (expected.sha256.empty() || (expected.sha256.size() == 64 &&
                                  std::ranges::all_of(expected.sha256, absl::ascii_isxdigit))) {
    return expected;
  }
  return Error(v1::INVALID_ARGUMENT, "the SHA-256 is not 64 hexadecimal digits");
}

}  // namespace

Writer::Writer(const Parts& parts, std::string actor)
    : parts_(parts),
      actor_(std::move(actor)),
      content_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  XXH3_64bits_reset(content_.get());
}

Writer::~Writer() = default;

absl::StatusOr<std::optional<Session>> Writer::Take(const WriteRequest& message) {
  if (message.has_start() == (hold_ != nullptr)) {
    return Error(v1::INVALID_ARGUMENT, "a write stream has one start, as its first message");
  }
  switch (message.step_case()) {
    case WriteRequest::kStart:
      ABSL_RETURN_IF_ERROR(Start(message.start()));
      return std::nullopt;
    case WriteRequest::kChunk:
    case WriteRequest::kPart:
      ABSL_RETURN_IF_ERROR(Append(message));
      return std::nullopt;
    case WriteRequest::kProgress:
      return std::nullopt;
    case WriteRequest::kCompletion:
      return Complete(message.completion());
    case WriteRequest::STEP_NOT_SET:
      break;
  }
  return Error(v1::INVALID_ARGUMENT, "a message of the write stream is empty");
}

absl::Status Writer::Start(const WriteRequest::Start& start) {
  start_ = start;
  hold_ = parts_.claims.Take(start.session_id());
  return parts_.store.Read([&](store::Snapshot& snapshot) -> absl::Status {
    const store::Request once(actor_, start.request_id(), start);
    repeated_ = once.has_id() && snapshot.Get(once.key()).has_value();
    if (repeated_) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const SessionRecord record,
                          Load(snapshot, start.session_id(), Step::kWrite));
    version_ = record.version();
    dry_run_ = record.session().dry_run();
    ABSL_ASSIGN_OR_RETURN(backend_, parts_.backends.Find(record.session().backend()));
    return absl::OkStatus();
  });
}

absl::Status Writer::Append(const WriteRequest& message) {
  const std::string& bytes = message.has_part() ? message.part() : message.chunk();
  if (!start_.request_id().empty()) XXH3_64bits_update(content_.get(), bytes.data(), bytes.size());
  if (repeated_) return absl::OkStatus();
  if (upload_ == nullptr) {
    ABSL_ASSIGN_OR_RETURN(upload_, backend_->StartUpload(version_));
  }
  return message.has_part() ? upload_->StartPart(bytes) : upload_->Append(bytes);
}

absl::StatusOr<Session> Writer::Complete(const WriteRequest::Completion& completion) {
  ABSL_ASSIGN_OR_RETURN(backends::Expected expected, ExpectedOf(completion));
  expected.hash_files = Archives(parts_) && !dry_run_;
  // Stands for the whole stream, however it was cut into chunks.
  WriteRequest body;
  body.set_chunk(absl::StrCat(start_.session_id(), "/", XXH3_64bits_digest(content_.get()), "/",
                              store::Fingerprint(completion)));
  if (!repeated_) {
    ABSL_RETURN_IF_ERROR(upload_ != nullptr ? upload_->Seal(version_, expected)
                                            : backend_->Seal(version_, expected));
    ABSL_RETURN_IF_ERROR(Failpoint("write.after_seal"));
  }

  bool ended = false;
  const auto change = [&](store::Transaction& transaction) -> absl::StatusOr<Session> {
    ABSL_ASSIGN_OR_RETURN(SessionRecord record, Load(transaction, start_.session_id()));
    ended = HasEnded(record.session().state());
    ABSL_RETURN_IF_ERROR(Allows(record, Step::kWrite));
    if (repeated_) return Error(v1::BUSY, "the request id expired while the stream was read");
    *record.mutable_version() = version_;
    record.mutable_session()->set_state(Session::STATE_SEALED);
    ExtendLease(record, transaction.now());
    Save(transaction, record);
    Announce(transaction, record.session(), v1::Event::KIND_SEALED, actor_);
    DisturbRivals(transaction, record);
    return record.session();
  };
  absl::StatusOr<Session> session =
      store::Request(actor_, start_.request_id(), body).Once(parts_.store, change);
  // It ended while this was sealing, so its clean-up may have come too early.
  if (ended && !repeated_ && ReasonOf(session.status()) == v1::WRONG_STATE) {
    backend_->Discard(version_).IgnoreError();
  }
  return session;
}

}  // namespace tollkeeper::sessions
