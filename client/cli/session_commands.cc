// A session one step at a time, and the record of past ones.
#include <deque>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/gate_flags.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "client/cli/steps.h"

namespace tollkeeper::cli {
namespace {

constexpr int64_t kSessionsListed = 100;
constexpr int64_t kAuditsListed = 10;

absl::StatusOr<client::Session> Attach(Invocation& in, const std::string& id) {
  ABSL_ASSIGN_OR_RETURN(const client::Client daemon, in.Client());
  return client::Session::Attach(daemon, id);
}

void PrintSession(const Invocation& in, const v1::Session& session) {
  for (const std::string& warning : session.warnings()) Warn(warning);
  if (in.json()) return PrintJson(session);
  Table table;
  table.AddField("id", session.id());
  table.AddField("table", Describe(session.table(), session.context()));
  table.AddField("state", Word(session.state()));
  if (session.state() == v1::Session::STATE_ROLLED_BACK) {
    table.AddField("reason", Word(session.rollback_reason()));
    table.AddField("details", session.rollback_details());
  }
  table.AddField("backend", session.backend());
  table.AddField("ref", session.ref());
  table.AddField("sealed at", session.sealed_ref());
  table.AddField("published at", session.published_ref());
  if (session.size_bytes() > 0) table.AddField("size", Bytes(session.size_bytes()));
  table.AddField("reverts to", session.reverted_to());
  table.AddField("owner", session.owner());
  table.AddField("run key", session.run_key());
  table.AddField("metadata", Describe(session.metadata()));
  for (const v1::Input& input : session.inputs()) {
    table.AddField("input", absl::StrCat(Describe(input.table(), input.context()), " at revision ",
                                         input.revision()));
  }
  table.AddField("opened", Describe(session.open_time()));
  table.AddField(session.has_end_time() ? "ended" : "expires",
                 Describe(session.has_end_time() ? session.end_time() : session.expire_time()));
  table.Print();
  if (!session.has_report()) return;
  Print("\n");
  PrintReport(session.report());
}

absl::StatusOr<Exit> OpenSession(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(v1::OpenSessionRequest request, OpenRequestFrom(in));
  ABSL_ASSIGN_OR_RETURN(client::Session session, Open(in, std::move(request)));
  PrintSession(in, session.info());
  // If its id could not be handed over, nobody can finish it.
  ABSL_RETURN_IF_ERROR(Flush());
  session.Release();
  return Exit::kDone;
}

absl::StatusOr<Exit> CompleteSession(Invocation& in) {
  if (!in.Has("FILE") && (in.Has("--checksum") || in.Has("--sha256"))) {
    return client::Invalid("a checksum is verified only for a FILE that is uploaded");
  }
  ABSL_ASSIGN_OR_RETURN(client::Session session, Attach(in, in.Get("ID")));
  if (in.Has("FILE")) {
    ABSL_ASSIGN_OR_RETURN(client::Upload upload, UploadFrom(in));
    ABSL_RETURN_IF_ERROR(Send(upload, session));
  } else {
    ABSL_RETURN_IF_ERROR(session.Complete());
  }
  PrintOutcome(in, session.info());
  return Exit::kDone;
}

absl::StatusOr<Exit> AuditSession(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(client::Session session, Attach(in, in.Get("ID")));
  ABSL_ASSIGN_OR_RETURN(AuditSetup audit, AuditFrom(in, session.info().table()));
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", audit.request.mutable_context()));
  ABSL_ASSIGN_OR_RETURN(const bool allowed, Audit(in, std::move(audit.request), session));
  PrintOutcome(in, session.info());
  return allowed ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> PublishSessions(Invocation& in) {
  std::deque<client::Session> sessions;
  std::vector<client::Session*> group;
  for (const std::string& id : in.All("ID")) {
    ABSL_ASSIGN_OR_RETURN(client::Session session, Attach(in, id));
    group.push_back(&sessions.emplace_back(std::move(session)));
  }
  const bool alone = group.size() == 1;
  ABSL_RETURN_IF_ERROR(alone ? group.front()->Publish() : client::Session::PublishGroup(group));
  if (in.json() && !alone) {
    v1::PublishGroupResponse response;
    for (const client::Session& session : sessions) {
      for (const std::string& warning : session.info().warnings()) Warn(warning);
      *response.add_sessions() = session.info();
    }
    PrintJson(response);
  } else {
    for (const client::Session& session : sessions) PrintOutcome(in, session.info());
  }
  return Exit::kDone;
}

absl::StatusOr<Exit> RollbackSession(Invocation& in) {
  v1::RollbackRequest request;
  request.set_session_id(in.Get("ID"));
  request.set_write_failed(in.Has("--write-failed"));
  request.set_details(in.Get("--details"));
  ABSL_ASSIGN_OR_RETURN(const auto session, in.Call<v1::Session>(request));
  PrintOutcome(in, session);
  return Exit::kDone;
}

absl::StatusOr<Exit> RenewSession(Invocation& in) {
  v1::RenewSessionRequest request;
  request.set_session_id(in.Get("ID"));
  ABSL_RETURN_IF_ERROR(in.Duration("--lease", request, &v1::RenewSessionRequest::mutable_lease));
  ABSL_ASSIGN_OR_RETURN(const auto session, in.Call<v1::Session>(request));
  in.json() ? PrintJson(session)
            : PrintLine(absl::StrCat("session ", session.id(), " now expires at ",
                                     Describe(session.expire_time())));
  return Exit::kDone;
}

absl::StatusOr<Exit> ShowSession(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const client::Session session, Attach(in, in.Get("ID")));
  PrintSession(in, session.info());
  return Exit::kDone;
}

absl::StatusOr<Exit> CatSession(Invocation& in) {
  if (in.json()) return client::Invalid("--json: this command prints the data's own bytes");
  ABSL_ASSIGN_OR_RETURN(client::Session session, Attach(in, in.Get("ID")));
  const std::string wanted = in.Get("--part");
  bool found = wanted.empty();
  ABSL_RETURN_IF_ERROR(session.ReadSealed([&](std::string_view part, std::string_view bytes) {
    if (!wanted.empty() && part != wanted) return absl::OkStatus();
    found = true;
    Print(bytes);
    return Flush();
  }));
  if (!found) return client::Invalid(absl::StrCat("the session has no part \"", wanted, "\""));
  return Exit::kDone;
}

absl::StatusOr<Exit> ListSessions(Invocation& in) {
  v1::ListSessionsRequest request;
  request.set_table(in.Get("TABLE"));
  request.set_live_only(in.Has("--live"));
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", request.mutable_context()));
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        in.List<v1::ListSessionsResponse>(request, kSessionsListed));
  if (in.json()) {
    PrintJson(list);
    return Exit::kDone;
  }
  Table table;
  table.Add({"ID", "TABLE", "STATE", "OPENED", "DETAILS"});
  for (const v1::Session& session : list.sessions()) {
    const bool tally = session.has_report() && session.rollback_details().empty();
    table.Add({session.id(), Describe(session.table(), session.context()), Word(session.state()),
               Describe(session.open_time()),
               tally ? Tally(session.report()) : session.rollback_details()});
  }
  table.Print();
  if (!list.next_page_token().empty()) Note("there are more; --limit 0 lists them all");
  return Exit::kDone;
}

absl::StatusOr<Exit> ListResults(Invocation& in) {
  v1::ListAuditsRequest request;
  request.set_table(in.Get("TABLE"));
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", request.mutable_context()));
  ABSL_ASSIGN_OR_RETURN(const auto list, in.List<v1::ListAuditsResponse>(request, kAuditsListed));
  if (in.json()) {
    PrintJson(list);
    return Exit::kDone;
  }
  if (list.audits().empty()) PrintLine(absl::StrCat("no audits of ", request.table()));
  for (const v1::PastAudit& audit : list.audits()) {
    if (&audit != &list.audits(0)) Print("\n");
    PrintLine(absl::StrCat(Describe(audit.time()), "  ", Describe(audit.table(), audit.context()),
                           "  session ", audit.session_id()));
    PrintReport(audit.report());
  }
  if (!list.next_page_token().empty()) Note("there are more; --limit 0 lists them all");
  return Exit::kDone;
}

}  // namespace

void AddSessionCommands(CommandTree& tree) {
  const Option id = {"ID", "", "The session's id"};
  const Option table = {"TABLE", "", "A dotted name, such as warehouse.orders"};
  tree.append_range(CommandTree{
      {.name = "session", .summary = "Write, audit and publish one step at a time"},
      {.name = "session open",
       .summary = "Start a new version of a table, and print its id and where to write",
       .details = "Nothing renews the lease: give a long enough --lease, or use `session renew`.",
       .options = {{table}, ContextOptions(), FormatOptions(), OpenOptions()},
       .run = OpenSession},
      {.name = "session complete",
       .summary = "Seal what was written",
       .options = {{id,
                    {.name = "FILE",
                     .help = "Upload this, in place of what is at the ref",
                     .optional = true}},
                   UploadOptions()},
       .run = CompleteSession},
      {.name = "session audit",
       .summary = "Run checks on the sealed data",
       .details = "Results add up over audits. --ctx gives a context to a session that has none.",
       .options = {{id}, ContextOptions(), AuditOptions(), OnFailureOptions()},
       .run = AuditSession},
      {.name = "session publish",
       .summary = "Publish an audited session, or several as a group: all or none",
       .options = {{{"ID", "", "A session's id", true}}},
       .run = PublishSessions},
      {.name = "session rollback",
       .summary = "Discard a session",
       .options = {{id,
                    {"--write-failed", "", "The writer failed: waits that fail fast give up"},
                    {"--details", "TEXT", "A sentence for those who wait"}}},
       .run = RollbackSession},
      {.name = "session renew",
       .summary = "Extend a session's lease",
       .options = {{id, {"--lease", "DURATION", "From now; by default, as at its opening"}}},
       .run = RenewSession},
      {.name = "session show",
       .summary = "Print a session and its report",
       .options = {{id}},
       .run = ShowSession},
      {.name = "session cat",
       .summary = "Print the sealed bytes",
       .options = {{id, {"--part", "NAME", "Only this file, of a version that is a folder"}}},
       .run = CatSession},
      {.name = "session list",
       .summary = "List sessions, by table and newest first",
       .options = {{{.name = "TABLE", .help = "Only this table's", .optional = true},
                    {"--live", "", "Only those that have not ended"},
                    {"--limit", "N", "At most this many (100), or 0 for all"}},
                   ContextOptions()},
       .run = ListSessions},
      {.name = "results",
       .summary = "Print a table's past audits, newest first",
       .options = {{table, {"--limit", "N", "At most this many (10), or 0 for all"}},
                   ContextOptions()},
       .run = ListResults},
  });
}

}  // namespace tollkeeper::cli
