#include "tollkeeper/client.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/connection.h"
#include "tollkeeper/time.h"

namespace tollkeeper::client {
namespace {

// Proxies cut calls that are idle for a minute.
constexpr absl::Duration kWaitCall = absl::Seconds(45);
constexpr absl::Duration kWatchCall = absl::Minutes(10);
// How late a wait's reply may be before the daemon counts as lost.
constexpr absl::Duration kReplySlack = absl::Seconds(10);
constexpr absl::Duration kReconnectPause = absl::Milliseconds(150);

template <typename Request>
Request About(std::string_view table, const Context& context) {
  Request request;
  request.set_table(table);
  request.mutable_context()->insert(context.begin(), context.end());
  return request;
}

// The end of a wait that lost its daemon, and so knows nothing of its tables.
v1::WaitResponse Unanswered(const v1::WaitRequest& request, const absl::Status& cause) {
  v1::WaitResponse response;
  response.set_result(v1::WaitResponse::RESULT_TIMED_OUT);
  for (const v1::SignalKey& key : request.keys()) {
    v1::Signal& signal = *response.add_signals();
    signal.set_table(key.table());
    *signal.mutable_context() = key.context();
    signal.set_explanation(absl::StrCat("not known: ", cause.message()));
  }
  return response;
}

bool Returns(const google::protobuf::Descriptor& request,
             const google::protobuf::Descriptor& response) {
  // These stream only heartbeats before their one answer.
  constexpr std::string_view kLong[] = {"CreatePin", "CheckPin", "VerifyArchive", "CollectGarbage"};
  const auto* method = MethodTaking(request);
  return method != nullptr && method->output_type() == &response && !method->client_streaming() &&
         (!method->server_streaming() || std::ranges::contains(kLong, method->name()));
}

}  // namespace

v1::SignalKey Key(std::string_view table, const Context& context) {
  return About<v1::SignalKey>(table, context);
}

absl::StatusOr<Client> Client::Create(Options options) {
  ABSL_ASSIGN_OR_RETURN(auto connection, Connection::Create(std::move(options)));
  return Client(std::move(connection));
}

absl::StatusOr<Client> Client::FromSettings() {
  ABSL_ASSIGN_OR_RETURN(Options options, LoadOptions());
  return Create(std::move(options));
}

Client Client::WithStop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

absl::Status Client::CallInto(google::protobuf::Message& request,
                              google::protobuf::Message& response) const {
  if (!Returns(*request.GetDescriptor(), *response.GetDescriptor())) {
    return Invalid(absl::StrCat("no plain call takes a ", request.GetTypeName(), " and returns a ",
                                response.GetTypeName()));
  }
  return connection_->Unary(request, response, {.stop = stop_});
}

absl::StatusOr<v1::Signal> Client::GetSignal(std::string_view table, const Context& context,
                                             const v1::Requirement& requirement) const {
  auto request = About<v1::GetSignalRequest>(table, context);
  *request.mutable_requirement() = requirement;
  return Call<v1::Signal>(std::move(request));
}

absl::StatusOr<v1::Signal> Client::EmitSignal(std::string_view table,
                                              const Context& context) const {
  return Call<v1::Signal>(About<v1::EmitSignalRequest>(table, context));
}

absl::StatusOr<v1::Signal> Client::WithdrawSignal(std::string_view table, const Context& context,
                                                  std::string_view details) const {
  auto request = About<v1::WithdrawSignalRequest>(table, context);
  request.set_details(details);
  return Call<v1::Signal>(std::move(request));
}

absl::StatusOr<v1::WaitResponse> Client::Wait(v1::WaitRequest request,
                                              absl::Duration timeout) const {
  const absl::Time deadline = absl::Now() + timeout;
  const auto left = [&] { return std::max(deadline - absl::Now(), absl::ZeroDuration()); };
  while (true) {
    const absl::Duration step = std::min(left(), kWaitCall);
    v1::WaitResponse response;
    // The timeout shrinks from one attempt to the next, so this loop does the repeating.
    *request.mutable_timeout() = ToProto(step);
    absl::Status status = connection_->Unary(request, response,
                                             {.stop = stop_,
                                              .attempt_timeout = step + kReplySlack,
                                              .retry_for = absl::ZeroDuration(),
                                              .can_repeat = [&] {
                                                *request.mutable_timeout() =
                                                    ToProto(std::min(left(), step));
                                                return true;
                                              }});
    const bool last = left() == absl::ZeroDuration();
    if (status.ok()) {
      if (last || response.result() != v1::WaitResponse::RESULT_TIMED_OUT) return response;
    } else if (!MayPass(status) || (last && !connection_->reached())) {
      return status;
    } else if (last) {
      return Unanswered(request, status);
    } else {
      Pause(std::min(left(), kReconnectPause), stop_);
    }
  }
}

absl::StatusOr<v1::Signal> Client::WaitFor(std::string_view table, const Context& context,
                                           absl::Duration timeout) const {
  v1::WaitRequest request;
  *request.add_keys() = Key(table, context);
  ABSL_ASSIGN_OR_RETURN(const v1::WaitResponse response, Wait(std::move(request), timeout));
  if (response.signals_size() != 1) return absl::InternalError("the daemon's reply has no signal");
  if (response.result() == v1::WaitResponse::RESULT_READY) return response.signals(0);
  return Error(absl::StatusCode::kDeadlineExceeded, v1::TIMED_OUT,
               absl::StrCat(table, " is not ready: ", response.signals(0).explanation()));
}

absl::Status Client::Watch(v1::WatchRequest request,
                           absl::FunctionRef<bool(const v1::WatchResponse&)> on_update,
                           absl::Duration timeout) const {
  ABSL_RETURN_IF_ERROR(CheckText(request));
  const absl::Time deadline = absl::Now() + timeout;
  bool ever_heard = false;
  while (true) {
    // Once a call has delivered something, its failure starts a new round of retries.
    bool heard = false;
    bool done = false;
    absl::Status status =
        connection_->Run(*v1::WatchRequest::descriptor(),
                         {.stop = stop_,
                          .attempt_timeout = std::min(deadline - absl::Now(), kWatchCall),
                          .can_repeat = [&] { return !heard && absl::Now() < deadline; }},
                         [&](Stream& stream) {
                           stream.WriteLast(request);
                           for (v1::WatchResponse update; !done && stream.Read(update);) {
                             heard = ever_heard = true;
                             *request.mutable_after() = update.cursor();
                             done = !on_update(update);
                           }
                           return done ? Stopped() : absl::OkStatus();
                         });
    if (done) return absl::OkStatus();
    if (!status.ok() && !MayPass(status)) return status;
    if (absl::Now() >= deadline) return ever_heard ? absl::OkStatus() : status;
    if (!heard) return status.ok() ? absl::InternalError("the daemon ended the feed") : status;
    Pause(kReconnectPause, stop_);
  }
}

absl::Status Client::ReadData(
    const v1::ReadDataRequest& request,
    absl::FunctionRef<absl::Status(const v1::ReadDataResponse&)> on_reply) const {
  ABSL_RETURN_IF_ERROR(CheckText(request));
  return connection_->Run(*v1::ReadDataRequest::descriptor(), {.stop = stop_},
                          [&](Stream& stream) -> absl::Status {
                            stream.WriteLast(request);
                            for (v1::ReadDataResponse reply; stream.Read(reply);) {
                              ABSL_RETURN_IF_ERROR(on_reply(reply));
                            }
                            return absl::OkStatus();
                          });
}

}  // namespace tollkeeper::client
