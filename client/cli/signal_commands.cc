// Readiness: signal, wait, why and watch.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/gate_flags.h"
#include "client/cli/lineage.h"
#include "client/cli/output.h"
#include "tollkeeper/time.h"

namespace tollkeeper::cli {
namespace {

using client::Invalid;

constexpr absl::Duration kDefaultWait = absl::Minutes(5);

const Options& RequirementOptions() {
  static const Options options =
      Group("What counts as ready",
            {{"--accept-degraded", "", "Also a signal that was published although checks failed"},
             {"--refuse-stale", "", "Only a signal that is not stale"},
             {"--after-revision", "N", "Only a signal raised after this revision"},
             {"--after-time", "TIME",
              "Only one raised after 2026-01-15T06:00:00Z (UTC by default), or in the last 2h"}});
  return options;
}

absl::StatusOr<absl::Time> ParseMoment(const std::string& text) {
  if (const auto ago = client::ParseDuration(text); ago.ok() && *ago < absl::InfiniteDuration()) {
    return absl::Now() - *ago;
  }
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ascii_isdigit(text[0]) && absl::ParseTime(format, text, &time, nullptr)) return time;
  }
  return Invalid(absl::StrCat("--after-time: \"", text, "\" is not a time"),
                 "write 2026-01-15, 2026-01-15T06:00:00+01:00, or 2h for two hours ago");
}

absl::Status ReadRequirement(const Invocation& in, v1::Requirement& requirement) {
  requirement.set_accept_degraded(in.Has("--accept-degraded"));
  requirement.set_refuse_stale(in.Has("--refuse-stale"));
  ABSL_ASSIGN_OR_RETURN(const int64_t revision, in.Count("--after-revision"));
  requirement.set_after_revision(revision);
  if (in.Has("--after-time")) {
    ABSL_ASSIGN_OR_RETURN(const absl::Time time, ParseMoment(in.Get("--after-time")));
    *requirement.mutable_after_time() = client::ToProto(time);
  }
  return absl::OkStatus();
}

// A request about TABLE in the context of --ctx.
template <typename Request>
absl::StatusOr<Request> About(const Invocation& in) {
  Request request;
  request.set_table(in.Get("TABLE"));
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", request.mutable_context()));
  return request;
}

void AddSignal(Table& table, const v1::Signal& signal, int depth = 0,
               std::string_view remark = {}) {
  std::vector<std::string> details;
  if (signal.ready()) {
    details.push_back(
        absl::StrCat("since ", Describe(signal.raise_time()), ", revision ", signal.revision()));
    if (signal.status() == v1::Signal::STATUS_DEGRADED) details.emplace_back("degraded");
    if (signal.stale()) details.push_back("stale: " + signal.stale_details());
  } else {
    details.push_back(signal.explanation());
  }
  table.Add({signal.ready() ? "READY" : "NOT READY",
             std::string(2 * static_cast<size_t>(depth), ' ') +
                 Describe(signal.table(), signal.context()),
             absl::StrCat(remark, absl::StrJoin(details, ", "))},
            signal.ready() ? Colour::kGreen : Colour::kRed);
}

// `response` is any message with a list of signals.
template <typename Response>
void PrintSignals(const Invocation& in, const Response& response) {
  if (in.json()) return PrintJson(response);
  Table table;
  for (const v1::Signal& signal : response.signals()) AddSignal(table, signal);
  table.Print();
}

void PrintSignal(const Invocation& in, const v1::Signal& signal) {
  if (in.json()) return PrintJson(signal);
  Table table;
  AddSignal(table, signal);
  const auto detail = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) table.AddDetail(absl::StrCat(name, ": ", value));
  };
  detail("failed checks", absl::StrJoin(signal.failed_checks(), ", "));
  detail("data", signal.published_ref());
  detail("session", signal.session_id());
  if (signal.origin() == v1::Signal::ORIGIN_EMITTED) detail("audit", "none; emitted by hand");
  if (signal.audit().unchecked()) detail("audit", "none; published unchecked");
  detail("by", signal.actor());
  detail("metadata", Describe(signal.metadata()));
  table.Print();
}

absl::StatusOr<Exit> Get(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(auto request, About<v1::GetSignalRequest>(in));
  ABSL_RETURN_IF_ERROR(ReadRequirement(in, *request.mutable_requirement()));
  ABSL_ASSIGN_OR_RETURN(const auto signal, in.Call<v1::Signal>(request));
  PrintSignal(in, signal);
  return signal.ready() ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> Emit(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(auto request, About<v1::EmitSignalRequest>(in));
  request.set_degraded(in.Has("--degraded"));
  ABSL_RETURN_IF_ERROR(in.Pairs("--meta", request.mutable_metadata()));
  ABSL_ASSIGN_OR_RETURN(const auto signal, in.Call<v1::Signal>(request));
  PrintSignal(in, signal);
  return Exit::kDone;
}

absl::StatusOr<Exit> Withdraw(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(auto request, About<v1::WithdrawSignalRequest>(in));
  request.set_details(in.Get("--details"));
  ABSL_ASSIGN_OR_RETURN(const auto signal, in.Call<v1::Signal>(request));
  PrintSignal(in, signal);
  return Exit::kDone;
}

absl::StatusOr<Exit> List(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(auto request, About<v1::ListSignalsRequest>(in));
  request.set_table_prefix(in.Get("--prefix"));
  ABSL_ASSIGN_OR_RETURN(const auto list, in.List<v1::ListSignalsResponse>(request));
  PrintSignals(in, list);
  return Exit::kDone;
}

// Whether the script writes the table, other than to mark the rows that it took from it.
bool IsOwnTarget(const v1::ExtractLineageResponse& lineage, std::string_view table) {
  const auto is_it = [&](std::string_view name) { return absl::EqualsIgnoreCase(name, table); };
  using Flow = v1::ExtractLineageResponse::Flow;
  return std::ranges::any_of(lineage.sinks(), is_it) &&
         (std::ranges::any_of(lineage.flows(), is_it, &Flow::sink) ||
          std::ranges::none_of(lineage.flows(), is_it, &Flow::source));
}

// Adds what the script reads, but for its own targets: that wait would never end.
absl::Status AddSources(Invocation& in, const std::string& file, v1::WaitRequest& request) {
  ABSL_ASSIGN_OR_RETURN(const auto lineage, LineageOf(in, file));
  for (const std::string& source : lineage.sources()) {
    if (IsOwnTarget(lineage, source)) continue;
    v1::SignalKey& key = *request.add_keys();
    key.set_table(source);
    ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", key.mutable_context()));
  }
  if (request.keys().empty() && !lineage.warnings().empty()) {
    return Invalid(absl::StrCat("no source can be seen in ", file, ", but it may hide some"),
                   "name the tables to wait for");
  }
  return absl::OkStatus();
}

absl::StatusOr<Exit> Wait(Invocation& in) {
  if (!in.Has("TABLE") && !in.Has("--sources-of")) {
    return Invalid("name a table to wait for, or give --sources-of FILE");
  }
  v1::WaitRequest request;
  ABSL_ASSIGN_OR_RETURN(const absl::Duration timeout, in.Duration("--timeout", kDefaultWait));
  ABSL_ASSIGN_OR_RETURN(const auto keys, in.Keys("TABLE"));
  request.mutable_keys()->Assign(keys.begin(), keys.end());
  request.set_any(in.Has("--any"));
  request.set_fail_fast(in.Has("--fail-fast") || in.Has("--grace"));
  ABSL_RETURN_IF_ERROR(in.Duration("--grace", request, &v1::WaitRequest::mutable_grace));
  ABSL_RETURN_IF_ERROR(ReadRequirement(in, *request.mutable_requirement()));
  // Reading the SQL takes a daemon too, and waiting for that one is part of the wait.
  const absl::Time deadline = absl::Now() + timeout;
  ABSL_ASSIGN_OR_RETURN(const client::Client daemon, in.Client(timeout));
  for (const std::string& file : in.All("--sources-of")) {
    ABSL_RETURN_IF_ERROR(AddSources(in, file, request));
  }

  v1::WaitResponse response;
  if (request.keys().empty()) {
    Note("the SQL reads no other table, so there is nothing to wait for");
    response.set_result(v1::WaitResponse::RESULT_READY);
  } else {
    ABSL_ASSIGN_OR_RETURN(response, daemon.Wait(std::move(request), deadline - absl::Now()));
  }
  PrintSignals(in, response);
  if (response.result() == v1::WaitResponse::RESULT_READY) return Exit::kDone;
  if (response.result() == v1::WaitResponse::RESULT_FAILED) {
    PrintError(absl::AbortedError("gave up waiting, since the latest attempt failed"));
    return Exit::kRefused;
  }
  return absl::DeadlineExceededError(
      absl::StrCat("not ready after waiting ", absl::FormatDuration(timeout)));
}

absl::StatusOr<Exit> Why(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(auto request, About<v1::ExplainRequest>(in));
  ABSL_RETURN_IF_ERROR(ReadRequirement(in, *request.mutable_requirement()));
  ABSL_ASSIGN_OR_RETURN(const auto response, in.Call<v1::ExplainResponse>(request));
  Table table;
  for (const v1::ExplainResponse::Step& step : response.steps()) {
    AddSignal(table, step.signal(), step.depth(), step.root_cause() ? "root cause: " : "");
  }
  in.json() ? PrintJson(response) : table.Print();
  const bool ready = !response.steps().empty() && response.steps(0).signal().ready();
  return ready ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> Watch(Invocation& in) {
  v1::WatchRequest request;
  request.set_table_prefix(in.Get("--prefix"));
  if (in.Has("--after-revision")) {
    ABSL_ASSIGN_OR_RETURN(const int64_t revision, in.Count("--after-revision"));
    request.mutable_after()->set_revision(revision);
    request.mutable_after()->set_epoch(in.Get("--epoch"));
  } else if (in.Has("--epoch")) {
    return Invalid("--epoch: it goes with --after-revision");
  }
  ABSL_ASSIGN_OR_RETURN(const int64_t limit, in.Count("--limit"));
  ABSL_ASSIGN_OR_RETURN(const absl::Duration timeout,
                        in.Duration("--timeout", absl::InfiniteDuration()));
  ABSL_ASSIGN_OR_RETURN(const client::Client daemon, in.Client());
  int64_t seen = 0;
  const auto print = [&](const v1::WatchResponse& update) {
    if (in.json()) {
      if (!update.events().empty() || in.Has("--heartbeats")) PrintJson(update, /*one_line=*/true);
    } else {
      for (const v1::Event& event : update.events()) {
        PrintLine(absl::StrCat(event.revision(), "  ", Describe(event.time()), "  ",
                               Word(event.kind()), "  ", Describe(event.table(), event.context()),
                               event.details().empty() ? "" : "  ", event.details()));
      }
    }
    seen += update.events_size();
    return Flush().ok() && (limit == 0 || seen < limit);
  };
  ABSL_RETURN_IF_ERROR(daemon.Watch(request, print, timeout));
  if (seen < limit) return absl::DeadlineExceededError("saw only " + Counted(seen, "event"));
  return Exit::kDone;
}

}  // namespace

void AddSignalCommands(CommandTree& tree) {
  const Option table = {"TABLE", "", "A dotted name, such as warehouse.orders"};
  tree.append_range(CommandTree{
      {.name = "wait",
       .summary = "Wait until tables are ready",
       .details = "A lost daemon is retried until the time is up.\n\n"
                  "  tollkeeper wait sales refunds customers/ --ctx ds=2026-01-15 --timeout 2h",
       .options = {{{"TABLE", "", "A table in --ctx; TABLE/K=V has its own context, TABLE/ none",
                     true, true}},
                   ContextOptions(),
                   {{"--timeout", "DURATION", "Give up after this long (5m); 0 asks once"},
                    {"--any", "", "One ready table is enough"},
                    {"--fail-fast", "", "Give up as soon as the latest attempt has failed"},
                    {"--grace", "DURATION", "Fail fast, but leave this long for a retry to start"},
                    {"--sources-of", "FILE", "Wait for the tables that a SQL script reads", true}},
                   RequirementOptions(),
                   SqlOptions()},
       .run = Wait},
      {.name = "signal", .summary = "Read, raise and withdraw readiness signals"},
      {.name = "signal get",
       .summary = "Say whether a table is ready, and exit 1 if it is not",
       .options = {{table}, ContextOptions(), RequirementOptions()},
       .run = Get},
      {.name = "signal list",
       .summary = "List signals and attempts, by table and context",
       .options = {{{.name = "TABLE", .help = "Only this table's", .optional = true},
                    {"--prefix", "TEXT", "Only tables whose names start with this"},
                    {"--limit", "N", "At most this many"}},
                   ContextOptions()},
       .run = List},
      {.name = "signal emit",
       .summary = "Raise a signal by hand, for data that did not come through a session",
       .options = {{table,
                    {"--degraded", "", "Raise it as degraded"},
                    {"--meta", "KEY=VALUE", "Free text for the signal", true}},
                   ContextOptions()},
       .run = Emit},
      {.name = "signal withdraw",
       .summary = "Take a signal down, and act on its dependants",
       .options = {{table, {"--details", "TEXT", "A sentence for those who wait"}},
                   ContextOptions()},
       .run = Withdraw},
      {.name = "why",
       .summary = "Walk upstream to find why a table is not ready",
       .details = "Like `signal get`, it exits 1 if the table is not ready.",
       .options = {{table}, ContextOptions(), RequirementOptions()},
       .run = Why},
      {.name = "watch",
       .summary = "Print events as they happen",
       .details = "With --json, each line holds one revision's events and the cursor after them.",
       .options = {{{"--prefix", "TEXT", "Only tables whose names start with this"},
                    {"--after-revision", "N", "Start after this revision, instead of now"},
                    {"--epoch", "TEXT", "That cursor's epoch, so that a restored store is noticed"},
                    {"--limit", "N", "Stop after the revision that holds the Nth event"},
                    {"--timeout", "DURATION", "Stop after this long"},
                    {"--heartbeats", "", "With --json, also print cursors that have no events"}}},
       .run = Watch},
  });
}

}  // namespace tollkeeper::cli
