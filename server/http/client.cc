#include "server/http/client.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/core/error.h"
#include "server/core/text.h"

namespace tollkeeper::http {
namespace {

constexpr std::string_view kSentPayload = "tollkeeper/sent";

template <auto kFree>
struct Freed {
  void operator()(auto* handle) const { kFree(handle); }
};
using HeaderList = std::unique_ptr<curl_slist, Freed<curl_slist_free_all>>;

// What libcurl's callbacks fill in.
struct Transfer {
  size_t max_bytes = 0;
  Response response;
  bool connected = false;
  bool too_large = false;
};

size_t OnBody(char* bytes, size_t /*one*/, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  transfer.too_large = count > transfer.max_bytes - transfer.response.body.size();
  if (transfer.too_large) return CURL_WRITEFUNC_ERROR;
  transfer.response.body.append(bytes, count);
  return count;
}

int OnConnected(void* context, char* /*remote*/, char* /*local*/, int /*remote_port*/,
                int /*local_port*/) {
  static_cast<Transfer*>(context)->connected = true;
  return CURL_PREREQFUNC_OK;
}

// It keeps this thread's connections open between requests.
CURLM* ThisThreadsPool() {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  CHECK_EQ(initialised, CURLE_OK);
  thread_local const std::unique_ptr<CURLM, Freed<curl_multi_cleanup>> pool(curl_multi_init());
  return pool.get();
}

bool IsToken(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("!#$%&'*+-.^_`|~").contains(c);
  });
}

absl::StatusOr<HeaderList> ListHeaders(const Headers& headers) {
  // Without this, libcurl holds a large body back to wait for "100 Continue".
  HeaderList list(curl_slist_append(nullptr, "Expect:"));
  for (const auto& [name, value] : headers) {
    const auto breaks_line = [](char c) { return c == '\r' || c == '\n' || c == '\0'; };
    if (!IsToken(name) || std::ranges::any_of(value, breaks_line)) {
      return Error(v1::INVALID_ARGUMENT,
                   absl::StrCat("the header ", Quoted(name), " is malformed"));
    }
    curl_slist_append(list.get(), absl::StrCat(name, value.empty() ? ";" : ": ", value).c_str());
  }
  return list;
}

void Configure(CURL* easy, const Request& request, curl_slist* headers, Transfer& transfer) {
  curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "tollkeeper");
  curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
  // To libcurl, zero means never.
  const absl::Duration timeout =
      std::clamp(request.timeout, absl::Milliseconds(1), absl::Hours(24 * 7));
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(absl::ToInt64Milliseconds(timeout)));
  if (IsLoopback(request.url)) curl_easy_setopt(easy, CURLOPT_PROXY, "");
  const std::string ca_file = request.ca_file.empty() ? SystemCaFile() : request.ca_file;
  if (!ca_file.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file.c_str());

  if (request.method == "HEAD") {
    curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
  } else if (!request.body.empty() || request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
  }
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  // When a kept connection dies, libcurl silently sends the request again.
  if (request.method != "GET") {
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
  }

  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &OnBody);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &OnConnected);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, &transfer);
}

CURLcode Perform(CURLM* pool, CURL* easy, const std::stop_token& stop) {
  if (curl_multi_add_handle(pool, easy) != CURLM_OK) return CURLE_FAILED_INIT;
  const absl::Cleanup remove = [&] { curl_multi_remove_handle(pool, easy); };
  const std::stop_callback wake(stop, [pool] { curl_multi_wakeup(pool); });
  while (!stop.stop_requested()) {
    int count = 0;
    if (curl_multi_perform(pool, &count) != CURLM_OK) return CURLE_FAILED_INIT;
    if (const CURLMsg* done = curl_multi_info_read(pool, &count)) return done->data.result;
    curl_multi_poll(pool, nullptr, 0, /*timeout_ms=*/1000, nullptr);
  }
  return CURLE_ABORTED_BY_CALLBACK;
}

absl::Status Failure(CURLcode code, std::string_view detail, std::string_view origin,
                     const Transfer& transfer) {
  if (code == CURLE_ABORTED_BY_CALLBACK) {
    return Error(v1::CANCELLED, absl::StrCat("the request to ", origin, " was cancelled"));
  }
  if (transfer.too_large) {
    return Error(v1::LIMIT_EXCEEDED, absl::StrCat("the answer from ", origin, " is larger than ",
                                                  transfer.max_bytes, " bytes"));
  }
  return Error(v1::BACKEND_UNAVAILABLE,
               absl::StrCat(transfer.connected ? "no whole answer from " : "cannot reach ", origin,
                            ": ", AsUtf8(detail.empty() ? curl_easy_strerror(code) : detail)));
}

}  // namespace

std::string_view Response::Header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (absl::EqualsIgnoreCase(key, name)) return value;
  }
  return {};
}

absl::StatusOr<Response> Send(const Request& request) {
  CURLM* pool = ThisThreadsPool();
  ABSL_ASSIGN_OR_RETURN(const std::string origin, Origin(request.url));
  if (!IsToken(request.method)) {
    return Error(v1::INVALID_ARGUMENT, absl::StrCat(Quoted(request.method), " is no HTTP method"));
  }
  ABSL_ASSIGN_OR_RETURN(const HeaderList headers, ListHeaders(request.headers));

  Transfer transfer{.max_bytes = request.max_response_bytes};
  char detail[CURL_ERROR_SIZE] = "";
  const std::unique_ptr<CURL, Freed<curl_easy_cleanup>> easy(curl_easy_init());
  Configure(easy.get(), request, headers.get(), transfer);
  curl_easy_setopt(easy.get(), CURLOPT_ERRORBUFFER, detail);
  if (const CURLcode code = Perform(pool, easy.get(), request.stop); code != CURLE_OK) {
    absl::Status failure = Failure(code, detail, origin, transfer);
    if (transfer.connected) failure.SetPayload(kSentPayload, absl::Cord("maybe"));
    return failure;
  }

  long status = 0;
  curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(easy.get(), CURLH_HEADER, -1, header)) != nullptr) {
    transfer.response.headers.emplace_back(header->name, header->value);
  }
  return std::move(transfer.response);
}

bool MayHaveBeenSent(const absl::Status& status) {
  return status.GetPayload(kSentPayload).has_value();
}

std::string SystemCaFile() {
  if (const char* named = std::getenv("SSL_CERT_FILE"); named != nullptr && *named != '\0') {
    return named;
  }
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return "";
}

}  // namespace tollkeeper::http
