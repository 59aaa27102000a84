// URLs, parsed as the client parses them.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tollkeeper::http {

// Escapes all but letters, digits and `-._~`, for a path segment, a query value or a form value.
std::string PercentEncoded(std::string_view text);

// The reverse, for a query value.
std::string PercentDecoded(std::string_view text);

// Such as "https://example.com:443", in lower case and always with the port. INVALID_ARGUMENT
// unless `url` is an http or https URL. The error does not quote it, since it may hold a secret.
absl::StatusOr<std::string> Origin(std::string_view url);

// Whether both are valid, and agree on scheme, host and port.
bool SameOrigin(std::string_view a, std::string_view b);

// Whether its host is localhost, in 127.0.0.0/8, or ::1.
bool IsLoopback(std::string_view url);

}  // namespace tollkeeper::http
