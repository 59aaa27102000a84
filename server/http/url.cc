#include "server/http/url.h"

#include <curl/curl.h>

#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/base/address.h"
#include "server/core/error.h"

namespace tollkeeper::http {
namespace {

struct Parts {
  std::string scheme;
  std::string host;
  std::string port;
};

std::optional<Parts> Parse(std::string_view url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle(curl_url(), &curl_url_cleanup);
  if (url.contains('\0') ||
      curl_url_set(handle.get(), CURLUPART_URL, std::string(url).c_str(), 0) != CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    if (curl_url_get(handle.get(), which, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) {
      return std::string();
    }
    std::string lower = absl::AsciiStrToLower(text);
    curl_free(text);
    return lower;
  };
  Parts parts{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT)};
  if (parts.scheme != "http" && parts.scheme != "https") return std::nullopt;
  return parts;
}

}  // namespace

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || std::string_view("-._~").contains(c)) {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string PercentDecoded(std::string_view text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &size), &curl_free);
  return decoded == nullptr ? "" : std::string(decoded.get(), size);
}

absl::StatusOr<std::string> Origin(std::string_view url) {
  const std::optional<Parts> parts = Parse(url);
  if (!parts) return Error(v1::INVALID_ARGUMENT, "the address is not an http or https URL");
  return absl::StrCat(parts->scheme, "://", parts->host, ":", parts->port);
}

bool SameOrigin(std::string_view a, std::string_view b) {
  const absl::StatusOr<std::string> origin = Origin(a);
  return origin.ok() && origin == Origin(b);
}

bool IsLoopback(std::string_view url) {
  const std::optional<Parts> parts = Parse(url);
  return parts && Address::Parse(parts->host + ":0").value_or(Address()).IsLoopback();
}

}  // namespace tollkeeper::http
