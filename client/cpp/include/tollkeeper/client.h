// The way in: a connection, signals and waits. session.h has the writer's side, and data.h
// the reader's.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"
#include "tollkeeper/options.h"
#include "tollkeeper/status.h"
#include "tollkeeper/v1/history_service.pb.h"
#include "tollkeeper/v1/signals_service.pb.h"

namespace tollkeeper::client {

class Connection;

// Such as {{"ds", "2026-01-15"}}.
using Context = std::map<std::string, std::string>;

v1::SignalKey Key(std::string_view table, const Context& context = {});

// Talks to one daemon, or to several replicas. Safe to share between threads, and cheap to copy:
// copies share their connection.
//
// Every call gets a request id, and is repeated on the next replica while it fails in a way that
// may pass, for as long as the options allow.
class Client {
 public:
  // Checks the options. The first call makes the connection.
  static absl::StatusOr<Client> Create(Options options);
  // With the options of `LoadOptions`.
  static absl::StatusOr<Client> FromSettings();

  // A copy whose calls fail with kCancelled once `stop` is requested. Its sessions still roll back.
  Client WithStop(std::stop_token stop) const;

  absl::StatusOr<v1::Signal> GetSignal(std::string_view table, const Context& context = {},
                                       const v1::Requirement& requirement = {}) const;
  absl::StatusOr<v1::Signal> EmitSignal(std::string_view table, const Context& context = {}) const;
  absl::StatusOr<v1::Signal> WithdrawSignal(std::string_view table, const Context& context = {},
                                            std::string_view details = {}) const;

  // Waits for any length of time, in bounded calls, and through the loss of a daemon. Running out
  // of time is a normal reply; kUnavailable means that no daemon was ever reached. A `timeout` of
  // zero asks once. The request's own timeout is ignored.
  absl::StatusOr<v1::WaitResponse> Wait(v1::WaitRequest request, absl::Duration timeout) const;
  // The usual wait: OK once the table is ready, or else TIMED_OUT with the explanation.
  absl::StatusOr<v1::Signal> WaitFor(std::string_view table, const Context& context,
                                     absl::Duration timeout) const;

  // Hands over each revision's events, and each heartbeat, until `on_update` returns false or the
  // time is up. A broken stream resumes from its cursor, so nothing is missed or repeated.
  absl::Status Watch(v1::WatchRequest request,
                     absl::FunctionRef<bool(const v1::WatchResponse&)> on_update,
                     absl::Duration timeout = absl::InfiniteDuration()) const;

  // Hands over a header and then the chunks, unverified: `Fetch` in data.h is the usual way. A
  // broken stream starts over with a new header. An error from `on_reply` ends the call.
  absl::Status ReadData(
      const v1::ReadDataRequest& request,
      absl::FunctionRef<absl::Status(const v1::ReadDataResponse&)> on_reply) const;

  // Makes any call of the API that does not stream. The request's type says which one:
  //
  //   client.Call<v1::Contract>(get_contract_request)
  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(Request request) const {
    Response response;
    ABSL_RETURN_IF_ERROR(CallInto(request, response));
    return response;
  }

  // Makes a List call, and hands over one page after another until `on_page` returns false.
  template <typename Response, typename Request>
  absl::Status ForEachPage(Request request,
                           absl::FunctionRef<bool(const Response&)> on_page) const {
    do {
      ABSL_ASSIGN_OR_RETURN(const Response page, Call<Response>(request));
      if (!on_page(page)) break;
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return absl::OkStatus();
  }

 private:
  friend class Session;
  explicit Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  absl::Status CallInto(google::protobuf::Message& request,
                        google::protobuf::Message& response) const;

  std::shared_ptr<Connection> connection_;
  std::stop_token stop_;
};

}  // namespace tollkeeper::client
