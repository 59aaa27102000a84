// The tables that a SQL script reads and writes: lineage.
#include "client/cli/commands.h"
#include "client/cli/gate_flags.h"
#include "client/cli/lineage.h"
#include "client/cli/output.h"

namespace tollkeeper::cli {
namespace {

absl::StatusOr<Exit> Lineage(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const auto lineage, LineageOf(in, in.Get("FILE")));
  if (in.json()) {
    PrintJson(lineage);
    return Exit::kDone;
  }
  Table table;
  for (const std::string& source : lineage.sources()) table.Add({"reads", source});
  for (const std::string& sink : lineage.sinks()) table.Add({"writes", sink});
  table.Print();
  return Exit::kDone;
}

}  // namespace

absl::StatusOr<v1::ExtractLineageResponse> LineageOf(Invocation& in, const std::string& file) {
  v1::ExtractLineageRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_sql(), ReadInput(file, "the SQL"));
  request.set_dialect(in.Get("--dialect"));
  request.set_default_catalog(in.Get("--default-catalog"));
  request.set_default_schema(in.Get("--default-schema"));
  ABSL_ASSIGN_OR_RETURN(auto lineage, in.Call<v1::ExtractLineageResponse>(std::move(request)));
  for (const std::string& warning : lineage.warnings()) Warn(warning);
  return lineage;
}

void AddLineageCommands(CommandTree& tree) {
  tree.push_back({.name = "lineage",
                  .summary = "Print the tables that a SQL script reads and writes",
                  .options = {{{"FILE", "", "The script, or - for standard input"}}, SqlOptions()},
                  .run = Lineage});
}

}  // namespace tollkeeper::cli
