#include "server/base/address.h"

#include <arpa/inet.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/core/error.h"

namespace tollkeeper {

std::optional<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  Address address{
      .host = std::string(absl::StripSuffix(absl::StripPrefix(text.substr(0, colon), "["), "]"))};
  if (address.host.empty() || !absl::SimpleAtoi(text.substr(colon + 1), &address.port) ||
      address.port < 0 || address.port > 65535) {
    return std::nullopt;
  }
  return address;
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

bool Address::IsLoopback() const {
  in_addr ipv4{};
  if (inet_pton(AF_INET, host.c_str(), &ipv4) == 1) return ntohl(ipv4.s_addr) >> 24U == 127;
  return host == "::1" || absl::EqualsIgnoreCase(host, "localhost");
}

absl::Status CannotListen(const Address& address, std::string_view flag) {
  return Error(v1::INVALID_ARGUMENT,
               absl::StrCat("cannot listen on ", address.ToString(),
                            ": the port is already in use, or the address is not this machine's"),
               absl::StrCat("stop what is listening there, or choose another with ", flag));
}

}  // namespace tollkeeper
