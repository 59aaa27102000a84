// Where to listen.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tollkeeper {

struct Address {
  // From HOST:PORT or [IPV6]:PORT.
  static std::optional<Address> Parse(std::string_view text);

  std::string ToString() const;
  bool IsLoopback() const;

  std::string host;
  int port = 0;
};

// For a port that could not be bound. `flag` is the one that chooses another.
absl::Status CannotListen(const Address& address, std::string_view flag);

}  // namespace tollkeeper
