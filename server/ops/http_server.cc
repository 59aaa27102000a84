#include "server/ops/http_server.h"

#include <httplib.h>

#include <thread>

#include "absl/strings/ascii.h"
#include "server/base/thread_pool.h"

namespace tollkeeper::ops {
namespace {

// The library's own pool starts its threads at once, and most of ours are never needed.
class Queue : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> task) override {
    pool_->Run(std::move(task));
    return true;
  }
  void shutdown() override { pool_.reset(); }

 private:
  std::optional<ThreadPool> pool_{std::in_place, HttpServer::kThreads};
};

// Each handshake takes the certificates that are current.
std::unique_ptr<httplib::Server> MakeServer(const access::Gatekeeper& gatekeeper) {
  if (gatekeeper.tls() == nullptr) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>([&gatekeeper](httplib::tls::ctx_t handle) {
    auto* context = static_cast<SSL_CTX*>(handle);
    const auto configure = [](SSL* connection, void* keeper) {
      return static_cast<const access::Gatekeeper*>(keeper)->tls()->Configure(*connection) ? 1 : 0;
    };
    SSL_CTX_set_cert_cb(context, configure, const_cast<access::Gatekeeper*>(&gatekeeper));
    // A resumed session would keep a client whose authority is no longer trusted.
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    return SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1;
  });
}

class Httplib : public HttpServer {
 public:
  Httplib(const access::Gatekeeper& gatekeeper,
          std::function<HttpResponse(const HttpRequest&)> handler)
      : handler_(std::move(handler)), server_(MakeServer(gatekeeper)) {
    server_->new_task_queue = [] { return new Queue; };
    // An idle connection would hold a thread.
    server_->set_keep_alive_max_count(1);
    server_->set_keep_alive_timeout(2);
    server_->set_payload_max_length(0);
    // The default also lets a second daemon share the port.
    server_->set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    server_->set_pre_routing_handler([this](const httplib::Request& in, httplib::Response& out) {
      Handle(in, out);
      return httplib::Server::HandlerResponse::Handled;
    });
  }

  ~Httplib() override {
    server_->stop();
    if (thread_.joinable()) thread_.join();
  }

  bool Listen(const Address& address) {
    address_ = address;
    if (address.port == 0) {
      address_.port = server_->bind_to_any_port(address.host);
      if (address_.port <= 0) return false;
    } else if (!server_->bind_to_port(address.host, address.port)) {
      return false;
    }
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
    return true;
  }

  Address address() const override { return address_; }

 private:
  void Handle(const httplib::Request& in, httplib::Response& out) const {
    HttpRequest request{.path = in.path, .query = {in.params.begin(), in.params.end()}};
    for (const auto& [name, value] : in.headers) {
      request.headers.emplace(absl::AsciiStrToLower(name), value);
    }
    if (in.ssl != nullptr)
      request.certificate = access::PeerNames(*static_cast<const SSL*>(in.ssl));
    HttpResponse response = in.method == "GET" || in.method == "HEAD"
                                ? handler_(request)
                                : HttpResponse{.status = 405,
                                               .body = "the HTTP side is read-only\n",
                                               .headers = {{"Allow", "GET, HEAD"}}};
    out.status = response.status;
    // A cached "ready" could be a wrong one.
    out.set_header("Cache-Control", "no-store");
    out.set_header("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) out.set_header(name, value);
    out.set_content(std::move(response.body), response.content_type);
  }

  std::function<HttpResponse(const HttpRequest&)> handler_;
  std::unique_ptr<httplib::Server> server_;
  Address address_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const Address& address, const access::Gatekeeper& gatekeeper,
    std::function<HttpResponse(const HttpRequest&)> handler) {
  auto server = std::make_unique<Httplib>(gatekeeper, std::move(handler));
  if (!server->Listen(address)) return CannotListen(address, "--http");
  return server;
}

}  // namespace tollkeeper::ops
