// Databricks SQL, over its Statement Execution API: submit, poll, then read the chunks.
#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "server/audit/engines/rest.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

constexpr absl::Duration kFirstPoll = absl::Milliseconds(10);
constexpr absl::Duration kLongestPoll = absl::Seconds(1);

bool IsDeltaVersion(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

class Databricks : public RestConnection {
 public:
  struct Options {
    Endpoint endpoint;
    std::string warehouse;
  };

  Databricks(const Options& options, const Workspace& workspace)
      : RestConnection(options.endpoint, "databricks", workspace), options_(options) {}

  // Each statement is a session of its own, so the time zone cannot be set, only checked.
  absl::Status Open() {
    const absl::StatusOr<std::vector<TextRow>> rows = Query("SELECT current_timezone()");
    if (IsCheckError(rows.status()))
      return Failure(v1::ENGINE_UNAVAILABLE, rows.status().message());
    ABSL_RETURN_IF_ERROR(rows.status());
    const std::string zone = rows->empty() ? "" : rows->front().front().value_or("");
    if (zone == "UTC" || zone == "Etc/UTC" || zone == "Z") return absl::OkStatus();
    return Failure(v1::ENGINE_UNAVAILABLE,
                   absl::StrCat("the warehouse's time zone is ", Quoted(zone), ", not UTC"),
                   "set its TIMEZONE parameter to UTC");
  }

  absl::StatusOr<std::string> FindVersion(const std::vector<std::string>& table,
                                          std::string_view label) override {
    ABSL_ASSIGN_OR_RETURN(const std::string name, TableName(table));
    if (label.empty()) return LatestVersion(name);
    if (!IsDeltaVersion(label)) {
      return Error(v1::NOT_FOUND, absl::StrCat(Quoted(label), " is no Delta version"));
    }
    // The history still lists a version whose files were vacuumed.
    const absl::Status read =
        Query(absl::StrCat("SELECT 1 FROM ", name, " VERSION AS OF ", label, " LIMIT 1")).status();
    if (ReasonOf(read) == v1::INVALID_DATA) return Error(v1::NOT_FOUND, read.message());
    ABSL_RETURN_IF_ERROR(read);
    return std::string(label);
  }

 private:
  absl::StatusOr<std::string> LatestVersion(const std::string& name) {
    const absl::StatusOr<std::vector<TextRow>> history =
        Query(absl::StrCat("DESCRIBE HISTORY ", name, " LIMIT 1"));
    if (ReasonOf(history.status()) == v1::INVALID_DATA) {
      // Otherwise it is a view, or a table in another format.
      const std::string_view message = history.status().message();
      return Error(message.contains("_NOT_FOUND]") ? v1::NOT_FOUND : v1::UNSUPPORTED, message);
    }
    ABSL_RETURN_IF_ERROR(history.status());
    const std::string version = history->empty() ? "" : history->front().front().value_or("");
    if (IsDeltaVersion(version)) return version;
    return Failure(v1::ENGINE_UNAVAILABLE, "a table's history does not start with a version");
  }

  std::string_view CancelMethod() const override { return "POST"; }

  std::string Submission(const std::string& select) const {
    // With no wait, the id that a cancellation needs comes at once.
    Json body = {{"statement", select},
                 {"warehouse_id", options_.warehouse},
                 {"wait_timeout", "0s"},
                 {"disposition", "INLINE"},
                 {"format", "JSON_ARRAY"}};
    if (!options_.endpoint.catalog.empty()) body["catalog"] = options_.endpoint.catalog;
    if (!options_.endpoint.schema.empty()) body["schema"] = options_.endpoint.schema;
    return body.dump();
  }

  absl::StatusOr<Answer> Execute(const std::string& select, std::string& cancel_url) override {
    const std::string statements = options_.endpoint.origin + "/api/2.0/sql/statements";
    ABSL_ASSIGN_OR_RETURN(Json reply, Call("POST", statements, Submission(select)));
    const std::string url = absl::StrCat(
        statements, "/", http::PercentEncoded(reply.at("statement_id").get<std::string>()));
    cancel_url = url + "/cancel";
    const auto state = [&] { return reply.at("status").at("state").get<std::string>(); };
    for (absl::Duration pause = kFirstPoll; state() == "PENDING" || state() == "RUNNING";
         pause = std::min(pause * 2, kLongestPoll)) {
      ABSL_RETURN_IF_ERROR(Pause(pause));
      ABSL_ASSIGN_OR_RETURN(reply, Call("GET", url));
    }
    cancel_url.clear();
    if (state() == "SUCCEEDED") return Collect(reply.at("manifest"), reply["result"]);
    if (state() == "FAILED") return Refusal(reply.at("status"));
    return Failure(v1::ENGINE_UNAVAILABLE, absl::StrCat("the statement was ", state()));
  }

  absl::Status Refusal(const Json& status) const {
    const Json& error = status.at("error");
    const std::string state = error.value("sql_state", status.value("sql_state", ""));
    v1::ErrorReason reason = ReasonOfState(state);
    if (state.empty() && error.value("error_code", "") == "BAD_REQUEST") reason = v1::INVALID_DATA;
    return Failure(reason, error.value("message", "the statement failed"));
  }

  absl::StatusOr<Answer> Collect(const Json& manifest, Json chunk) const {
    Answer answer;
    for (const Json& column : manifest.at("schema").at("columns")) {
      answer.fields.push_back(FieldOf({column.at("name").get<std::string>()},
                                      column.at("type_text").get<std::string>()));
    }
    // A link to cloud storage is never fetched, which leaves rows missing below.
    for (size_t chunks = 0; chunks < kMostRows; ++chunks) {
      ABSL_RETURN_IF_ERROR(AddRows(chunk["data_array"], answer));
      if (chunk["next_chunk_internal_link"].is_null()) break;
      const std::string link = chunk["next_chunk_internal_link"].get<std::string>();
      ABSL_ASSIGN_OR_RETURN(
          chunk, Call("GET", link.starts_with('/') ? options_.endpoint.origin + link : link));
    }
    if (answer.fields.empty() || manifest.value("truncated", false) ||
        chunk.contains("external_links") ||
        manifest.value("total_row_count", answer.rows.size()) != answer.rows.size()) {
      return Failure(v1::ENGINE_UNAVAILABLE, "a result did not arrive whole and inline");
    }
    return answer;
  }

  const Options& options_;
};

absl::StatusOr<std::unique_ptr<Engine>> MakeDatabricks(const settings::Section& section) {
  Databricks::Options options;
  ABSL_ASSIGN_OR_RETURN(options.endpoint, Endpoint::Read(section));
  ABSL_ASSIGN_OR_RETURN(options.warehouse, section.String("warehouse_id"));
  ABSL_ASSIGN_OR_RETURN(const std::string token, section.Secret("token"));
  if (token.empty()) return section.Invalid("token_env", "or token_file is required");
  options.endpoint.headers = {{"Content-Type", "application/json"}};
  ABSL_RETURN_IF_ERROR(options.endpoint.Authorize(section, "Bearer " + token));
  return std::make_unique<RemoteEngine<Databricks>>(std::move(options));
}

const EngineKind kDatabricks("databricks", &MakeDatabricks);

}  // namespace
}  // namespace tollkeeper::audit
