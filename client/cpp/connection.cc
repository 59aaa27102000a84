#include "client/cpp/connection.h"

#include <arpa/inet.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cpp/files.h"
#include "tollkeeper/status.h"

namespace tollkeeper::client {
namespace {

using google::protobuf::Message;

constexpr absl::Duration kFirstPause = absl::Milliseconds(25);
constexpr absl::Duration kLongestPause = absl::Milliseconds(500);
constexpr int kConnectTimeoutMs = 4'000;
// Pings during a call notice a daemon that froze, or a network that went away.
constexpr int kPingIntervalMs = 20'000;
constexpr int kPingTimeoutMs = 15'000;

struct Server {
  std::string address;
  bool loopback = false;
  // Null until it is needed, and again after it failed.
  std::shared_ptr<grpc::Channel> channel;
};

absl::StatusOr<Server> ParseServer(const std::string& address) {
  const size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto allowed = [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  };
  uint32_t port = 0;
  if (colon == std::string::npos || host.empty() || !std::ranges::all_of(host, allowed) ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port == 0 || port > 65535) {
    return Invalid(absl::StrCat("\"", address, "\" is not a daemon's address"),
                   "write it as HOST:PORT, such as 127.0.0.1:7433");
  }
  in_addr v4{};
  in6_addr v6{};
  const bool loopback =
      absl::AsciiStrToLower(host) == "localhost" ||
      (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET) ||
      (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
  return Server{.address = address, .loopback = loopback};
}

absl::StatusOr<std::string> ReadPem(const std::filesystem::path& file, std::string_view what) {
  if (file.empty()) return "";
  ABSL_ASSIGN_OR_RETURN(std::string pem, ReadSmallFile(file, what));
  // With an empty list of authorities, gRPC would quietly trust the system's.
  if (!pem.contains("-----BEGIN ")) {
    return Invalid(absl::StrCat("cannot read ", what, " in ", file.string(), ": it is not PEM"));
  }
  return pem;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> TlsCredentials(const Options& options) {
  if (options.cert_file.empty() != options.key_file.empty()) {
    return Invalid("mutual TLS needs both cert_file and key_file");
  }
  grpc::SslCredentialsOptions tls;
  ABSL_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(options.ca_file, "the authorities"));
  ABSL_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadPem(options.cert_file, "the certificate"));
  ABSL_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPem(options.key_file, "the key"));
  return grpc::SslCredentials(tls);
}

// Empty if there is none.
absl::StatusOr<std::string> Token(const Options& options) {
  std::string token = options.token;
  if (token.empty()) {
    if (options.token_file.empty()) return token;
    ABSL_ASSIGN_OR_RETURN(token, ReadSmallFile(options.token_file, "the token"));
  }
  absl::StripAsciiWhitespace(&token);
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Invalid("the token must be one word of printable ASCII");
  }
  return token;
}

// The daemon's own error, if that is what the status holds.
std::optional<absl::Status> DaemonError(const grpc::Status& status) {
  v1::RpcStatus details;
  if (!details.ParseFromString(status.error_details())) return std::nullopt;
  for (const auto& detail : details.details()) {
    v1::RpcErrorInfo info;
    if (!detail.type_url().ends_with("/google.rpc.ErrorInfo") ||
        !info.ParseFromString(detail.value()) || info.domain() != "tollkeeper") {
      continue;
    }
    v1::ErrorReason reason = v1::ERROR_REASON_UNSPECIFIED;
    // A newer daemon may know more reasons. Its status code still holds.
    if (!v1::ErrorReason_Parse(info.reason(), &reason)) reason = v1::ERROR_REASON_UNSPECIFIED;
    return Error(static_cast<absl::StatusCode>(status.error_code()), reason, status.error_message(),
                 (*info.mutable_metadata())["hint"]);
  }
  return std::nullopt;
}

// Any kind of call is a two-way stream on the wire.
class GrpcStream final : public Stream {
 public:
  GrpcStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& path,
             grpc::ClientContext& context)
      : call_(grpc::TemplatedGenericStub<Message, Message>(channel).PrepareCall(&context, path,
                                                                                &queue_)) {}

  // False if the call never left this machine.
  bool Start() {
    call_->StartCall(this);
    return Await();
  }

  bool Write(const Message& message) override {
    call_->Write(message, this);
    return Await();
  }

  bool WriteLast(const Message& message) override {
    call_->WriteLast(message, {}, this);
    return Await();
  }

  bool Read(Message& message) override {
    call_->Read(&message, this);
    return Await();
  }

  grpc::Status Finish() {
    grpc::Status status;
    call_->Finish(&status, this);
    Await();
    return status;
  }

 private:
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.Next(&tag, &ok) && ok;
  }

  grpc::CompletionQueue queue_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> call_;
};

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(Options options, std::vector<Server> servers,
                 std::shared_ptr<grpc::ChannelCredentials> credentials)
      : options_(std::move(options)),
        credentials_(std::move(credentials)),
        servers_(std::move(servers)) {}

  absl::Status Run(const google::protobuf::Descriptor& request_type, const CallOptions& options,
                   absl::FunctionRef<absl::Status(Stream&)> attempt) override {
    const auto& method = *MethodTaking(request_type);
    const std::string path = absl::StrCat("/", method.service()->full_name(), "/", method.name());
    absl::Time first_failure = absl::InfiniteFuture();
    absl::Duration pause = kFirstPause;
    for (size_t tries = 1, index = preferred_;; ++tries, index = (index + 1) % servers_.size()) {
      if (options.stop.stop_requested()) return Stopped();
      absl::Status status = Attempt(servers_[index], path, options, attempt);
      if (!MayPass(status)) {
        preferred_ = index;
        return status;
      }
      if (options.can_repeat && !options.can_repeat()) return status;
      first_failure = std::min(first_failure, absl::Now());
      // Every replica gets its chance before any pause.
      if (tries % servers_.size() != 0) continue;

      absl::Duration patience = std::min(options.retry_for, options_.retry_for);
      if (!reached_) patience = std::min(patience, options_.connect_for);
      const absl::Duration left = first_failure + patience - absl::Now();
      if (left <= absl::ZeroDuration()) return status;
      // Jitter keeps the clients of a restarted daemon from coming back all at once.
      Pause(std::min(left, pause * absl::Uniform(absl::BitGen(), 0.5, 1.0)), options.stop);
      pause = std::min(pause * 2, kLongestPause);
    }
  }

  bool reached() const override { return reached_; }

 private:
  absl::Status Attempt(Server& server, const std::string& path, const CallOptions& options,
                       absl::FunctionRef<absl::Status(Stream&)> attempt) {
    grpc::ClientContext context;
    ABSL_ASSIGN_OR_RETURN(const std::string token, Token(options_));
    if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
    if (options.attempt_timeout != absl::InfiniteDuration()) {
      context.set_deadline(absl::ToChronoTime(absl::Now() + options.attempt_timeout));
    }
    const std::stop_callback cancel(options.stop, [&] {
      if (!options.finish_attempt) context.TryCancel();
    });

    GrpcStream stream(ChannelTo(server), path, context);
    const bool sent = stream.Start();
    if (sent) reached_ = true;
    absl::Status local = sent ? attempt(stream) : absl::OkStatus();
    if (!local.ok()) context.TryCancel();
    const grpc::Status status = stream.Finish();

    if (!local.ok() || status.ok()) return local;
    if (options.stop.stop_requested() && !options.finish_attempt) return Stopped();
    const auto code = static_cast<absl::StatusCode>(status.error_code());
    // A daemon that stops cancels its calls, and the only deadline is the attempt's own.
    const bool cut = code == absl::StatusCode::kCancelled;
    if (auto error = DaemonError(status); error && !cut) return *std::move(error);
    if (cut || code == absl::StatusCode::kUnavailable ||
        code == absl::StatusCode::kDeadlineExceeded) {
      return Lost(server, sent, status.error_message());
    }
    if (code == absl::StatusCode::kResourceExhausted &&
        status.error_message().contains("larger than max")) {
      return Error(absl::StatusCode::kInvalidArgument, v1::LIMIT_EXCEEDED,
                   absl::StrCat("the request is too large: ", status.error_message()));
    }
    return {code, absl::StrCat(server.address, " answered ", path, " with ",
                               absl::StatusCodeToString(code), " ", status.error_message())};
  }

  absl::Status Lost(Server& server, bool sent, std::string_view cause) {
    {
      // A new channel connects at once, where the old one would sit out its back-off.
      const std::scoped_lock lock(mutex_);
      server.channel = nullptr;
    }
    constexpr std::string_view kPreamble = "last error: ";
    if (const size_t at = cause.find(kPreamble); at != std::string_view::npos) {
      cause.remove_prefix(at + kPreamble.size());
    }
    return Error(absl::StatusCode::kUnavailable, v1::ERROR_REASON_UNSPECIFIED,
                 sent ? absl::StrCat("lost the daemon at ", server.address, " (", cause, ")")
                      : absl::StrCat("cannot reach a daemon at ",
                                     absl::StrJoin(options_.servers, " or "), " (", cause, ")"),
                 reached_ ? ""
                          : "start tollkeeperd, or check the address (TOLLKEEPER_SERVER) and "
                            "whether it expects TLS");
  }

  std::shared_ptr<grpc::Channel> ChannelTo(Server& server) {
    const std::scoped_lock lock(mutex_);
    if (server.channel != nullptr) return server.channel;
    grpc::ChannelArguments arguments;
    arguments.SetUserAgentPrefix("tollkeeper-cpp");
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    // Despite its name, this is how long connecting may take.
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
    // While any other ping is unanswered, this limit applies instead. It has no public name.
    arguments.SetInt("grpc.http2.ping_timeout_ms", kPingTimeoutMs);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    // A proxy would carry a loopback call, and its token, off the machine.
    if (server.loopback) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    server.channel = grpc::CreateCustomChannel("dns:///" + server.address, credentials_, arguments);
    return server.channel;
  }

  const Options options_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  // Guards each server's channel.
  std::mutex mutex_;
  std::vector<Server> servers_;
  // The server that answered last.
  std::atomic<size_t> preferred_ = 0;
  std::atomic<bool> reached_ = false;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Create(Options options) {
  const bool tls = options.tls.value_or(!options.ca_file.empty() || !options.cert_file.empty() ||
                                        !options.key_file.empty());
  ABSL_ASSIGN_OR_RETURN(const std::string token, Token(options));
  if (options.servers.empty()) return Invalid("no daemon's address is given");
  std::vector<Server> servers;
  for (const std::string& address : options.servers) {
    ABSL_ASSIGN_OR_RETURN(servers.emplace_back(), ParseServer(address));
    if (!tls && !token.empty() && !servers.back().loopback) {
      return Invalid(absl::StrCat("the token would travel to ", address, " in the clear"),
                     "turn TLS on, with TOLLKEEPER_TLS=true or `tls = true` under [client]");
    }
  }
  std::shared_ptr<grpc::ChannelCredentials> credentials = grpc::InsecureChannelCredentials();
  if (tls) {
    ABSL_ASSIGN_OR_RETURN(credentials, TlsCredentials(options));
  }
  return std::make_shared<GrpcConnection>(std::move(options), std::move(servers),
                                          std::move(credentials));
}

}  // namespace tollkeeper::client
