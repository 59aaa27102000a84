// Where tables live: backend.
#include "client/cli/commands.h"
#include "client/cli/invocation.h"
#include "client/cli/output.h"
#include "tollkeeper/v1/backends_service.pb.h"

namespace tollkeeper::cli {
namespace {

absl::StatusOr<Exit> List(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        in.Call<v1::ListBackendsResponse>(v1::ListBackendsRequest()));
  const auto yes = [](bool holds) { return holds ? "yes" : "no"; };
  Table table;
  table.Add({"NAME", "KIND", "ISOLATION", "UPLOADS", "GROUPS", "RECOVERS", "REVERTS"});
  for (const v1::Backend& backend : list.backends()) {
    table.Add({backend.name() + (backend.is_default() ? " (default)" : ""), backend.kind(),
               Word(backend.isolation()), yes(backend.accepts_uploads()),
               yes(backend.publishes_groups()), yes(backend.recovers()), yes(backend.reverts())});
  }
  in.json() ? PrintJson(list) : table.Print();
  return Exit::kDone;
}

absl::StatusOr<Exit> Sweep(Invocation& in) {
  v1::SweepRequest request;
  request.set_backend(in.Get("NAME"));
  ABSL_RETURN_IF_ERROR(in.Duration("--older-than", request, &v1::SweepRequest::mutable_older_than));
  ABSL_ASSIGN_OR_RETURN(const auto swept, in.Call<v1::SweepResponse>(request));
  Table table;
  for (const std::string& removed : swept.removed()) table.Add({"removed", removed});
  if (swept.removed().empty()) table.Add({"nothing to remove"});
  in.json() ? PrintJson(swept) : table.Print();
  return Exit::kDone;
}

absl::StatusOr<Exit> Test(Invocation& in) {
  v1::TestBackendRequest request;
  request.set_backend(in.Get("NAME"));
  ABSL_ASSIGN_OR_RETURN(const auto tested, in.Call<v1::TestBackendResponse>(request));
  Table table;
  for (const v1::TestBackendResponse::Rule& rule : tested.rules()) {
    if (rule.skipped()) {
      table.Add({"SKIPPED", rule.name(), rule.details()}, Colour::kYellow);
    } else {
      table.Add({rule.passed() ? "PASSED" : "FAILED", rule.name(), rule.details()},
                rule.passed() ? Colour::kGreen : Colour::kRed);
    }
  }
  in.json() ? PrintJson(tested) : table.Print();
  return tested.passed() ? Exit::kDone : Exit::kRefused;
}

}  // namespace

void AddBackendCommands(CommandTree& tree) {
  tree.append_range(CommandTree{
      {.name = "backend", .summary = "Inspect and tidy the places where tables live"},
      {.name = "backend list",
       .summary = "List the backends, and what each guarantees",
       .run = List},
      {.name = "backend sweep",
       .summary = "Remove what ended or forgotten sessions left staged",
       .options = {{{.name = "NAME", .help = "Only this backend", .optional = true},
                    {"--older-than", "DURATION", "Only what is this old; by default, as set"}}},
       .run = Sweep},
      {.name = "backend test",
       .summary = "Try a backend's guarantees on a scratch table, and exit 1 if one fails",
       .options = {{{"NAME", "", "The backend"}}},
       .run = Test},
  });
}

}  // namespace tollkeeper::cli
