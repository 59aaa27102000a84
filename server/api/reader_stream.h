#pragma once

#include <memory>

#include "server/api/services.h"
#include "server/core/error.h"

namespace tollkeeper::api {

// Streams what a Reader gives, reading a message only once the last has gone. A Reader has a
// Request, a Response, Open(parts, request) and Next(response). It deletes itself when it is done.
template <typename Reader>
class ReaderStream : public grpc::ServerWriteReactor<typename Reader::Response> {
 public:
  // Open() runs on `first_lane`.
  ReaderStream(const Wiring& wiring, grpc::CallbackServerContext& context,
               const Reader::Request& request, Lane first_lane)
      : wiring_(wiring), request_(request), call_(wiring.calls.Begin(request)), lane_(first_lane) {
    if (const absl::Status room = stream_.Take(); !room.ok()) {
      Continue(room);
      return;
    }
    wiring.calls.Admit(context, request,
                       [this](const Admission& caller) { Continue(caller.status()); });
  }

 private:
  void OnWriteDone(bool ok) override {
    Continue(ok ? absl::OkStatus() : Error(v1::CANCELLED, "the caller went away"));
  }

  void Continue(const absl::Status& status) {
    if (!status.ok()) return this->Finish(call_.End(status));
    wiring_.calls.Run(std::exchange(lane_, Lane::kBlocking), [this] {
      const absl::StatusOr<bool> more = Next();
      more.value_or(false) ? this->StartWrite(&message_) : this->Finish(call_.End(more.status()));
    });
  }

  absl::StatusOr<bool> Next() {
    if (reader_ == nullptr) {
      ABSL_ASSIGN_OR_RETURN(reader_, Reader::Open(wiring_.parts, request_));
    }
    return reader_->Next(message_);
  }

  void OnDone() override { delete this; }

  const Wiring wiring_;
  const Reader::Request& request_;
  const Call call_;
  Lane lane_;
  Quota::Share stream_{wiring_.calls.quotas().streams};
  std::unique_ptr<Reader> reader_;
  Reader::Response message_;
};

}  // namespace tollkeeper::api
