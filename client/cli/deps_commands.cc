// Which tables are made from which: deps.
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/gate_flags.h"
#include "client/cli/lineage.h"
#include "client/cli/output.h"

namespace tollkeeper::cli {
namespace {

using client::Invalid;

std::string End(const std::string& table, bool pinned, const v1::Dependency::Context& context) {
  return pinned && context.entries().empty() ? table + " []" : Describe(table, context.entries());
}

// `response` is any message with a list of dependencies.
template <typename Response>
Exit PrintDependencies(const Invocation& in, const Response& response, std::string_view verb) {
  if (in.json()) {
    PrintJson(response);
    return Exit::kDone;
  }
  Table table;
  for (const v1::Dependency& link : response.dependencies()) {
    table.Add(
        {absl::StrCat(verb,
                      End(link.upstream(), link.has_upstream_context(), link.upstream_context())),
         "->", End(link.downstream(), link.has_downstream_context(), link.downstream_context()),
         absl::StrCat(link.policy() == v1::Dependency::POLICY_CASCADE ? "cascade" : "notify",
                      link.all_contexts() ? ", all contexts" : "")});
  }
  table.Print();
  return Exit::kDone;
}

absl::StatusOr<Exit> AddDependencies(Invocation& in) {
  const bool from_sql = in.Has("--from-sql");
  if (from_sql ? in.Has("UPSTREAM") : !in.Has("DOWNSTREAM")) {
    return Invalid("give UPSTREAM and DOWNSTREAM, or else --from-sql FILE");
  }
  v1::Dependency pattern;
  ABSL_ASSIGN_OR_RETURN(const auto policy, in.Choice<v1::Dependency::Policy>("--policy"));
  pattern.set_policy(in.Has("--policy") ? policy : v1::Dependency::POLICY_NOTIFY);
  pattern.set_all_contexts(in.Has("--all-contexts"));
  if (in.Has("--upstream-ctx")) {
    ABSL_RETURN_IF_ERROR(
        in.Pairs("--upstream-ctx", pattern.mutable_upstream_context()->mutable_entries()));
  }
  if (in.Has("--downstream-ctx")) {
    ABSL_RETURN_IF_ERROR(
        in.Pairs("--downstream-ctx", pattern.mutable_downstream_context()->mutable_entries()));
  }

  v1::AddDependenciesRequest request;
  const auto add = [&](const std::string& upstream, const std::string& downstream) {
    v1::Dependency& link = *request.add_dependencies() = pattern;
    link.set_upstream(upstream);
    link.set_downstream(downstream);
  };
  if (from_sql) {
    ABSL_ASSIGN_OR_RETURN(const auto lineage, LineageOf(in, in.Get("--from-sql")));
    for (const auto& flow : lineage.flows()) add(flow.source(), flow.sink());
  } else {
    add(in.Get("UPSTREAM"), in.Get("DOWNSTREAM"));
  }
  if (request.dependencies().empty()) {
    Warn("the SQL makes no table from another, so nothing was added");
    return PrintDependencies(in, v1::Dependencies(), "");
  }
  ABSL_ASSIGN_OR_RETURN(const auto added, in.Call<v1::Dependencies>(std::move(request)));
  return PrintDependencies(in, added, "added ");
}

absl::StatusOr<Exit> ListDependencies(Invocation& in) {
  v1::ListDependenciesRequest request;
  request.set_upstream(in.Get("--upstream"));
  request.set_downstream(in.Get("--downstream"));
  ABSL_ASSIGN_OR_RETURN(const auto list, in.List<v1::ListDependenciesResponse>(request));
  return PrintDependencies(in, list, "");
}

absl::StatusOr<Exit> RemoveDependency(Invocation& in) {
  v1::RemoveDependencyRequest request;
  request.set_upstream(in.Get("UPSTREAM"));
  request.set_downstream(in.Get("DOWNSTREAM"));
  ABSL_ASSIGN_OR_RETURN(const auto removed, in.Call<v1::Dependencies>(request));
  return PrintDependencies(in, removed, "removed ");
}

}  // namespace

void AddDepsCommands(CommandTree& tree) {
  const std::string upstream = "The table that is read";
  const std::string downstream = "The table that is made from it";
  tree.append_range(CommandTree{
      {.name = "deps", .summary = "Register which tables are made from which"},
      {.name = "deps add",
       .summary = "Register a dependency, or those of a SQL script",
       .details = "When the upstream signal is withdrawn or raised again, notify marks the "
                  "downstream one\nstale, and cascade withdraws it. Contexts are linked where they "
                  "agree on their shared keys.",
       .options = {{{.name = "UPSTREAM", .help = upstream, .optional = true},
                    {.name = "DOWNSTREAM", .help = downstream, .optional = true},
                    {.name = "--policy",
                     .value = "POLICY",
                     .help = "What happens downstream",
                     .choices = Words<v1::Dependency::Policy>()},
                    {"--all-contexts", "", "An upstream with no context acts on every context"},
                    {"--upstream-ctx", "KEY=VALUE", "Only this upstream context acts", true},
                    {"--downstream-ctx", "KEY=VALUE", "Only this context is acted on", true},
                    {"--from-sql", "FILE", "Take the tables from a script"}},
                   SqlOptions()},
       .run = AddDependencies},
      {.name = "deps list",
       .summary = "List dependencies",
       .options = {{{"--upstream", "TABLE", "Only those from this table"},
                    {"--downstream", "TABLE", "Only those to this table"}}},
       .run = ListDependencies},
      {.name = "deps remove",
       .summary = "Remove every dependency between two tables",
       .options = {{{"UPSTREAM", "", upstream}, {"DOWNSTREAM", "", downstream}}},
       .run = RemoveDependency},
  });
}

}  // namespace tollkeeper::cli
