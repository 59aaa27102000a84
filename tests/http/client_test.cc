#include "server/http/client.h"

#include <atomic>
#include <cstdlib>
#include <latch>

#include "tests/http/fake_server.h"
#include "tests/support/status.h"

namespace tollkeeper::http {
namespace {

using test::FailsWith;
using test::FakeServer;
using test::HttpAnswer;
using testing::HasSubstr;
using testing::Not;

TEST(Send, CarriesTheRequestAndTheAnswer) {
  FakeServer server([](const std::string& head, const std::string& body) {
    return HttpAnswer(418, head + body, "Retry-After: 3\r\n");
  });
  const std::string body("a\0b", 3);
  ASSERT_OK_AND_ASSIGN(const Response response, Send({.method = "PUT",
                                                      .url = server.url() + "/a%2Fb?c=d",
                                                      .headers = {{"X-Name", "value"}},
                                                      .body = body}));
  EXPECT_EQ(response.status, 418);
  EXPECT_FALSE(response.ok());
  EXPECT_EQ(response.Header("retry-after"), "3");
  EXPECT_TRUE(response.body.starts_with("PUT /a%2Fb?c=d HTTP/1.1\r\n"));
  EXPECT_THAT(response.body, HasSubstr("X-Name: value\r\n"));
  EXPECT_TRUE(response.body.ends_with(body));
}

TEST(Send, FollowsNoRedirectAndUsesNoProxyForLoopback) {
  std::atomic<int> strays = 0;
  FakeServer other([&](auto&, auto&) { return HttpAnswer(200, absl::StrCat(++strays)); });
  FakeServer server(
      [&](auto&, auto&) { return HttpAnswer(302, "", "Location: " + other.url() + "\r\n"); });
  setenv("http_proxy", other.url().c_str(), 1);
  setenv("no_proxy", "example.invalid", 1);
  ASSERT_OK_AND_ASSIGN(const Response response, Send({.url = server.url()}));
  EXPECT_EQ(response.status, 302);
  EXPECT_EQ(strays, 0);
}

TEST(Send, TellsNeverSentFromMaybeSent) {
  std::atomic<int> requests = 0;
  FakeServer server([&](auto&, auto&) {
    ++requests;
    return "";
  });
  const Request request{.method = "POST", .url = server.url() + "/?token=secret"};
  const absl::Status dropped = Send(request).status();
  EXPECT_THAT(dropped, FailsWith(v1::BACKEND_UNAVAILABLE, "no whole answer"));
  EXPECT_TRUE(MayHaveBeenSent(dropped));
  EXPECT_EQ(requests, 1);

  server.Stop();
  const absl::Status refused = Send(request).status();
  EXPECT_THAT(refused, FailsWith(v1::BACKEND_UNAVAILABLE, "cannot reach"));
  EXPECT_FALSE(MayHaveBeenSent(refused));
  EXPECT_THAT(refused.message(), Not(HasSubstr("secret")));
}

TEST(Send, BoundsTheAnswer) {
  FakeServer server([](auto&, auto&) { return HttpAnswer(200, "12345"); });
  EXPECT_OK(Send({.url = server.url(), .max_response_bytes = 5}));
  EXPECT_THAT(Send({.url = server.url(), .max_response_bytes = 4}),
              FailsWith(v1::LIMIT_EXCEEDED, "larger than 4 bytes"));
}

TEST(Send, EndsOnAStopOrATimeout) {
  std::stop_source source;
  std::latch finished(1);
  FakeServer server([&](auto&, auto&) {
    source.request_stop();
    finished.wait();
    return "";
  });
  EXPECT_THAT(Send({.url = server.url(), .stop = source.get_token()}),
              FailsWith(v1::CANCELLED, "cancelled"));
  EXPECT_THAT(Send({.url = server.url(), .timeout = absl::Milliseconds(50)}),
              FailsWith(v1::BACKEND_UNAVAILABLE, "ime"));
  finished.count_down();
}

TEST(Send, RefusesMalformedRequests) {
  FakeServer server([](auto&, auto&) { return HttpAnswer(200, ""); });
  EXPECT_THAT(Send({.url = "ftp" + server.url().substr(4)}),
              FailsWith(v1::INVALID_ARGUMENT, "URL"));
  EXPECT_THAT(Send({.method = "GET /", .url = server.url()}),
              FailsWith(v1::INVALID_ARGUMENT, "method"));
  EXPECT_THAT(Send({.url = server.url(), .headers = {{"A", "b\r\nC: d"}}}),
              FailsWith(v1::INVALID_ARGUMENT, "header"));
}

TEST(Url, IsEncodedAndCompared) {
  EXPECT_EQ(PercentEncoded("a-b c/é\x1f"), "a-b%20c%2F%C3%A9%1F");
  EXPECT_TRUE(SameOrigin("https://Example.com/a", "https://example.com:443/b?c"));
  EXPECT_FALSE(SameOrigin("https://example.com", "http://example.com"));
  EXPECT_FALSE(SameOrigin("http://example.com", "http://example.com@example.org"));
  EXPECT_FALSE(SameOrigin("example.com", "example.com"));
  EXPECT_TRUE(IsLoopback("http://127.0.0.2:80"));
  EXPECT_TRUE(IsLoopback("http://[::1]/"));
  EXPECT_FALSE(IsLoopback("http://127.0.0.1.example.com"));
}

}  // namespace
}  // namespace tollkeeper::http
