#pragma once

#include <grpcpp/alarm.h>

#include <memory>
#include <mutex>
#include <optional>

#include "absl/time/clock.h"
#include "server/api/calls.h"

namespace tollkeeper::api {

// A call with one answer that may take minutes. Until then, it sends empty messages.
template <typename Reply>
class LongCall : public grpc::ServerWriteReactor<Reply> {
 public:
  // `work` is as for Calls::Unary().
  template <typename Work>
  static LongCall* Start(Calls& calls, Lane lane, grpc::CallbackServerContext& context,
                         const google::protobuf::Message& request, Work work) {
    const std::shared_ptr<LongCall> self(new LongCall(calls, lane, request));
    self->self_ = self;
    if (const absl::Status room = self->place_.Take(); !room.ok()) {
      self->End(room);
      return self.get();
    }
    self->Arm();
    calls.Admit(context, request, [self, &calls, lane, &request, work](const Admission& caller) {
      if (!caller.ok()) return self->End(caller.status());
      calls.Run(lane, [self, &request, work, caller = *caller] {
        absl::StatusOr<Reply> reply = work(caller->name);
        if (reply.ok()) access::Screen(*caller, request, *reply);
        self->End(std::move(reply));
      });
    });
    return self.get();
  }

 private:
  LongCall(Calls& calls, Lane lane, const google::protobuf::Message& request)
      : call_(calls.Begin(request)),
        place_(lane == Lane::kAudit ? calls.quotas().audits : calls.quotas().calls) {}

  // The last alarm's callback may still be running, so each beat has its own.
  void Arm() {
    alarm_ = std::make_unique<grpc::Alarm>();
    alarm_->Set(absl::ToChronoTime(absl::Now() + kHeartbeatInterval),
                [weak = std::weak_ptr(self_)](bool due) {
                  if (const auto self = due ? weak.lock() : nullptr) self->Beat();
                });
  }

  void Beat() {
    {
      const std::scoped_lock lock(mutex_);
      if (result_) return;
      writing_ = true;
    }
    this->StartWrite(&Reply::default_instance());
  }

  void OnWriteDone(bool ok) override {
    {
      const std::scoped_lock lock(mutex_);
      writing_ = false;
      if (!result_) return ok ? Arm() : void();
    }
    SendResult();
  }

  void End(absl::StatusOr<Reply> result) {
    place_.Release();
    {
      const std::scoped_lock lock(mutex_);
      result_ = std::move(result);
      if (writing_) return;
    }
    SendResult();
  }

  void SendResult() {
    if (!result_->ok()) return this->Finish(call_.End(result_->status()));
    this->StartWriteAndFinish(&**result_, {}, call_.End(absl::OkStatus()));
  }

  void OnDone() override { std::exchange(self_, nullptr); }

  const Call call_;
  Quota::Share place_;
  // Keeps it alive until gRPC is done with it.
  std::shared_ptr<LongCall> self_;
  std::unique_ptr<grpc::Alarm> alarm_;

  // gRPC allows one write at a time, so the result may have to wait for a heartbeat.
  std::mutex mutex_;
  bool writing_ = false;
  std::optional<absl::StatusOr<Reply>> result_;
};

}  // namespace tollkeeper::api
