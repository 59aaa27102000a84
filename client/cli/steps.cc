#include "client/cli/steps.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "client/cli/interrupt.h"
#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"

namespace tollkeeper::cli {
namespace {

absl::Status WriteJunit(const std::string& file, std::string_view suite, const v1::Report& report) {
  std::ofstream out(file, std::ios::binary);
  out << JunitXml(suite, report);
  out.close();
  if (out) return absl::OkStatus();
  return client::Invalid(
      absl::StrCat("cannot write ", file, ": ", std::generic_category().message(errno)));
}

std::string Standing(const v1::Session& session) {
  const std::string name = Describe(session.table(), session.context());
  switch (session.state()) {
    case v1::Session::STATE_PUBLISHED:
      if (!session.reverted_to().empty()) {
        return absl::StrCat("reverted ", name, " to version ", session.reverted_to(), " (revision ",
                            session.revision(), ")");
      }
      return absl::StrCat("published ", name, session.published_ref().empty() ? "" : " to ",
                          session.published_ref(), " (revision ", session.revision(), ")");
    case v1::Session::STATE_ROLLED_BACK:
      return absl::StrCat("rolled back ", name, ": ",
                          session.rollback_details().empty() ? Word(session.rollback_reason())
                                                             : session.rollback_details());
    default:
      return absl::StrCat("session ", session.id(), " of ", name, " is ", Word(session.state()));
  }
}

}  // namespace

absl::StatusOr<client::Session> Open(Invocation& in, v1::OpenSessionRequest request) {
  ABSL_ASSIGN_OR_RETURN(const client::Client daemon, in.Client());
  ABSL_ASSIGN_OR_RETURN(const absl::Duration timeout,
                        in.Duration("--queue-timeout", absl::InfiniteDuration()));
  const bool queue = request.queue();
  client::SessionBuilder builder(daemon, std::move(request));
  if (queue) builder.Queue(timeout, [] { Note("waiting for an earlier session to end"); });
  CatchInterrupts();
  ABSL_ASSIGN_OR_RETURN(client::Session session, builder.Open());
  if (session.already_published()) Note("this run key has published already; nothing was written");
  return session;
}

absl::Status Send(client::Upload& upload, client::Session& session) {
  ProgressBar bar("uploading");
  upload.OnProgress([&](int64_t sent, std::optional<int64_t> total) {
    if (total.value_or(0) == 0) return bar.Update(std::nullopt, Bytes(sent));
    bar.Update(static_cast<double>(sent) / static_cast<double>(*total),
               absl::StrCat(Bytes(sent), " of ", Bytes(*total)));
  });
  absl::Status status = session.Write(upload);
  upload.OnProgress({});
  return status;
}

absl::StatusOr<bool> Audit(const Invocation& in, v1::AuditRequest request,
                           client::Session& session) {
  v1::Report report;
  {
    ProgressBar bar("auditing");
    client::AuditPlan plan(std::move(request));
    plan.OnProgress([&](double fraction) { bar.Update(fraction); });
    ABSL_ASSIGN_OR_RETURN(report, session.Audit(plan));
  }
  const v1::Session& info = session.info();
  if (!in.json()) PrintReport(report);
  if (in.Has("--junit")) {
    const std::string suite =
        info.dry_run() ? in.Get("FILE") : Describe(info.table(), info.context());
    ABSL_RETURN_IF_ERROR(WriteJunit(in.Get("--junit"), suite, report));
  }
  const bool allowed = info.state() == v1::Session::STATE_AUDITED || session.already_published();
  if (allowed && !report.passed()) {
    Warn(absl::StrCat("the audit failed (", Tally(report), "), so the signal is degraded"));
  }
  return allowed;
}

void PrintOutcome(const Invocation& in, const v1::Session& session) {
  for (const std::string& warning : session.warnings()) Warn(warning);
  in.json() ? PrintJson(session) : PrintLine(Standing(session));
}

}  // namespace tollkeeper::cli
