// An HTTP server on loopback whose answers are raw bytes, so that they can be as broken as a test
// needs. It serves one request per connection, and one connection at a time.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "absl/log/check.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace tollkeeper::test {

// `headers` are whole lines.
inline std::string HttpAnswer(int status, std::string_view body, std::string_view headers = {}) {
  return absl::StrCat("HTTP/1.1 ", status, " Status\r\nConnection: close\r\n", headers,
                      "Content-Length: ", body.size(), "\r\n\r\n", body);
}

class FakeServer {
 public:
  // `head` is the request line and the headers.
  using Handler = std::function<std::string(const std::string& head, const std::string& body)>;

  explicit FakeServer(Handler handler) : handler_(std::move(handler)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    CHECK_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
    CHECK_EQ(listen(listener_, 16), 0);
    CHECK_EQ(getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size), 0);
    url_ = absl::StrCat("http://127.0.0.1:", ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int peer = 0; (peer = accept(listener_, nullptr, nullptr)) >= 0; close(peer)) {
        Serve(peer);
      }
    });
  }

  ~FakeServer() {
    Stop();
    close(listener_);
  }

  // Refuses connections from now on.
  void Stop() {
    shutdown(listener_, SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
  }

  const std::string& url() const { return url_; }

 private:
  void Serve(int peer) {
    std::string text;
    const auto read_more = [&] {
      char buffer[4096];
      const ssize_t count = read(peer, buffer, sizeof buffer);
      if (count > 0) text.append(buffer, count);
      return count > 0;
    };
    while (!text.contains("\r\n\r\n")) {
      if (!read_more()) return;
    }
    const std::string head = text.substr(0, text.find("\r\n\r\n") + 4);
    constexpr std::string_view kLength = "Content-Length: ";
    size_t length = 0;
    if (const size_t at = head.find(kLength); at != std::string::npos) {
      const std::string rest = head.substr(at + kLength.size());
      CHECK(absl::SimpleAtoi(rest.substr(0, rest.find('\r')), &length));
    }
    while (text.size() < head.size() + length) {
      if (!read_more()) return;
    }
    const std::string answer = handler_(head, text.substr(head.size()));
    send(peer, answer.data(), answer.size(), MSG_NOSIGNAL);
  }

  const Handler handler_;
  const int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  std::thread thread_;
};

}  // namespace tollkeeper::test
