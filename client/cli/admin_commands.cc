// For those who run the daemon: doctor, settings, table.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/invocation.h"
#include "client/cli/output.h"
#include "tollkeeper/v1/admin_service.pb.h"

namespace tollkeeper::cli {
namespace {

absl::StatusOr<Exit> Doctor(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const auto diagnosis, in.Call<v1::DiagnoseResponse>(v1::DiagnoseRequest()));
  Table table;
  for (const v1::Finding& finding : diagnosis.findings()) {
    if (finding.health() == v1::Finding::HEALTH_OK) {
      table.Add({"OK", finding.part(), finding.details()}, Colour::kGreen);
      continue;
    }
    const bool failed = finding.health() == v1::Finding::HEALTH_FAILED;
    table.Add({failed ? "FAILED" : "WARNING", finding.part(), finding.details()},
              failed ? Colour::kRed : Colour::kYellow);
    table.AddDetail("fix: " + finding.fix());
  }
  in.json() ? PrintJson(diagnosis) : table.Print();
  return diagnosis.healthy() ? Exit::kDone : Exit::kRefused;
}

v1::ListSettingsResponse SettingsOf(const client::Options& options) {
  const bool files =
      !(options.ca_file.empty() && options.cert_file.empty() && options.key_file.empty());
  const std::pair<std::string, std::string> values[] = {
      {"ca_file", options.ca_file},
      {"cert_file", options.cert_file},
      {"data_cache", options.data_cache},
      {"key_file", options.key_file},
      {"retry_for", absl::FormatDuration(options.retry_for)},
      {"server", absl::StrJoin(options.servers, ", ")},
      {"tls", options.tls.value_or(files) ? "true" : "false"},
      {"token", options.token.empty() ? "" : "***"},
      {"token_file", options.token_file}};
  v1::ListSettingsResponse list;
  for (const auto& [key, value] : values) {
    v1::ListSettingsResponse::Setting& setting = *list.add_settings();
    setting.set_key("client." + key);
    setting.set_value(Printable(value));
    const auto origin = options.origins.find(key);
    setting.set_origin(origin == options.origins.end() ? "default" : Printable(origin->second));
  }
  return list;
}

absl::StatusOr<Exit> ShowSettings(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const client::Options options, in.ClientOptions());
  v1::ListSettingsResponse list = SettingsOf(options);
  // The client's own settings matter most when the daemon cannot be reached.
  absl::Status status;
  if (!in.Has("--client")) {
    const auto daemon = in.Call<v1::ListSettingsResponse>(v1::ListSettingsRequest());
    status = daemon.status();
    if (daemon.ok()) list.MergeFrom(*daemon);
  }
  Table table;
  table.Add({"KEY", "VALUE", "FROM"});
  for (const auto& setting : list.settings()) {
    table.Add({setting.key(), setting.value().empty() ? "-" : setting.value(), setting.origin()});
  }
  in.json() ? PrintJson(list) : table.Print();
  ABSL_RETURN_IF_ERROR(status);
  return Exit::kDone;
}

absl::StatusOr<Exit> Move(Invocation& in) {
  v1::MoveTableRequest request;
  request.set_table(in.Get("TABLE"));
  request.set_backend(in.Get("BACKEND"));
  request.set_keep_signals(in.Has("--keep-signals"));
  ABSL_ASSIGN_OR_RETURN(const auto moved, in.Call<v1::MoveTableResponse>(request));
  if (in.json()) {
    PrintJson(moved);
  } else if (moved.previous_backend() == moved.backend()) {
    PrintLine(absl::StrCat(moved.table(), " is on ", moved.backend(), " already"));
  } else {
    PrintLine(absl::StrCat("moved ", moved.table(), " to ", moved.backend(), ", and withdrew ",
                           Counted(moved.withdrawn(), "signal"), "; no data was copied"));
  }
  return Exit::kDone;
}

absl::StatusOr<Exit> Retire(Invocation& in) {
  v1::RetireTableRequest request;
  request.set_table(in.Get("TABLE"));
  ABSL_ASSIGN_OR_RETURN(const auto retired, in.Call<v1::RetireTableResponse>(request));
  in.json()
      ? PrintJson(retired)
      : PrintLine(absl::StrCat("retired ", retired.table(), ", and withdrew ",
                               Counted(retired.withdrawn(), "signal"), "; its data was left"));
  return Exit::kDone;
}

}  // namespace

void AddAdminCommands(CommandTree& tree) {
  const Option table = {"TABLE", "", "The table"};
  tree.append_range(CommandTree{
      {.name = "table", .summary = "Move or retire a table"},
      {.name = "table move",
       .summary = "Send a table's later publishes to another backend",
       .options = {{table,
                    {"BACKEND", "", "The new backend"},
                    {"--keep-signals", "", "The data has been copied, so withdraw no signal"}}},
       .run = Move},
      {.name = "table retire",
       .summary = "Forget a table's signals, contract and history, and leave its data",
       .options = {{table}},
       .run = Retire},
      {.name = "doctor",
       .summary =
           "Try the store, the archive, each backend and each engine, and exit 1 if one fails",
       .run = Doctor},
      {.name = "settings", .summary = "Inspect the settings"},
      {.name = "settings show",
       .summary = "Print the client's and the daemon's settings, and where each came from",
       .options = {{{"--client", "", "Only the client's, without calling the daemon"}}},
       .run = ShowSettings},
  });
}

}  // namespace tollkeeper::cli
