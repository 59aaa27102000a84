// One run of a command: what was typed, read as the types that commands need.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/command.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/duration.pb.h"
#include "google/protobuf/generated_enum_reflection.h"
#include "tollkeeper/client.h"

namespace tollkeeper::cli {

// On the command line, WRITE_MODE_REPLACE_CONTEXT is "replace-context".
std::string EnumWord(const google::protobuf::EnumDescriptor& type, int number);
std::vector<std::string> EnumWords(const google::protobuf::EnumDescriptor& type);
absl::StatusOr<int> ParseEnum(const google::protobuf::EnumDescriptor& type, std::string_view word);

template <typename Enum>
std::string Word(Enum value) {
  return EnumWord(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

template <typename Enum>
std::vector<std::string> Words() {
  return EnumWords(*google::protobuf::GetEnumDescriptor<Enum>());
}

template <typename Enum>
absl::StatusOr<Enum> ParseWord(std::string_view word) {
  ABSL_ASSIGN_OR_RETURN(const int number,
                        ParseEnum(*google::protobuf::GetEnumDescriptor<Enum>(), word));
  return static_cast<Enum>(number);
}

// A whole number, from 0.
absl::StatusOr<int64_t> ParseCount(std::string_view text);

// Splits at the first `=`. `form` is what the error shows as expected, such as "KEY=VALUE".
absl::StatusOr<std::pair<std::string, std::string>> ParsePair(std::string_view text,
                                                              std::string_view form);

// Puts the flag's name before an error's message.
absl::Status InFlag(std::string_view flag, const absl::Status& status);

// Reads a file whole, or standard input for "-". `what` names it in errors.
absl::StatusOr<std::string> ReadInput(const std::string& path, std::string_view what);

// Every error names the flag at fault.
class Invocation {
 public:
  Invocation(std::vector<Argument> arguments, std::vector<std::string> program)
      : arguments_(std::move(arguments)), program_(std::move(program)) {}

  // In the order typed.
  const std::vector<Argument>& arguments() const { return arguments_; }
  // What followed `--`.
  const std::vector<std::string>& program() const { return program_; }
  bool json() const { return Has("--json"); }

  bool Has(std::string_view name) const { return !All(name).empty(); }
  // Empty if it was not given.
  std::string Get(std::string_view name) const;
  std::vector<std::string> All(std::string_view name) const;

  // The same as `Get`, but a value that is given must not be empty, as an unset variable would be.
  absl::StatusOr<std::string> NotEmpty(std::string_view name) const;

  absl::StatusOr<int64_t> Count(std::string_view name, int64_t fallback = 0) const;
  absl::StatusOr<absl::Duration> Duration(std::string_view name, absl::Duration fallback) const;
  // Sets the field only if the flag was given.
  template <typename Request>
  absl::Status Duration(std::string_view name, Request& request,
                        google::protobuf::Duration* (Request::*field)()) const {
    return Has(name) ? DurationInto(name, *(request.*field)()) : absl::OkStatus();
  }
  // Adds each KEY=VALUE to `entries`.
  absl::Status Pairs(std::string_view name,
                     google::protobuf::Map<std::string, std::string>* entries) const;
  // Unspecified if it was not given.
  template <typename Enum>
  absl::StatusOr<Enum> Choice(std::string_view name) const {
    if (!Has(name)) return Enum{};
    const absl::StatusOr<Enum> value = ParseWord<Enum>(Get(name));
    return value.ok() ? value : InFlag(name, value.status());
  }
  // Each TABLE in the context of --ctx; or TABLE/K=V/... or TABLE/ in a context of its own.
  absl::StatusOr<std::vector<v1::SignalKey>> Keys(std::string_view name) const;

  // From the flags and the layered settings.
  absl::StatusOr<client::Options> ClientOptions() const;
  // A client for the daemon that the flags and settings name. An interrupt stops its calls.
  // The first call makes it, and may ask that a missing daemon be retried for `patience` at least.
  absl::StatusOr<client::Client> Client(absl::Duration patience = absl::ZeroDuration());

  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(Request request) {
    ABSL_ASSIGN_OR_RETURN(const client::Client daemon, Client());
    return daemon.Call<Response>(std::move(request));
  }

  // The pages of a List call as one response. It stops at --limit entries, unless that is 0, and
  // then keeps the token of the next page.
  template <typename Response, typename Request>
  absl::StatusOr<Response> List(Request request, int64_t default_limit = 0) {
    ABSL_ASSIGN_OR_RETURN(const int64_t limit, Count("--limit", default_limit));
    Response all;
    int64_t count = 0;
    do {
      request.set_page_size(limit == 0 ? kPageSize : std::min(limit - count, kPageSize));
      ABSL_ASSIGN_OR_RETURN(const Response page, Call<Response>(request));
      all.MergeFrom(page);
      all.set_next_page_token(page.next_page_token());
      request.set_page_token(page.next_page_token());
      count = Response::GetReflection()->FieldSize(all, Response::descriptor()->field(0));
    } while (!request.page_token().empty() && (limit == 0 || count < limit));
    return all;
  }

 private:
  static constexpr int64_t kPageSize = 1000;

  absl::Status DurationInto(std::string_view name, google::protobuf::Duration& field) const;

  std::vector<Argument> arguments_;
  std::vector<std::string> program_;
  std::optional<client::Client> client_;
};

// --ctx.
const Options& ContextOptions();

}  // namespace tollkeeper::cli
