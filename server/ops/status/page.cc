#include "server/ops/status/page.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "server/access/screen.h"
#include "server/base/json.h"
#include "server/core/error.h"
#include "server/core/time.h"
#include "server/ops/signal_route.h"
#include "server/sessions/listing.h"
#include "server/signals/dependencies.h"
#include "server/signals/ledger.h"

namespace tollkeeper::ops {
namespace {

using access::Caller;
using access::Role;

constexpr size_t kRowsPerPage = 100;
constexpr size_t kWaitsShown = 20;
constexpr int kPartitionsShown = 400;
constexpr int kPublishesShown = 100;
constexpr int kSessionsShown = 30;

struct File {
  std::string_view name;
  std::string_view text;
};

constexpr File kFiles[] = {
#include "server/ops/status/web.inc"
};

// Even markup that found its way into the page could neither run nor send anything.
constexpr char kPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

HttpResponse ServeFile(std::string_view name) {
  const File* const file = std::ranges::find(kFiles, name, &File::name);
  if (file == std::end(kFiles)) return {.status = 404, .body = "the status page is at /\n"};
  const std::string_view type = name.ends_with(".html")  ? "text/html"
                                : name.ends_with(".css") ? "text/css"
                                : name.ends_with(".svg") ? "image/svg+xml"
                                                         : "text/javascript";
  return {.body = std::string(file->text),
          .content_type = absl::StrCat(type, "; charset=utf-8"),
          .headers = {{"Content-Security-Policy", kPolicy}}};
}

template <typename View>
HttpResponse ServeJson(const absl::StatusOr<View>& view) {
  if (!view.ok()) return ErrorResponse(view.status());
  return {.body = ToJson(*view), .content_type = "application/json"};
}

std::string Parameter(const HttpRequest& request, const std::string& name,
                      std::string_view fallback = "") {
  const auto found = request.query.find(name);
  return found == request.query.end() ? std::string(fallback) : found->second;
}

absl::StatusOr<v1::ExplainResponse> ExplainTo(const Caller& caller, store::Store& store,
                                              const std::string& table, const Context& context) {
  v1::ExplainRequest request;
  request.set_table(table);
  *request.mutable_context() = context;
  ABSL_ASSIGN_OR_RETURN(v1::ExplainResponse response, signals::Explain(store, request));
  access::Hide(caller, request, response);
  return response;
}

void AddPublishes(store::Snapshot& snapshot, std::string_view table, TableView& view) {
  snapshot.Scan(store::keys::History(table), [&](const std::string&, const PublishRecord& record) {
    if (!record.report().counted()) return true;
    TableView::Publish& publish = *view.add_publishes();
    *publish.mutable_time() = record.time();
    *publish.mutable_context() = record.context();
    publish.set_rows(record.report().row_count());
    return view.publishes_size() < kPublishesShown;
  });
}

// Adds the sessions, and the partition's latest audit.
absl::Status AddHistory(store::Store& store, const std::string& table, const Context& context,
                        TableView& view) {
  v1::ListSessionsRequest recent;
  recent.set_table(table);
  recent.set_page_size(kSessionsShown);
  ABSL_ASSIGN_OR_RETURN(const v1::ListSessionsResponse listed, sessions::List(store, recent));
  *view.mutable_sessions() = listed.sessions();
  return store.Read([&](store::Snapshot& snapshot) {
    snapshot.Scan(store::keys::Audits(table), [&](const std::string&, const v1::PastAudit& audit) {
      if (Equal(audit.context(), context)) *view.mutable_audit() = audit;
      return !view.has_audit();
    });
    return absl::OkStatus();
  });
}

void AddNeighbours(const TableRecord& table, const Board::Rows& rows, absl::Time now,
                   const Caller& caller, TableView& view) {
  const auto add = [&](const std::set<std::string>& names, auto& list) {
    for (const std::string& name : names) {
      if (!caller.May(Role::kRead, name)) continue;
      Row& neighbour = *list.Add();
      neighbour.set_table(name);
      const auto row = rows.find(TableKey(name));
      if (row != rows.end()) neighbour.set_condition(ConditionAt(row->second, now));
    }
  };
  std::set<std::string> upstream;
  std::set<std::string> downstream;
  for (const v1::Dependency& link : table.upstream()) upstream.insert(link.upstream());
  for (const v1::Dependency& link : table.downstream()) downstream.insert(link.downstream());
  add(upstream, *view.mutable_upstream());
  add(downstream, *view.mutable_downstream());
}

}  // namespace

HttpResponse StatusPage::Answer(const HttpRequest& request, const Caller& caller) {
  const std::string_view name = absl::StripPrefix(request.path, "/status/");
  if (name == "tables") return ServeJson(ViewAll(request, caller));
  if (name == "table") return ServeJson(ViewTable(request, caller));
  return ServeFile(name == "/" ? std::string_view("index.html") : name);
}

absl::StatusOr<Overview> StatusPage::ViewAll(const HttpRequest& request, const Caller& caller) {
  const std::string part = TableKey(Parameter(request, "find"));
  const std::string wanted = Parameter(request, "condition");
  uint32_t page = 0;
  if (!absl::SimpleAtoi(Parameter(request, "page", "0"), &page)) {
    return Error(v1::INVALID_ARGUMENT, "the page is not a number from 0");
  }
  if (Condition known = EMPTY; !wanted.empty() && !Condition_Parse(wanted, &known)) {
    return Error(v1::INVALID_ARGUMENT, "there is no such condition");
  }
  const auto shown = [&](std::string_view table) {
    return TableKey(table).contains(part) && caller.May(Role::kRead, table);
  };

  Overview view;
  const auto fill = [&](const Board::Rows& rows, absl::Time now) {
    *view.mutable_time() = ToProto(now);
    std::vector<std::pair<Condition, const Row*>> matches;
    for (const auto& [key, row] : rows) {
      if (!shown(key)) continue;
      const Condition condition = ConditionAt(row, now);
      const std::string name(Condition_Name(condition));
      ++(*view.mutable_counts())[name];
      if (wanted.empty() || wanted == name) matches.emplace_back(condition, &row);
    }
    std::ranges::stable_sort(matches,
                             [](const auto& a, const auto& b) { return a.first > b.first; });
    view.set_matches(static_cast<int32_t>(matches.size()));
    const size_t first = page * kRowsPerPage;
    for (size_t i = first; i < std::min(first + kRowsPerPage, matches.size()); ++i) {
      Row& row = *view.add_rows();
      row = *matches[i].second;
      row.set_condition(matches[i].first);
    }
  };
  ABSL_RETURN_IF_ERROR(board_.Look(fill));

  std::vector<Wait> awaited = Awaited(shown);
  view.set_awaited_signals(static_cast<int32_t>(awaited.size()));
  ABSL_RETURN_IF_ERROR(ExplainWaits(std::move(awaited), caller, *view.mutable_waits()));
  return view;
}

absl::StatusOr<TableView> StatusPage::ViewTable(const HttpRequest& request, const Caller& caller) {
  const std::string table = Parameter(request, "table");
  ABSL_RETURN_IF_ERROR(ValidateTable(table));
  ABSL_RETURN_IF_ERROR(caller.Require(Role::kRead, table));
  Context context;
  for (const auto& [name, value] : request.query) {
    if (std::string_view key = name; absl::ConsumePrefix(&key, "ctx.")) context.emplace(key, value);
  }
  ABSL_RETURN_IF_ERROR(ValidateContext(context));

  TableView view;
  TableRecord record;
  ABSL_RETURN_IF_ERROR(store_.Read([&](store::Snapshot& snapshot) {
    view.Clear();
    record = signals::TableOf(snapshot, table);
    *view.mutable_time() = ToProto(snapshot.now());
    *view.mutable_row() = ReadRow(snapshot, table, kPartitionsShown);
    view.mutable_row()->set_condition(ConditionAt(view.row(), snapshot.now()));
    AddPublishes(snapshot, table, view);
    return absl::OkStatus();
  }));
  // With none named, the partition is the latest of those in the worst condition.
  if (!request.query.contains("exact")) {
    const auto& cells = view.row().cells();
    Condition worst = EMPTY;
    for (int i = std::max(0, cells.size() - Board::kCells); i < cells.size(); ++i) {
      if (cells[i].condition() < worst) continue;
      worst = cells[i].condition();
      context = cells[i].context();
    }
  }
  context = Project(record, context);

  ABSL_ASSIGN_OR_RETURN(*view.mutable_explanation(), ExplainTo(caller, store_, table, context));
  ABSL_RETURN_IF_ERROR(AddHistory(store_, table, context, view));
  const auto neighbours = [&](const Board::Rows& rows, absl::Time now) {
    AddNeighbours(record, rows, now, caller, view);
  };
  ABSL_RETURN_IF_ERROR(board_.Look(neighbours));
  const auto same = [&](std::string_view other) { return TableKey(other) == TableKey(table); };
  ABSL_RETURN_IF_ERROR(ExplainWaits(Awaited(same), caller, *view.mutable_waits()));
  return view;
}

std::vector<Wait> StatusPage::Awaited(absl::FunctionRef<bool(std::string_view)> wanted) {
  const std::scoped_lock lock(awaited_mutex_);
  if (const absl::Time start = absl::Now(); start >= awaited_until_) {
    std::map<std::string, Wait> tally;
    waiters_.ForEach([&](const signals::Waiter& waiter) {
      for (const v1::SignalKey& key : waiter.Awaited()) {
        Wait& wait = tally[store::keys::Signal(key.table(), key.context()).bytes];
        wait.set_waiters(wait.waiters() + 1);
        if (wait.has_signal()) continue;
        wait.mutable_signal()->set_table(key.table());
        *wait.mutable_signal()->mutable_context() = key.context();
      }
    });
    // Counting holds up the thread that wakes waiters, so it gets a hundredth of its time at most.
    awaited_until_ = start + std::min(100 * (absl::Now() - start), absl::Minutes(1));
    awaited_.clear();
    for (auto& [key, wait] : tally) awaited_.push_back(std::move(wait));
    std::ranges::stable_sort(
        awaited_, [](const Wait& a, const Wait& b) { return a.waiters() > b.waiters(); });
  }
  std::vector<Wait> found;
  for (const Wait& wait : awaited_) {
    if (wanted(wait.signal().table())) found.push_back(wait);
  }
  return found;
}

absl::Status StatusPage::ExplainWaits(std::vector<Wait> awaited, const Caller& caller,
                                      google::protobuf::RepeatedPtrField<Wait>& waits) {
  awaited.resize(std::min(awaited.size(), kWaitsShown));
  for (Wait& wait : awaited) {
    ABSL_ASSIGN_OR_RETURN(
        const v1::ExplainResponse explanation,
        ExplainTo(caller, store_, wait.signal().table(), wait.signal().context()));
    for (const v1::ExplainResponse::Step& step : explanation.steps()) {
      if (step.depth() == 0) {
        *wait.mutable_signal() = step.signal();
      } else if (step.root_cause()) {
        *wait.add_root_causes() = step.signal();
      }
    }
    *waits.Add() = std::move(wait);
  }
  return absl::OkStatus();
}

}  // namespace tollkeeper::ops
