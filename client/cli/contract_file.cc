#include "client/cli/contract_file.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/output.h"

namespace tollkeeper::cli {
namespace {

// Adds the value of each ${NAME} that the file mentions. No other variable leaves this machine.
void AddFromEnvironment(std::string_view content, Entries& variables) {
  for (size_t at = content.find("${"); at != std::string_view::npos; at = content.find("${")) {
    content.remove_prefix(at + 2);
    const std::string name(content.begin(), std::ranges::find_if(content, [](char c) {
                             return !absl::ascii_isalnum(c) && c != '_';
                           }));
    const char* value = std::getenv(name.c_str());
    if (value != nullptr && name != "TOLLKEEPER_TOKEN") variables.try_emplace(name, value);
  }
}

const v1::Contract* Named(const std::vector<v1::Contract>& contracts, std::string_view table) {
  const auto found = std::ranges::find_if(contracts, [&](const v1::Contract& contract) {
    return absl::EqualsIgnoreCase(contract.table(), table);
  });
  return found == contracts.end() ? nullptr : &*found;
}

}  // namespace

const Options& VariableOptions() {
  static const Options options = {{"--var", "NAME=VALUE",
                                   "A value for ${NAME} in a contract, ahead of the environment's",
                                   true}};
  return options;
}

absl::StatusOr<v1::ParseContractsResponse> ParseFile(Invocation& in, const std::string& file,
                                                     std::string_view what) {
  v1::ParseContractsRequest request;
  request.set_file_name(Printable(file));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_content(), ReadInput(file, what));
  ABSL_RETURN_IF_ERROR(in.Pairs("--var", request.mutable_variables()));
  AddFromEnvironment(request.content(), *request.mutable_variables());
  return in.Call<v1::ParseContractsResponse>(std::move(request));
}

absl::StatusOr<std::vector<v1::Contract>> ReadContracts(Invocation& in, const std::string& file) {
  ABSL_ASSIGN_OR_RETURN(const v1::ParseContractsResponse parsed,
                        ParseFile(in, file, "the contract"));
  return std::vector<v1::Contract>(parsed.contracts().begin(), parsed.contracts().end());
}

absl::StatusOr<std::optional<v1::Contract>> LocalContract(Invocation& in, std::string_view table,
                                                          bool is_guess, bool may_use_manifest) {
  const bool asked = in.Has("--contract") || in.Has("--contract-table");
  std::error_code ignored;
  if (!asked && !(may_use_manifest && std::filesystem::exists(kManifest, ignored))) {
    return std::nullopt;
  }
  const std::string file = in.Has("--contract") ? in.Get("--contract") : std::string(kManifest);
  ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Contract> contracts, ReadContracts(in, file));

  const bool renamed = in.Has("--contract-table");
  const std::string wanted = renamed ? in.Get("--contract-table") : std::string(table);
  const v1::Contract* contract = Named(contracts, wanted);
  if (contract == nullptr && asked && !renamed) {
    // A dbt model's name has no schema before it.
    contract = Named(contracts, wanted.substr(wanted.rfind('.') + 1));
  }
  if (contract == nullptr && is_guess && !renamed && contracts.size() == 1) {
    contract = &contracts.front();
  }
  if (contract == nullptr) {
    if (!asked) return std::nullopt;
    std::vector<std::string> names;
    names.reserve(contracts.size());
    for (const v1::Contract& other : contracts) names.push_back(other.table());
    return client::Invalid(absl::StrCat(file, " has no table \"", wanted, "\""),
                           names.empty()
                               ? "it has only [[reads]]"
                               : "choose one with --contract-table: " + absl::StrJoin(names, ", "));
  }
  if (!asked) Note(absl::StrCat("using the checks of ", contract->table(), " in ", file));
  WarnOfUnsupportedRules(*contract);
  return *contract;
}

void WarnOfUnsupportedRules(const v1::Contract& contract) {
  for (const v1::Contract::UnsupportedRule& rule : contract.unsupported()) {
    Warn(absl::StrCat(contract.table(), ": the rule ", rule.name(),
                      " is not checked: ", rule.reason()));
  }
}

}  // namespace tollkeeper::cli
