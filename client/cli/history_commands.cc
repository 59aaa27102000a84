// Earlier versions, and the archive of their copies: history, revert, verify and gc.
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/invocation.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "client/cli/steps.h"

namespace tollkeeper::cli {
namespace {

constexpr int64_t kVersionsListed = 100;

std::string VerdictOf(const v1::PublishedVersion& version) {
  if (version.status() == v1::Signal::STATUS_DEGRADED) return "degraded";
  if (version.audit().unchecked()) return "unchecked";
  return version.audit().warned() > 0 ? "warned" : "passed";
}

absl::StatusOr<Exit> ListVersions(Invocation& in) {
  v1::ListVersionsRequest request;
  request.set_table(in.Get("TABLE"));
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", request.mutable_context()));
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        in.List<v1::ListVersionsResponse>(request, kVersionsListed));
  if (in.json()) {
    PrintJson(list);
    return Exit::kDone;
  }
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  Table table;
  table.Add(list.versions().empty()
                ? std::vector{"no versions of " + Describe(request.table(), request.context())}
                : std::vector<std::string>{"VERSION", "CONTEXT", "PUBLISHED", "BY", "ROWS",
                                           "VERDICT", "COPY"});
  for (const v1::PublishedVersion& version : list.versions()) {
    table.Add({version.version(), or_dash(Describe(version.context())),
               Describe(version.publish_time()), or_dash(version.actor()),
               absl::StrCat(version.audit().row_count()), VerdictOf(version),
               version.archive_id().empty() ? "-" : "kept"});
    if (version.withdrawn()) table.AddDetail("its signal was withdrawn");
    if (!version.reverted_to().empty()) table.AddDetail("a revert to " + version.reverted_to());
    for (const std::string& check : version.failed_checks()) table.AddDetail("failed " + check);
  }
  table.Print();
  if (!list.next_page_token().empty()) Note("there are more; --limit 0 lists them all");
  return Exit::kDone;
}

absl::StatusOr<Exit> RevertTable(Invocation& in) {
  v1::RevertRequest request;
  request.set_table(in.Get("TABLE"));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_version(), in.NotEmpty("--to"));
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", request.mutable_context()));
  ABSL_ASSIGN_OR_RETURN(const auto session, in.Call<v1::Session>(request));
  const bool published = session.state() == v1::Session::STATE_PUBLISHED;
  if (!published && !in.json() && session.has_report()) PrintReport(session.report());
  if (published && session.has_report() && !session.report().passed()) {
    Warn("that version failed its audit, so the signal is degraded");
  }
  PrintOutcome(in, session);
  return published ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> VerifyArchive(Invocation& in) {
  v1::VerifyArchiveRequest request;
  request.set_remove_corrupt(in.Has("--remove-corrupt"));
  ABSL_ASSIGN_OR_RETURN(const auto found, in.Call<v1::VerifyArchiveResponse>(request));
  if (in.json()) {
    PrintJson(found);
  } else {
    Table table;
    for (const v1::VerifyArchiveResponse::Damage& damage : found.damage()) {
      table.Add({damage.missing() ? "MISSING" : "CORRUPT", damage.object()}, Colour::kRed);
      for (const std::string& user : damage.needed_by()) table.AddDetail("needed by " + user);
    }
    table.Print();
    PrintLine(absl::StrCat("the archive is ", found.intact() ? "intact" : "damaged", "; read ",
                           Counted(found.object_count(), "object"), ", ",
                           Bytes(found.size_bytes())));
  }
  return found.intact() ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> CollectGarbage(Invocation& in) {
  v1::CollectGarbageRequest request;
  request.set_dry_run(in.Has("--dry-run"));
  ABSL_ASSIGN_OR_RETURN(const auto done, in.Call<v1::CollectGarbageResponse>(request));
  in.json() ? PrintJson(done)
            : PrintLine(absl::StrCat(
                  request.dry_run() ? "would remove " : "removed ",
                  Counted(done.removed_count(), "object"), " (", Bytes(done.removed_bytes()),
                  "), and ", request.dry_run() ? "keep " : "kept ",
                  Counted(done.kept_count(), "object"), " (", Bytes(done.kept_bytes()), ")"));
  return Exit::kDone;
}

}  // namespace

void AddHistoryCommands(CommandTree& tree) {
  const Option table = {"TABLE", "", "A dotted name, such as warehouse.orders"};
  tree.append_range(CommandTree{
      {.name = "history",
       .summary = "List a table's published versions, newest first",
       .options = {{table, {"--limit", "N", "At most this many (100), or 0 for all"}},
                   ContextOptions()},
       .run = ListVersions},
      {.name = "revert",
       .summary = "Publish an earlier version again",
       .details = "If the table's contract has changed since, the version must pass the new one.",
       .options = {{table,
                    {"--to", "VERSION", "As `history` lists it; by default the previous one"}},
                   ContextOptions()},
       .run = RevertTable},
      {.name = "verify",
       .summary = "Hash the archive again, and exit 1 if anything is damaged",
       .options = {{{"--remove-corrupt", "",
                     "Remove corrupt objects, so that archiving their data again replaces them"}}},
       .run = VerifyArchive},
      {.name = "gc",
       .summary = "Remove from the archive what neither a pin nor retention keeps",
       .options = {{{"--dry-run", "", "Remove nothing, and say what would go"}}},
       .run = CollectGarbage},
  });
}

}  // namespace tollkeeper::cli
