#include "server/signals/dependencies.h"

#include <algorithm>
#include <deque>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"
#include "server/core/limits.h"
#include "server/signals/board.h"
#include "server/signals/ledger.h"
#include "server/store/page.h"
#include "server/store/request.h"

namespace tollkeeper::signals {
namespace {

namespace keys = store::keys;
using store::Transaction;
using v1::Dependency;

absl::Status Validate(const Dependency& dependency) {
  ABSL_RETURN_IF_ERROR(ValidateKey(dependency.upstream(), dependency.upstream_context().entries()));
  ABSL_RETURN_IF_ERROR(
      ValidateKey(dependency.downstream(), dependency.downstream_context().entries()));
  if (Dependency::Policy_IsValid(dependency.policy())) return absl::OkStatus();
  return Error(v1::INVALID_ARGUMENT, "the dependency's policy is unknown");
}

bool Joins(const Dependency& dependency, std::string_view upstream, std::string_view downstream) {
  return absl::EqualsIgnoreCase(dependency.upstream(), upstream) &&
         absl::EqualsIgnoreCase(dependency.downstream(), downstream);
}

bool SameEnds(const Dependency& a, const Dependency& b) {
  return Joins(a, b.upstream(), b.downstream()) &&
         a.has_upstream_context() == b.has_upstream_context() &&
         a.has_downstream_context() == b.has_downstream_context() &&
         Equal(a.upstream_context().entries(), b.upstream_context().entries()) &&
         Equal(a.downstream_context().entries(), b.downstream_context().entries());
}

// The shortest way downstream between two tables, with both of its ends; or nothing.
std::deque<std::string> Path(store::Snapshot& snapshot, const std::string& from,
                             const std::string& to) {
  absl::flat_hash_map<std::string, std::string> reached_from = {{TableKey(from), ""}};
  for (std::deque<std::string> todo = {from}; !todo.empty(); todo.pop_front()) {
    if (absl::EqualsIgnoreCase(todo.front(), to)) {
      std::deque<std::string> path;
      for (std::string at = todo.front(); !at.empty(); at = reached_from[TableKey(at)]) {
        path.push_front(at);
      }
      return path;
    }
    const TableRecord table = TableOf(snapshot, todo.front());
    for (const Dependency& next : table.downstream()) {
      if (reached_from.try_emplace(TableKey(next.downstream()), todo.front()).second) {
        todo.push_back(next.downstream());
      }
    }
  }
  return {};
}

// Applies `edit` to the list of dependencies at each end of `dependency`.
template <typename Edit>
void EditBothEnds(Transaction& transaction, const Dependency& dependency, std::string_view verb,
                  std::string_view actor, Edit edit) {
  TableRecord upstream = TableOf(transaction, dependency.upstream());
  edit(*upstream.mutable_downstream());
  transaction.Put(keys::Table(upstream.name()), upstream);
  TableRecord downstream = TableOf(transaction, dependency.downstream());
  edit(*downstream.mutable_upstream());
  transaction.Put(keys::Table(downstream.name()), downstream);

  v1::Event event;
  event.set_kind(v1::Event::KIND_DEPENDENCY_CHANGED);
  event.set_table(downstream.name());
  event.set_details(absl::StrCat("it ", verb, " on ", upstream.name()));
  event.set_actor(actor);
  transaction.Append(std::move(event));
}

absl::Status Add(Transaction& transaction, const Dependency& dependency, std::string_view actor) {
  const auto back = Path(transaction, dependency.downstream(), dependency.upstream());
  if (!back.empty()) {
    return Error(v1::DEPENDENCY_CYCLE,
                 absl::StrCat("that would make a cycle: ", dependency.upstream(), " -> ",
                              absl::StrJoin(back, " -> ")));
  }
  EditBothEnds(transaction, dependency, "now depends", actor, [&](auto& list) {
    google::protobuf::erase_if(list,
                               [&](const Dependency& old) { return SameEnds(old, dependency); });
    *list.Add() = dependency;
  });
  return absl::OkStatus();
}

// The upstream contexts that a downstream one is made from.
std::vector<Context> SourcesOf(store::Snapshot& snapshot, const Dependency& dependency,
                               const Context& context) {
  if (dependency.has_downstream_context() &&
      !Equal(dependency.downstream_context().entries(), context)) {
    return {};
  }
  if (dependency.has_upstream_context()) return {dependency.upstream_context().entries()};
  std::vector<Context> sources;
  for (const SignalRecord& record : snapshot.All(keys::Signals(dependency.upstream()))) {
    if (Agree(record.context(), context)) sources.push_back(record.context());
  }
  if (sources.empty()) sources.push_back(context);
  return sources;
}

class Walk {
 public:
  Walk(store::Snapshot& snapshot, const v1::Requirement& requirement)
      : snapshot_(snapshot), requirement_(requirement) {}

  // Says whether the table is ready.
  bool Visit(std::string_view table, const Context& context, int depth) {
    constexpr int kMaxDepth = 200;
    v1::Signal signal = Ask(snapshot_, table, context, requirement_).signal;
    const bool ready = signal.ready();
    if (!seen_.insert(keys::Signal(table, signal.context()).bytes).second) return ready;
    // A long history of ready partitions must not crowd out the one that is not.
    if (std::cmp_greater_equal(response_.steps_size(), limits::kKeysPerCall / (ready ? 2 : 1))) {
      return ready;
    }
    v1::ExplainResponse::Step& step = *response_.add_steps();
    *step.mutable_signal() = std::move(signal);
    step.set_depth(depth);
    if (ready || depth == kMaxDepth) return ready;

    bool sources_ready = true;
    const TableRecord record = TableOf(snapshot_, table);
    for (const Dependency& dependency : record.upstream()) {
      for (const Context& source : SourcesOf(snapshot_, dependency, step.signal().context())) {
        sources_ready &= Visit(dependency.upstream(), source, depth + 1);
      }
    }
    step.set_root_cause(sources_ready);
    return false;
  }

  v1::ExplainResponse response() && { return std::move(response_); }

 private:
  store::Snapshot& snapshot_;
  const v1::Requirement& requirement_;
  absl::flat_hash_set<std::string> seen_;
  v1::ExplainResponse response_;
};

}  // namespace

absl::StatusOr<v1::Dependencies> AddDependencies(store::Store& store,
                                                 const v1::AddDependenciesRequest& request,
                                                 std::string_view actor) {
  if (std::cmp_greater(request.dependencies_size(), limits::kKeysPerCall)) {
    return Error(v1::LIMIT_EXCEEDED,
                 absl::StrCat("a call adds at most ", limits::kKeysPerCall, " dependencies"));
  }
  v1::Dependencies added;
  *added.mutable_dependencies() = request.dependencies();
  for (Dependency& dependency : *added.mutable_dependencies()) {
    ABSL_RETURN_IF_ERROR(Validate(dependency));
    if (dependency.policy() == Dependency::POLICY_UNSPECIFIED) {
      dependency.set_policy(Dependency::POLICY_NOTIFY);
    }
  }
  return store::Request(actor, request.request_id(), request)
      .Once(store, [&](Transaction& transaction) -> absl::StatusOr<v1::Dependencies> {
        for (const Dependency& dependency : added.dependencies()) {
          ABSL_RETURN_IF_ERROR(Add(transaction, dependency, actor));
        }
        return added;
      });
}

absl::StatusOr<v1::Dependencies> RemoveDependency(store::Store& store,
                                                  const v1::RemoveDependencyRequest& request,
                                                  std::string_view actor) {
  ABSL_RETURN_IF_ERROR(ValidateTable(request.upstream()));
  ABSL_RETURN_IF_ERROR(ValidateTable(request.downstream()));
  const auto matches = [&](const Dependency& dependency) {
    return Joins(dependency, request.upstream(), request.downstream());
  };
  return store::Request(actor, request.request_id(), request)
      .Once(store, [&](Transaction& transaction) -> absl::StatusOr<v1::Dependencies> {
        v1::Dependencies removed;
        const TableRecord upstream = TableOf(transaction, request.upstream());
        for (const Dependency& dependency : upstream.downstream()) {
          if (matches(dependency)) *removed.add_dependencies() = dependency;
        }
        if (removed.dependencies().empty()) {
          return Error(v1::NOT_FOUND, absl::StrCat(request.downstream(), " does not depend on ",
                                                   request.upstream()));
        }
        EditBothEnds(transaction, removed.dependencies(0), "no longer depends", actor,
                     [&](auto& list) { google::protobuf::erase_if(list, matches); });
        return removed;
      });
}

absl::StatusOr<v1::ListDependenciesResponse> ListDependencies(
    store::Store& store, const v1::ListDependenciesRequest& request) {
  for (const std::string& table : {request.upstream(), request.downstream()}) {
    if (!table.empty()) {
      ABSL_RETURN_IF_ERROR(ValidateTable(table));
    }
  }
  v1::ListDependenciesResponse response;
  ABSL_RETURN_IF_ERROR(store.Read([&](store::Snapshot& snapshot) {
    auto& list = *response.mutable_dependencies();
    if (!request.downstream().empty()) {
      list = TableOf(snapshot, request.downstream()).upstream();
      google::protobuf::erase_if(list, [&](const Dependency& dependency) {
        return !request.upstream().empty() &&
               !Joins(dependency, request.upstream(), request.downstream());
      });
    } else if (!request.upstream().empty()) {
      list = TableOf(snapshot, request.upstream()).downstream();
    } else {
      return store::FillPage(snapshot, keys::Tables(), request, response, [&](TableRecord& table) {
        list.MergeFrom(table.downstream());
        return !table.downstream().empty();
      });
    }
    return absl::OkStatus();
  }));
  return response;
}

absl::StatusOr<v1::ExplainResponse> Explain(store::Store& store,
                                            const v1::ExplainRequest& request) {
  ABSL_RETURN_IF_ERROR(ValidateKey(request.table(), request.context()));
  return store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<v1::ExplainResponse> {
    Walk walk(snapshot, request.requirement());
    walk.Visit(request.table(), request.context(), 0);
    return std::move(walk).response();
  });
}

}  // namespace tollkeeper::signals
