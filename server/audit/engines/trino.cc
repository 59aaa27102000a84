// Trino, over its client protocol: post the statement, then follow `nextUri` until there is none.
#include <algorithm>
#include <array>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "server/audit/engines/rest.h"
#include "server/core/error.h"

namespace tollkeeper::audit {
namespace {

// Trino files these under user errors, but they say nothing about the check.
constexpr auto kInterruptions = std::to_array<std::string_view>(
    {"ABANDONED_QUERY", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "QUERY_REJECTED",
     "USER_CANCELED"});

void AddFields(const std::vector<std::string>& path, const nlohmann::json& signature,
               std::vector<Field>& fields) {
  std::string type = signature.at("rawType").get<std::string>();
  if (type == "decimal" && signature.at("arguments").at(1).at("value") == 0) type = "bigint";
  fields.push_back(FieldOf(path, type));
  if (type != "row") return;
  for (const nlohmann::json& argument : signature.at("arguments")) {
    const nlohmann::json& member = argument.at("value");
    if (!member.contains("fieldName") || member.at("fieldName").is_null()) continue;
    std::vector<std::string> child = path;
    child.push_back(member.at("fieldName").at("name").get<std::string>());
    AddFields(child, member.at("typeSignature"), fields);
  }
}

class Trino : public RestConnection {
 public:
  using Options = Endpoint;

  Trino(const Endpoint& endpoint, const Workspace& workspace)
      : RestConnection(endpoint, "trino", workspace), url_(endpoint.origin + "/v1/statement") {}

  // The protocol has no sessions.
  absl::Status Open() const { return control().Check(); }

 private:
  std::string_view CancelMethod() const override { return "DELETE"; }

  absl::StatusOr<Answer> Execute(const std::string& select, std::string& next) override {
    Answer answer;
    ABSL_ASSIGN_OR_RETURN(Json page, Call("POST", url_, select));
    while (true) {
      next = page["nextUri"].is_null() ? "" : page["nextUri"].get<std::string>();
      if (!page["error"].is_null()) return Refusal(page["error"]);
      if (answer.fields.empty()) {
        for (const Json& column : page["columns"]) {
          AddFields({column.at("name").get<std::string>()}, column.at("typeSignature"),
                    answer.fields);
        }
      }
      ABSL_RETURN_IF_ERROR(AddRows(page["data"], answer));
      if (next.empty()) break;
      ABSL_ASSIGN_OR_RETURN(page, Call("GET", next));
    }
    if (answer.fields.empty() || !page.contains("id")) {
      return Failure(v1::ENGINE_UNAVAILABLE, "the query ended with neither a result nor an error");
    }
    return answer;
  }

  absl::Status Refusal(const Json& error) const {
    const std::string name = error.value("errorName", "");
    std::string message = error.value("message", name);
    // It is a place in the generated SQL, which the caller never sees.
    if (const size_t end = message.find(": ");
        message.starts_with("line ") && end != message.npos) {
      message.erase(0, end + 2);
    }
    if (error.value("errorType", "") != "USER_ERROR" ||
        std::ranges::contains(kInterruptions, name)) {
      return Failure(v1::ENGINE_UNAVAILABLE, message);
    }
    const bool before_rows = error.contains("errorLocation") || name == "PERMISSION_DENIED";
    return Failure(before_rows ? v1::INVALID_SQL : v1::INVALID_DATA, message);
  }

  const std::string url_;
};

absl::StatusOr<std::unique_ptr<Engine>> MakeTrino(const settings::Section& section) {
  ABSL_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Read(section));
  ABSL_ASSIGN_OR_RETURN(const std::string password, section.Secret("password"));
  ABSL_ASSIGN_OR_RETURN(const std::string token, section.Secret("token"));
  // A token names its own user.
  if (endpoint.user.empty() && token.empty()) endpoint.user = "tollkeeper";
  endpoint.headers = {{"Content-Type", "text/plain; charset=utf-8"},
                      {"X-Trino-Source", "tollkeeper"},
                      {"X-Trino-Time-Zone", "UTC"},
                      // Without it, timestamps are rounded to milliseconds.
                      {"X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME"}};
  const http::Headers optional = {{"X-Trino-User", endpoint.user},
                                  {"X-Trino-Catalog", endpoint.catalog},
                                  {"X-Trino-Schema", endpoint.schema}};
  for (const auto& header : optional) {
    if (!header.second.empty()) endpoint.headers.push_back(header);
  }
  if (!token.empty() && !password.empty()) {
    return section.Invalid("url", "can have a password or a token, but not both");
  }
  if (!token.empty()) {
    ABSL_RETURN_IF_ERROR(endpoint.Authorize(section, "Bearer " + token));
  } else if (!password.empty()) {
    ABSL_RETURN_IF_ERROR(endpoint.Authorize(
        section, "Basic " + absl::Base64Escape(absl::StrCat(endpoint.user, ":", password))));
  }
  return std::make_unique<RemoteEngine<Trino>>(std::move(endpoint));
}

const EngineKind kTrino("trino", &MakeTrino);

}  // namespace
}  // namespace tollkeeper::audit
