#include "tollkeeper/data.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cpp/connection.h"
#include "client/cpp/data_cache.h"

namespace tollkeeper::client {
namespace {

void AppendIdentifier(std::string* out, std::string_view part) {
  const bool plain =
      !part.empty() && !absl::ascii_isdigit(part.front()) &&
      std::ranges::all_of(part, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  *out += plain ? std::string(part) : "`" + absl::StrReplaceAll(part, {{"`", "``"}}) + "`";
}

// A pin may come from a lockfile, so none of its text reaches the SQL as it is.
absl::StatusOr<std::string> TimeTravelSql(const v1::Pin& pin) {
  int64_t version = 0;
  if (!absl::SimpleAtoi(pin.version(), &version)) {
    return Invalid(absl::StrCat("the version \"", pin.version(), "\" of ", pin.read().table(),
                                " is not a number"));
  }
  // Trino needs the FOR, and Databricks documents the clause without it.
  return absl::StrCat(absl::StrJoin(absl::StrSplit(pin.read().table(), '.'), ".", AppendIdentifier),
                      pin.kind() == v1::Pin::KIND_TAG ? " FOR" : "", " VERSION AS OF ", version);
}

// One call of ReadData. It has no data if it asked for the header alone, and the cache lacks it.
absl::StatusOr<std::optional<Data>> FetchOnce(const Client& client,
                                              const v1::ReadDataRequest& request,
                                              const std::filesystem::path& cache) {
  Data data;
  bool at_hand = false;
  std::optional<Download> download;
  const auto on_header = [&](const v1::ReadDataResponse::Header& header) -> absl::Status {
    data = {.pin = header.pin(), .files = header.files()};
    if (data.pin.kind() == v1::Pin::KIND_COPY) {
      ABSL_ASSIGN_OR_RETURN(data.path, CacheEntry(cache, data.files));
    } else {
      ABSL_ASSIGN_OR_RETURN(data.sql, TimeTravelSql(data.pin));
    }
    at_hand = data.path.empty() || IsIntact(data.path, data.files);
    if (request.header_only()) return absl::OkStatus();
    return at_hand ? Stopped() : download.emplace(data.path, data.files).Start();
  };
  const absl::Status status = client.ReadData(request, [&](const v1::ReadDataResponse& reply) {
    if (reply.has_header()) return on_header(reply.header());
    // Before the header, only heartbeats come.
    return download ? download->Add(reply.chunk()) : absl::OkStatus();
  });
  if (at_hand) return data;
  ABSL_RETURN_IF_ERROR(status);
  if (!download) return std::nullopt;
  ABSL_RETURN_IF_ERROR(download->Finish());
  return data;
}

}  // namespace

absl::StatusOr<Data> Fetch(const Client& client, v1::ReadDataRequest request,
                           const std::filesystem::path& cache) {
  // A pin's header is cheap. That of current data may cost an export, which is not worth repeating.
  for (const bool header_only : {true, false}) {
    if (header_only && !request.has_pin()) continue;
    request.set_header_only(header_only);
    ABSL_ASSIGN_OR_RETURN(std::optional<Data> data, FetchOnce(client, request, cache));
    if (data) return *std::move(data);
  }
  return absl::InternalError("the daemon's reply has no header");
}

}  // namespace tollkeeper::client
