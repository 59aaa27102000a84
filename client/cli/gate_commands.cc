// The commands that take a session from start to end: publish, run, check and init.
#include <filesystem>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/check_flags.h"
#include "client/cli/child.h"
#include "client/cli/commands.h"
#include "client/cli/gate_flags.h"
#include "client/cli/interrupt.h"
#include "client/cli/output.h"
#include "client/cli/steps.h"
#include "tollkeeper/v1/contracts_service.pb.h"

namespace tollkeeper::cli {
namespace {

using client::Invalid;

absl::Status NoChecks(std::string_view hint) {
  return client::Error(absl::StatusCode::kInvalidArgument, v1::NO_CHECKS, "no checks are given",
                       hint);
}

// The daemon would refuse too, but only after the data has been written.
absl::Status CheckHasChecks(Invocation& in, const AuditSetup& audit, const std::string& table) {
  if (!audit.empty()) return absl::OkStatus();
  v1::GetContractRequest request;
  request.set_table(table);
  const absl::Status stored = in.Call<v1::Contract>(request).status();
  if (!absl::IsNotFound(stored))
    return absl::IsPermissionDenied(stored) ? absl::OkStatus() : stored;
  return NoChecks("add one, such as --not-null COLUMN or --contract FILE; or say --unchecked");
}

// What a local contract says about the session, beyond its checks.
absl::Status Follow(const v1::Contract& contract, v1::OpenSessionRequest& request) {
  if (request.format() == v1::FORMAT_UNSPECIFIED) request.set_format(contract.format());
  if (contract.format() != v1::FORMAT_UNSPECIFIED && request.format() != contract.format()) {
    return Invalid(absl::StrCat("the contract of ", contract.table(), " asks for ",
                                Word(contract.format()), ", not ", Word(request.format())));
  }
  if (request.dry_run()) return absl::OkStatus();
  if (request.backend().empty()) request.set_backend(contract.backend());
  if (!contract.has_context_keys()) return absl::OkStatus();
  const auto& keys = contract.context_keys().keys();
  std::set<std::string> given;
  for (const auto& [key, value] : request.context()) given.insert(key);
  if (given == std::set<std::string>(keys.begin(), keys.end())) return absl::OkStatus();
  return Invalid(absl::StrCat("the contract of ", contract.table(), " asks for ",
                              keys.empty() ? "no context" : "exactly the context keys ",
                              absl::StrJoin(keys, ", ")),
                 "give each key with --ctx KEY=VALUE");
}

absl::StatusOr<client::Session> OpenAndSend(Invocation& in, v1::OpenSessionRequest request,
                                            client::Upload& upload) {
  if (request.format() == v1::FORMAT_UNSPECIFIED) {
    ABSL_ASSIGN_OR_RETURN(const v1::Format format, upload.GuessFormat());
    request.set_format(format);
  }
  ABSL_ASSIGN_OR_RETURN(client::Session session, Open(in, std::move(request)));
  absl::Status sent = Send(upload, session);
  if (sent.ok()) return session;
  if (!absl::IsCancelled(sent)) session.Fail(sent.message()).IgnoreError();
  return sent;
}

absl::StatusOr<Exit> AuditAndPublish(const Invocation& in, v1::AuditRequest request,
                                     client::Session& session) {
  ABSL_ASSIGN_OR_RETURN(const bool allowed, Audit(in, std::move(request), session));
  if (allowed) {
    // The library hears of a signal a moment later, and Ctrl-C may have cut a pipe's data short.
    if (CaughtSignal() != 0) return absl::CancelledError("interrupted");
    ABSL_RETURN_IF_ERROR(session.Publish());
  }
  PrintOutcome(in, session.info());
  return allowed ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> Publish(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(v1::OpenSessionRequest request, OpenRequestFrom(in));
  ABSL_ASSIGN_OR_RETURN(client::Upload upload, UploadFrom(in));
  ABSL_ASSIGN_OR_RETURN(AuditSetup audit, AuditFrom(in, request.table()));
  if (audit.contract) {
    ABSL_RETURN_IF_ERROR(Follow(*audit.contract, request));
  }
  ABSL_RETURN_IF_ERROR(CheckHasChecks(in, audit, request.table()));
  ABSL_ASSIGN_OR_RETURN(client::Session session, OpenAndSend(in, std::move(request), upload));
  return AuditAndPublish(in, std::move(audit.request), session);
}

absl::StatusOr<Exit> Run(Invocation& in) {
  if (in.program().empty()) {
    return Invalid("no command is given", "put it last, after --; it writes to $TOLLKEEPER_REF");
  }
  ABSL_ASSIGN_OR_RETURN(v1::OpenSessionRequest request, OpenRequestFrom(in));
  ABSL_ASSIGN_OR_RETURN(AuditSetup audit, AuditFrom(in, request.table()));
  if (audit.contract) {
    ABSL_RETURN_IF_ERROR(Follow(*audit.contract, request));
  }
  ABSL_RETURN_IF_ERROR(CheckHasChecks(in, audit, request.table()));
  ABSL_ASSIGN_OR_RETURN(client::Session session, Open(in, std::move(request)));

  if (!session.already_published()) {
    const absl::Status wrote = RunChild(in.program(),
                                        {{"TOLLKEEPER_REF", session.ref()},
                                         {"TOLLKEEPER_SESSION_ID", session.id()},
                                         {"TOLLKEEPER_TABLE", session.info().table()}},
                                        in.json());
    // A writer that is interrupted may well exit with 0, its work half done.
    if (CaughtSignal() != 0) return absl::CancelledError("interrupted");
    if (!wrote.ok()) {
      PrintError(wrote);
      if (const absl::Status ended = session.Fail(wrote.message()); !ended.ok()) {
        Warn(absl::StrCat("the session is left to its lease: ", ended.message()));
      }
      PrintOutcome(in, session.info());
      return Exit::kRefused;
    }
  }
  if (absl::Status sealed = session.Complete(); !sealed.ok()) {
    if (!absl::IsCancelled(sealed)) session.Fail(sealed.message()).IgnoreError();
    return sealed;
  }
  return AuditAndPublish(in, std::move(audit.request), session);
}

// "sales" for data/sales.csv.gz.
std::string TableNamedAfter(std::filesystem::path file) {
  if (!file.has_filename()) file = file.parent_path();
  if (file.extension() == ".gz" || file.extension() == ".zst") file.replace_extension();
  return file == "-" ? "data" : file.stem().string();
}

absl::StatusOr<Exit> Check(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(v1::OpenSessionRequest request, OpenRequestFrom(in));
  request.set_table(in.Get("--table"));
  request.set_dry_run(true);
  ABSL_ASSIGN_OR_RETURN(client::Upload upload, UploadFrom(in));
  const bool named = in.Has("--table");
  ABSL_ASSIGN_OR_RETURN(
      AuditSetup audit,
      AuditFrom(in, named ? request.table() : TableNamedAfter(in.Get("FILE")), !named));
  if (audit.contract) {
    ABSL_RETURN_IF_ERROR(Follow(*audit.contract, request));
  }
  if (!named && audit.empty()) {
    return NoChecks("add one, such as --not-null COLUMN; or name a contract's table with --table");
  }
  ABSL_RETURN_IF_ERROR(CheckHasChecks(in, audit, request.table()));
  ABSL_ASSIGN_OR_RETURN(client::Session session, OpenAndSend(in, std::move(request), upload));
  ABSL_ASSIGN_OR_RETURN(const bool passed, Audit(in, std::move(audit.request), session));
  if (passed) session.Rollback("the check is over").IgnoreError();
  if (in.json()) PrintJson(session.info());
  return passed ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> Init(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(v1::OpenSessionRequest open, OpenRequestFrom(in));
  open.set_dry_run(true);
  v1::DraftContractRequest request;
  ABSL_RETURN_IF_ERROR(ApplyReadingFlags(in, *request.mutable_read_options()));
  ABSL_ASSIGN_OR_RETURN(client::Upload upload, UploadFrom(in));
  ABSL_ASSIGN_OR_RETURN(const client::Session session, OpenAndSend(in, std::move(open), upload));
  request.set_session_id(session.id());
  request.set_table(in.Has("--table") ? in.Get("--table") : TableNamedAfter(in.Get("FILE")));
  ABSL_ASSIGN_OR_RETURN(const auto draft, in.Call<v1::DraftContractResponse>(request));
  in.json() ? PrintJson(draft) : PrintLines(draft.manifest());
  return Exit::kDone;
}

}  // namespace

void AddGateCommands(CommandTree& tree) {
  const Option table = {"TABLE", "", "A dotted name, such as warehouse.orders"};
  const Option file = {"FILE", "", "A file, a folder of part files, or - for standard input"};
  tree.push_back(
      {.name = "publish",
       .summary = "Audit a file, and publish it if it passes",
       .details = "With no checks given, those of the table in ./tollkeeper.toml are used.\n\n"
                  "  tollkeeper publish sales sales.csv --ctx ds=2026-01-15 --primary-key id \\\n"
                  "      --range amount=0.. --not-null email --severity warn",
       .options = {{table, file},
                   ContextOptions(),
                   FormatOptions(),
                   UploadOptions(),
                   AuditOptions(),
                   OnFailureOptions(),
                   OpenOptions()},
       .run = Publish});
  tree.push_back(
      {.name = "run",
       .summary = "Run a command that writes the table, then audit and publish what it wrote",
       .details = "COMMAND writes to $TOLLKEEPER_REF. If it fails, nothing is published.\n\n"
                  "  tollkeeper run sales --min-rows 1 -- sh -c './export > \"$TOLLKEEPER_REF\"'",
       .options = {{table},
                   ContextOptions(),
                   FormatOptions(),
                   AuditOptions(),
                   OnFailureOptions(),
                   OpenOptions()},
       .run = Run,
       .takes_program = true});
  tree.push_back({.name = "check",
                  .summary = "Audit a file, without publishing or signalling anything",
                  .details = "  tollkeeper check sales.csv --unique id --expect 'amount > 0'",
                  .options = {{file, {"--table", "TABLE", "Audit it as a version of this table"}},
                              ContextOptions(),
                              FormatOptions(),
                              UploadOptions(),
                              AuditOptions()},
                  .run = Check});
  tree.push_back(
      {.name = "init",
       .summary = "Profile a file, and print a manifest that it passes",
       .details = "  tollkeeper init sales.csv > tollkeeper.toml",
       .options = {{file, {"--table", "NAME", "The table's name; by default the file's"}},
                   FormatOptions(),
                   ReadingOptions()},
       .run = Init});
}

}  // namespace tollkeeper::cli
