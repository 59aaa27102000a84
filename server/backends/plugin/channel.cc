#include "server/backends/plugin/channel.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/proto_utils.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <sstream>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "server/base/address.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::backends::plugin {
namespace {

using google::protobuf::MessageLite;

constexpr size_t kMessageBytes = 500;
constexpr int kResponseBytes = 16 << 20;

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ReadCredentials(
    const settings::Section& section, bool is_local) {
  ABSL_ASSIGN_OR_RETURN(const std::string ca_file, section.Location("ca_file", ""));
  ABSL_ASSIGN_OR_RETURN(const bool insecure, section.Bool("insecure", false));
  if (ca_file.empty()) {
    if (is_local || insecure) return grpc::InsecureChannelCredentials();
    return section.Invalid("address",
                           "is beyond loopback; set ca_file for TLS, or insecure = true");
  }
  std::ostringstream authorities;
  if (!(authorities << std::ifstream(ca_file).rdbuf())) {
    return section.Invalid("ca_file", absl::StrCat("names ", ca_file, ", which cannot be read"));
  }
  return grpc::SslCredentials({.pem_root_certs = authorities.str()});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Channel>> Channel::Open(const settings::Section& section) {
  std::unique_ptr<Channel> channel(new Channel);
  channel->name_ = section.name();
  ABSL_ASSIGN_OR_RETURN(channel->timeout_, section.Duration("timeout", absl::Seconds(30)));
  ABSL_ASSIGN_OR_RETURN(channel->max_calls_, section.Integer("max_calls", 16));
  ABSL_ASSIGN_OR_RETURN(channel->token_, section.Secret("token"));
  if (!std::ranges::all_of(channel->token_, absl::ascii_isprint)) {
    return section.Invalid("token", "must be printable ASCII");
  }

  ABSL_ASSIGN_OR_RETURN(const std::string address, section.String("address"));
  const bool is_socket = address.starts_with("unix:/");
  const std::optional<Address> remote = Address::Parse(address);
  if (!is_socket && (!remote || remote->port == 0 || address.contains('/'))) {
    return section.Invalid("address", "must be HOST:PORT or unix:/PATH");
  }
  ABSL_ASSIGN_OR_RETURN(const auto credentials,
                        ReadCredentials(section, is_socket || remote->IsLoopback()));

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kResponseBytes);
  // Only the host in the settings sees the token, and only the daemon repeats a call.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A plugin that comes back is soon used again.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  channel->channel_ =
      grpc::CreateCustomChannel(is_socket ? address : "dns:///" + address, credentials, arguments);
  return channel;
}

absl::Status Channel::Admit() const {
  if (calls_ < max_calls_) return absl::OkStatus();
  return Error(v1::OVERLOADED,
               absl::StrCat("the plugin ", Quoted(name_), " has ", max_calls_, " calls to answer"),
               "try again later, or raise the backend's max_calls");
}

absl::Status Channel::Call(std::string_view method, const google::protobuf::Message& request,
                           google::protobuf::Message& response, absl::Duration limit) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + std::min(limit, timeout_)));
  if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
  const std::string path = absl::StrCat("/tollkeeper.v1.BackendPlugin/", method);

  // The callback shares the promise, since this thread may return before it does.
  const auto answer = std::make_shared<std::promise<grpc::Status>>();
  std::future<grpc::Status> answered = answer->get_future();
  ++calls_;
  grpc::TemplatedGenericStub<MessageLite, MessageLite>(channel_).UnaryCall(
      &context, path, grpc::StubOptions(), &request, &response,
      [answer](grpc::Status status) { answer->set_value(std::move(status)); });
  const grpc::Status status = answered.get();
  --calls_;
  if (status.ok()) return absl::OkStatus();

  std::string why = status.error_message();
  if (!token_.empty()) absl::StrReplaceAll({{token_, "(token)"}}, &why);
  std::ranges::replace_if(why, absl::ascii_iscntrl, ' ');
  return {static_cast<absl::StatusCode>(status.error_code()),
          absl::StrCat("the plugin ", Quoted(name_), " failed in ", method, ": ",
                       Shortened(AsUtf8(why), kMessageBytes))};
}

}  // namespace tollkeeper::backends::plugin
