#include "server/api/session_streams.h"

#include <atomic>

#include "absl/time/clock.h"
#include "server/base/periodic.h"
#include "server/core/error.h"
#include "server/sessions/audit.h"
#include "server/sessions/write.h"

namespace tollkeeper::api {
namespace {

constexpr absl::Duration kProgressInterval = absl::Milliseconds(200);

// Reads the next message only once the last is on its way to disk, which bounds its memory.
class WriteStream : public grpc::ServerReadReactor<v1::WriteRequest> {
 public:
  WriteStream(const Wiring& wiring, grpc::CallbackServerContext& context, v1::Session& reply)
      : wiring_(wiring), context_(context), reply_(reply), call_(wiring.calls.Begin(message_)) {
    absl::Status status = wiring.calls.Identify(context).status();
    if (status.ok()) status = stream_.Take();
    status.ok() ? StartRead(&message_) : End(status);
  }

 private:
  void OnReadDone(bool ok) override {
    if (ok && !writer_ && message_.has_start()) {
      return wiring_.calls.Admit(context_, message_, [this](const Admission& caller) {
        if (!caller.ok()) return End(caller.status());
        writer_.emplace(wiring_.parts, (*caller)->name);
        OnReadDone(true);
      });
    }
    wiring_.calls.Run(Lane::kBlocking, [this, ok] {
      absl::StatusOr<std::optional<v1::Session>> sealed = Take(ok);
      if (sealed.ok() && !*sealed) return StartRead(&message_);
      if (sealed.ok()) {
        reply_.Swap(&**sealed);
        bytes_.Settle(reply_.size_bytes());
      }
      End(sealed.status());
    });
  }

  absl::StatusOr<std::optional<v1::Session>> Take(bool arrived) {
    if (!arrived) {
      return Error(v1::INVALID_ARGUMENT,
                   "the stream ended before its completion, so nothing was sealed");
    }
    if (!writer_) {
      return Error(v1::INVALID_ARGUMENT, "a write stream has one start, as its first message");
    }
    if (message_.has_chunk()) {
      ABSL_RETURN_IF_ERROR(bytes_.Take(std::ssize(message_.chunk())));
    }
    return writer_->Take(message_);
  }

  void End(const absl::Status& status) {
    writer_.reset();
    bytes_.Release();
    stream_.Release();
    Finish(call_.End(status));
  }

  void OnDone() override { delete this; }

  const Wiring wiring_;
  grpc::CallbackServerContext& context_;
  v1::Session& reply_;
  v1::WriteRequest message_;
  const Call call_;
  Quota::Share stream_{wiring_.calls.quotas().streams};
  Quota::Share bytes_{wiring_.calls.quotas().staged_bytes};
  std::optional<sessions::Writer> writer_;
};

}  // namespace

class AuditStreams::Stream : public grpc::ServerWriteReactor<v1::AuditResponse> {
 public:
  Stream(AuditStreams& owner, grpc::CallbackServerContext& context, const v1::AuditRequest& request)
      : owner_(owner), call_(owner.wiring_.calls.Begin(request)) {
    if (const absl::Status room = place_.Take(); !room.ok()) {
      End(room);
      return;
    }
    owner.wiring_.calls.Admit(context, request, [this, &request](const Admission& caller) {
      if (!caller.ok()) return End(caller.status());
      owner_.wiring_.calls.Run(Lane::kBlocking, [this, &request, caller = *caller] {
        audit_.emplace(owner_.wiring_.parts, request, caller->name);
        Begin();
      });
    });
  }

  // Called under the owner's mutex, and only while the audit runs.
  void Tick() {
    const double fraction = fraction_;
    {
      const std::scoped_lock lock(mutex_);
      if (writing_ ||
          (fraction == message_.progress().fraction() && absl::Now() < heartbeat_due_)) {
        return;
      }
      writing_ = true;
    }
    heartbeat_due_ = absl::Now() + kHeartbeatInterval;
    message_.mutable_progress()->set_fraction(fraction);
    StartWrite(&message_);
  }

 private:
  void Begin() {
    absl::StatusOr<std::optional<v1::Session>> first = audit_->Begin();
    if (!first.ok()) return End(first.status());
    if (*first) return End(**std::move(first));
    {
      const std::scoped_lock lock(owner_.mutex_);
      owner_.running_.insert(this);
    }
    owner_.wiring_.calls.Run(Lane::kAudit, [this] {
      End(audit_->Run(stop_.get_token(), [this](double fraction) { fraction_ = fraction; }));
    });
  }

  void End(absl::StatusOr<v1::Session> result) {
    audit_.reset();
    place_.Release();
    {
      const std::scoped_lock lock(owner_.mutex_);
      owner_.running_.erase(this);
    }
    {
      const std::scoped_lock lock(mutex_);
      result_ = std::move(result);
      if (writing_) return;
    }
    SendResult();
  }

  void OnWriteDone(bool /*ok*/) override {
    {
      const std::scoped_lock lock(mutex_);
      writing_ = false;
      if (!result_) return;
    }
    SendResult();
  }

  void SendResult() {
    if (!result_->ok()) return Finish(call_.End(result_->status()));
    *message_.mutable_session() = **std::move(result_);
    StartWriteAndFinish(&message_, {}, call_.End(absl::OkStatus()));
  }

  void OnCancel() override { stop_.request_stop(); }
  void OnDone() override { delete this; }

  AuditStreams& owner_;
  const Call call_;
  Quota::Share place_{owner_.wiring_.calls.quotas().audits};
  std::optional<sessions::Audit> audit_;
  std::stop_source stop_;
  std::atomic<double> fraction_ = 0;
  absl::Time heartbeat_due_;

  // gRPC allows one write at a time, so the result may have to wait for a progress message.
  std::mutex mutex_;
  bool writing_ = false;
  std::optional<absl::StatusOr<v1::Session>> result_;
  v1::AuditResponse message_;
};

grpc::ServerReadReactor<v1::WriteRequest>* ServeWrite(const Wiring& wiring,
                                                      grpc::CallbackServerContext& context,
                                                      v1::Session& reply) {
  return new WriteStream(wiring, context, reply);
}

AuditStreams::AuditStreams(const Wiring& wiring)
    : wiring_(wiring), ticker_(Periodically(kProgressInterval, [this] {
        const std::scoped_lock lock(mutex_);
        for (Stream* stream : running_) stream->Tick();
      })) {}

grpc::ServerWriteReactor<v1::AuditResponse>* AuditStreams::Serve(
    grpc::CallbackServerContext& context, const v1::AuditRequest& request) {
  return new Stream(*this, context, request);
}

}  // namespace tollkeeper::api
