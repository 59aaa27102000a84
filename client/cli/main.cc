// tollkeeper, the command-line client. It parses and prints; the library does the rest.
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "client/cli/commands.h"
#include "client/cli/interrupt.h"
#include "client/cli/invocation.h"
#include "client/cli/output.h"
#include "client/cli/parser.h"

namespace tollkeeper::cli {
namespace {

CommandTree AllCommands() {
  CommandTree tree;
  AddGateCommands(tree);
  AddSessionCommands(tree);
  AddSignalCommands(tree);
  AddHistoryCommands(tree);
  AddPinCommands(tree);
  AddDepsCommands(tree);
  AddLineageCommands(tree);
  AddContractCommands(tree);
  AddBackendCommands(tree);
  AddAdminCommands(tree);
  AddTokenCommands(tree);
  AddCompletionCommand(tree);
  return tree;
}

Exit ExitFor(const absl::Status& status) {
  if (client::ReasonOf(status) == v1::BUSY) return Exit::kConflict;
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kOutOfRange:
      return Exit::kInvalid;
    case absl::StatusCode::kAborted:
    case absl::StatusCode::kFailedPrecondition:
      return Exit::kConflict;
    case absl::StatusCode::kDeadlineExceeded:
      return Exit::kTimedOut;
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return Exit::kDenied;
    default:
      return Exit::kUnavailable;
  }
}

absl::StatusOr<Exit> Run(const std::vector<std::string>& words) {
  const CommandTree tree = AllCommands();
  if (!words.empty() && words.front() == "--version") {
    Print("tollkeeper " TOLLKEEPER_VERSION "\n");
    return Exit::kDone;
  }
  // What the scripts of `tollkeeper completion` call.
  if (!words.empty() && words.front() == "__complete") {
    for (const std::string& word : Complete(tree, std::span(words).subspan(1))) Print(word + "\n");
    return Exit::kDone;
  }
  ABSL_ASSIGN_OR_RETURN(CommandLine line, Parse(tree, words));
  if (line.command == nullptr) {
    Print(line.help);
    return Exit::kDone;
  }
  Invocation invocation(std::move(line.arguments), std::move(line.program));
  return line.command->run(invocation);
}

}  // namespace
}  // namespace tollkeeper::cli

int main(int argc, char** argv) {
  namespace cli = tollkeeper::cli;
  absl::InitializeLog();
  // Whatever gRPC logs comes back as a status too.
  absl::SetStderrThreshold(std::getenv("GRPC_VERBOSITY") != nullptr ? absl::LogSeverity::kInfo
                                                                    : absl::LogSeverity::kFatal);

  absl::StatusOr<cli::Exit> exit = cli::Run({argv + 1, argv + argc});
  if (const absl::Status flushed = cli::Flush(); exit.ok() && !flushed.ok()) exit = flushed;
  if (!exit.ok()) cli::PrintError(exit.status());
  if (!exit.ok() || *exit != cli::Exit::kDone) cli::ReraiseInterrupt();
  return static_cast<int>(exit.ok() ? *exit : cli::ExitFor(exit.status()));
}
