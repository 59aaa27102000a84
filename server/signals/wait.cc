#include "server/signals/wait.h"

#include "absl/status/status_macros.h"
#include "server/core/error.h"
#include "server/core/time.h"
#include "server/signals/board.h"
#include "server/signals/ledger.h"

namespace tollkeeper::signals {
namespace {

class SignalWaiter : public Waiter {
 public:
  SignalWaiter(const v1::WaitRequest& request, v1::WaitResponse& response,
               absl::AnyInvocable<void(absl::Status)> done)
      : request_(request), response_(response), done_(std::move(done)) {}

  std::optional<Interest> Check(store::Snapshot& snapshot, bool last) override {
    std::vector<Readiness> answers = Ask(snapshot, request_.keys(), request_.requirement());
    Interest interest;
    interest.topics.reserve(answers.size());
    const bool fails_fast =
        request_.fail_fast() || FromProto(request_.grace()) > absl::ZeroDuration();
    size_t ready = 0;
    size_t failed = 0;
    for (const Readiness& answer : answers) {
      interest.topics.push_back(SignalTopic(answer.signal.table(), answer.signal.context()));
      if (answer.signal.ready()) ++ready;
      if (!fails_fast || !answer.failed_at) continue;
      const absl::Duration left = *answer.failed_at + FromProto(request_.grace()) - snapshot.now();
      if (left <= absl::ZeroDuration()) {
        ++failed;
      } else {
        interest.recheck = std::min(interest.recheck, left);
      }
    }

    if (ready >= (request_.any() ? 1 : answers.size())) {
      response_.set_result(v1::WaitResponse::RESULT_READY);
    } else if (failed >= (request_.any() ? answers.size() : 1)) {
      response_.set_result(v1::WaitResponse::RESULT_FAILED);
    } else if (last) {
      response_.set_result(v1::WaitResponse::RESULT_TIMED_OUT);
    } else {
      return interest;
    }
    response_.clear_signals();
    for (Readiness& answer : answers) *response_.add_signals() = std::move(answer.signal);
    response_.set_revision(snapshot.head().newest().revision());
    return std::nullopt;
  }

  void Finish(absl::Status status) override { done_(std::move(status)); }

  std::vector<v1::SignalKey> Awaited() const override {
    return {request_.keys().begin(), request_.keys().end()};
  }

 private:
  const v1::WaitRequest& request_;
  v1::WaitResponse& response_;
  absl::AnyInvocable<void(absl::Status)> done_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Waiter>> MakeWaiter(const v1::WaitRequest& request,
                                                   v1::WaitResponse& response,
                                                   absl::AnyInvocable<void(absl::Status)> done) {
  if (request.keys().empty()) return Error(v1::INVALID_ARGUMENT, "the wait names no table");
  ABSL_RETURN_IF_ERROR(ValidateKeys(request.keys()));
  if (std::min(FromProto(request.timeout()), FromProto(request.grace())) < absl::ZeroDuration()) {
    return Error(v1::INVALID_ARGUMENT, "the wait's timeout or grace period is negative");
  }
  return std::make_unique<SignalWaiter>(request, response, std::move(done));
}

}  // namespace tollkeeper::signals
