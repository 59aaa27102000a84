// Stored contracts: apply and contract.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/contract_file.h"
#include "client/cli/output.h"
#include "google/protobuf/text_format.h"
#include "tollkeeper/v1/contracts_service.pb.h"

namespace tollkeeper::cli {
namespace {

std::string OneLine(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseShortRepeatedPrimitives(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  return printer.PrintToString(message, &text) ? text : "?";
}

// `response` is any message with a list of contracts.
template <typename Response>
Exit PrintContracts(const Invocation& in, const Response& response) {
  Table table;
  table.Add({"TABLE", "VERSION", "CHECKS", "NOT CHECKED", "APPLIED", "BY"});
  for (const v1::Contract& contract : response.contracts()) {
    table.Add({contract.table(), absl::StrCat(contract.version()),
               absl::StrCat(contract.checks_size()), absl::StrCat(contract.unsupported_size()),
               Describe(contract.apply_time()), contract.applied_by()});
  }
  in.json() ? PrintJson(response) : table.Print();
  return Exit::kDone;
}

absl::StatusOr<Exit> Apply(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(
      const std::vector<v1::Contract> contracts,
      ReadContracts(in, in.Has("FILE") ? in.Get("FILE") : std::string(kManifest)));
  v1::ApplyContractsRequest request;
  request.mutable_contracts()->Assign(contracts.begin(), contracts.end());
  request.set_acknowledge_unsupported(in.Has("--acknowledge"));
  for (const v1::Contract& contract : contracts) WarnOfUnsupportedRules(contract);
  ABSL_ASSIGN_OR_RETURN(const auto applied,
                        in.Call<v1::ApplyContractsResponse>(std::move(request)));
  return PrintContracts(in, applied);
}

absl::StatusOr<Exit> Show(Invocation& in) {
  v1::GetContractRequest request;
  request.set_table(in.Get("TABLE"));
  ABSL_ASSIGN_OR_RETURN(const int64_t version, in.Count("--version"));
  request.set_version(version);
  ABSL_ASSIGN_OR_RETURN(const auto contract, in.Call<v1::Contract>(request));
  Table table;
  table.AddField("table", contract.table());
  table.AddField("version", absl::StrCat(contract.version()));
  table.AddField("applied", Describe(contract.apply_time()));
  table.AddField("by", contract.applied_by());
  table.AddField("backend", contract.backend());
  if (contract.format() != v1::FORMAT_UNSPECIFIED)
    table.AddField("format", Word(contract.format()));
  if (contract.has_context_keys()) {
    const auto& keys = contract.context_keys().keys();
    table.AddField("context", keys.empty() ? "none" : absl::StrJoin(keys, ", "));
  }
  table.AddField("reading", OneLine(contract.read_options()));
  if (contract.no_samples()) table.AddField("samples", "off");
  for (const v1::Check& check : contract.checks()) table.AddField("check", OneLine(check));
  for (const v1::Contract::UnsupportedRule& rule : contract.unsupported()) {
    table.AddField("not checked", absl::StrCat(rule.name(), ": ", rule.reason()));
  }
  in.json() ? PrintJson(contract) : table.Print();
  return Exit::kDone;
}

absl::StatusOr<Exit> ListContracts(Invocation& in) {
  v1::ListContractsRequest request;
  request.set_table_prefix(in.Get("--prefix"));
  ABSL_ASSIGN_OR_RETURN(const auto list, in.List<v1::ListContractsResponse>(request));
  return PrintContracts(in, list);
}

absl::StatusOr<Exit> Remove(Invocation& in) {
  v1::RemoveContractRequest request;
  request.set_table(in.Get("TABLE"));
  ABSL_ASSIGN_OR_RETURN(const auto contract, in.Call<v1::Contract>(request));
  in.json() ? PrintJson(contract) : PrintLine("lifted the contract of " + contract.table());
  return Exit::kDone;
}

}  // namespace

void AddContractCommands(CommandTree& tree) {
  const Option table = {"TABLE", "", "A dotted name, such as warehouse.orders"};
  tree.append_range(CommandTree{
      {.name = "apply",
       .summary = "Store contracts, which every later publish of their tables must pass",
       .options = {{{.name = "FILE",
                     .help = "A manifest, dbt schema.yml or ODCS file (./tollkeeper.toml)",
                     .optional = true},
                    {"--acknowledge", "", "Store them although some rules cannot run"}},
                   VariableOptions()},
       .run = Apply},
      {.name = "contract", .summary = "Read and lift stored contracts"},
      {.name = "contract show",
       .summary = "Print a table's contract",
       .options = {{table, {"--version", "N", "An earlier version"}}},
       .run = Show},
      {.name = "contract list",
       .summary = "List the stored contracts",
       .options = {{{"--prefix", "TEXT", "Only tables whose names start with this"}}},
       .run = ListContracts},
      {.name = "contract remove",
       .summary = "Lift a table's contract; its versions stay readable",
       .options = {{table}},
       .run = Remove},
  });
}

}  // namespace tollkeeper::cli
