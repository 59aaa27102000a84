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
constexpr absl::Duration kHeartbeatInterval = absl::Seconds(5);

// Reads the next message only once the last is on its way to disk, which bounds its memory.
class WriteStream : public grpc::ServerReadReactor<v1::WriteRequest> {
 public:
  WriteStream(const Wiring& wiring, grpc::CallbackServerContext& context, v1::Session& reply)
      : wiring_(wiring), context_(context), reply_(reply), call_(wiring.calls.Begin(message_)) {
    StartRead(&message_);
  }

 private:
  void OnReadDone(bool ok) override {
    if (ok && !writer_) {
      absl::StatusOr<std::string> actor = wiring_.calls.Admit(context_, message_);
      if (!actor.ok()) return End(actor.status());
      writer_.emplace(wiring_.parts, *std::move(actor));
    }
    wiring_.calls.Run(Lane::kBlocking, [this, ok] {
      if (!ok) {
        return End(Error(v1::INVALID_ARGUMENT,
                         "the stream ended before its completion, so nothing was sealed"));
      }
      absl::StatusOr<std::optional<v1::Session>> sealed = writer_->Take(message_);
      if (sealed.ok() && !*sealed) return StartRead(&message_);
      if (sealed.ok()) reply_ = **std::move(sealed);
      End(sealed.status());
    });
  }

  void End(const absl::Status& status) {
    writer_.reset();
    Finish(call_.End(status));
  }

  void OnDone() override { delete this; }

  const Wiring wiring_;
  grpc::CallbackServerContext& context_;
  v1::Session& reply_;
  v1::WriteRequest message_;
  const Call call_;
  std::optional<sessions::Writer> writer_;
};

class SealedStream : public grpc::ServerWriteReactor<v1::ReadSealedResponse> {
 public:
  SealedStream(const Wiring& wiring, grpc::CallbackServerContext& context,
               const v1::ReadSealedRequest& request)
      : wiring_(wiring), request_(request), call_(wiring.calls.Begin(request)) {
    Continue(wiring.calls.Admit(context, request).status());
  }

 private:
  void OnWriteDone(bool ok) override {
    Continue(ok ? absl::OkStatus() : Error(v1::CANCELLED, "the caller went away"));
  }

  void Continue(const absl::Status& status) {
    if (!status.ok()) return Finish(call_.End(status));
    wiring_.calls.Run(Lane::kBlocking, [this] {
      const absl::StatusOr<bool> more = Next();
      more.value_or(false) ? StartWrite(&message_) : Finish(call_.End(more.status()));
    });
  }

  absl::StatusOr<bool> Next() {
    if (reader_ == nullptr) {
      ABSL_ASSIGN_OR_RETURN(reader_,
                            sessions::SealedReader::Open(wiring_.parts, request_.session_id()));
    }
    return reader_->Next(message_);
  }

  void OnDone() override { delete this; }

  const Wiring wiring_;
  const v1::ReadSealedRequest& request_;
  const Call call_;
  std::unique_ptr<sessions::SealedReader> reader_;
  v1::ReadSealedResponse message_;
};

}  // namespace

class AuditStreams::Stream : public grpc::ServerWriteReactor<v1::AuditResponse> {
 public:
  Stream(AuditStreams& owner, grpc::CallbackServerContext& context, const v1::AuditRequest& request)
      : owner_(owner), call_(owner.wiring_.calls.Begin(request)) {
    absl::StatusOr<std::string> actor = owner.wiring_.calls.Admit(context, request);
    if (!actor.ok()) {
      End(actor.status());
      return;
    }
    owner.wiring_.calls.Run(Lane::kBlocking, [this, &request, actor = *std::move(actor)] {
      audit_.emplace(owner_.wiring_.parts, request, actor);
      Begin();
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

grpc::ServerWriteReactor<v1::ReadSealedResponse>* ServeReadSealed(
    const Wiring& wiring, grpc::CallbackServerContext& context,
    const v1::ReadSealedRequest& request) {
  return new SealedStream(wiring, context, request);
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
