#include "server/ops/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "server/ops/deadlines.h"

namespace tollkeeper::ops {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using v1::Session;

constexpr size_t kOverdueTablesNamed = 20;

Histogram& Add(Family<Histogram>& family, const prometheus::Labels& labels) {
  return family.Add(labels, Histogram::BucketBoundaries{0.0001, 0.00025, 0.0005, 0.001, 0.0025,
                                                        0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1,
                                                        2.5, 10, 30, 120, 600, 3600});
}

class PrometheusMetrics : public Metrics {
 public:
  PrometheusMetrics() {
    // A series that starts at 1 shows no increase, and an alert would miss the first failure.
    for (const char* outcome : {"passed", "degraded", "failed", "interrupted"}) {
      audits_.Add({{"outcome", outcome}});
    }
  }

  void OnRpc(std::string_view method, absl::StatusCode code, absl::Duration took) override {
    const std::scoped_lock lock(mutex_);
    // Looking a series up by its labels costs more than a small call does.
    auto& [count, seconds] = rpc_series_[{method, code}];
    if (count == nullptr) {
      count =
          &rpcs_.Add({{"method", std::string(method)}, {"code", absl::StatusCodeToString(code)}});
      seconds = &Add(rpc_seconds_, {{"method", std::string(method)}});
    }
    count->Increment();
    seconds->Observe(absl::ToDoubleSeconds(took));
  }

  void OnAudit(std::string_view outcome, absl::Duration took) override {
    audits_.Add({{"outcome", std::string(outcome)}}).Increment();
    audit_seconds_.Observe(absl::ToDoubleSeconds(took));
  }

  void OnPublish(std::string_view backend) override {
    publishes_.Add({{"backend", std::string(backend)}}).Increment();
  }

  void OnRollback(std::string_view reason) override {
    rollbacks_.Add({{"reason", std::string(reason)}}).Increment();
    if (reason == "conflict") conflicts_.Increment();
  }

  void OnStore(std::string_view operation, bool ok, absl::Duration took) override {
    (operation == "read" ? read_seconds_ : commit_seconds_).Observe(absl::ToDoubleSeconds(took));
    if (!ok) store_errors_.Increment();
  }

  std::string Scrape(store::Store& store, const signals::Waiters& waiters) override {
    std::vector<LiveSession> live;
    std::vector<Deadline> deadlines;
    int64_t revision = 0;
    absl::Time now;
    const absl::Status status = store.Read([&](store::Snapshot& snapshot) {
      live = snapshot.All(store::keys::Live());
      deadlines = Deadlines(snapshot, snapshot.All(store::keys::Tables()));
      revision = snapshot.head().newest().revision();
      now = snapshot.now();
      return absl::OkStatus();
    });
    const std::scoped_lock lock(scrape_mutex_);
    store_up_.Set(status.ok() ? 1 : 0);
    waiters_.Set(waiters.size());
    if (status.ok()) {
      revision_.Set(revision);
      SetSessions(live, now);
      SetOverdue(std::move(deadlines), now);
    }
    return prometheus::TextSerializer().Serialize(registry_.Collect());
  }

 private:
  void SetSessions(const std::vector<LiveSession>& live, absl::Time now) {
    std::map<Session::State, int> counts;
    std::map<std::string, absl::Time> publishing;
    absl::Time oldest = now;
    for (const LiveSession& session : live) {
      ++counts[session.state()];
      if (session.state() != Session::STATE_PUBLISHING) continue;
      const absl::Time since = publishing_since_.try_emplace(session.id(), now).first->second;
      publishing[session.id()] = since;
      oldest = std::min(oldest, since);
    }
    publishing_since_ = std::move(publishing);
    oldest_publish_.Set(absl::ToDoubleSeconds(now - oldest));
    for (const Session::State state :
         {Session::STATE_QUEUED, Session::STATE_OPEN, Session::STATE_SEALED, Session::STATE_AUDITED,
          Session::STATE_PUBLISHING}) {
      const std::string name =
          absl::AsciiStrToLower(absl::StripPrefix(Session::State_Name(state), "STATE_"));
      sessions_.Add({{"state", name}}).Set(counts[state]);
    }
  }

  void SetOverdue(std::vector<Deadline> deadlines, absl::Time now) {
    std::erase_if(deadlines, [&](const Deadline& deadline) { return deadline.time >= now; });
    tables_overdue_.Set(deadlines.size());
    // The latest to fall overdue are named, so that tables long abandoned cannot hide a new one.
    std::ranges::stable_sort(deadlines, std::ranges::greater(), &Deadline::time);
    deadlines.resize(std::min(deadlines.size(), kOverdueTablesNamed));
    for (Gauge* series : std::exchange(overdue_series_, {})) overdue_seconds_.Remove(series);
    for (const Deadline& deadline : deadlines) {
      overdue_series_.push_back(&overdue_seconds_.Add({{"table", deadline.table}}));
      overdue_series_.back()->Set(absl::ToDoubleSeconds(now - deadline.time));
    }
  }

  Family<Counter>& Counters(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name("tollkeeper_" + name).Help(help).Register(registry_);
  }
  Family<Gauge>& Gauges(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name("tollkeeper_" + name).Help(help).Register(registry_);
  }
  Family<Histogram>& Histograms(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name("tollkeeper_" + name).Help(help).Register(registry_);
  }

  prometheus::Registry registry_;
  Family<Counter>& rpcs_ = Counters("rpcs_total", "Finished calls.");
  Family<Histogram>& rpc_seconds_ = Histograms("rpc_duration_seconds", "How long calls took.");
  Family<Counter>& audits_ = Counters("audits_total", "Finished audits.");
  Histogram& audit_seconds_ = Add(Histograms("audit_duration_seconds", "How long audits ran."), {});
  Family<Counter>& publishes_ = Counters("publishes_total", "Published sessions.");
  Family<Counter>& rollbacks_ = Counters("rollbacks_total", "Sessions that were rolled back.");
  Counter& conflicts_ = Counters("conflicts_total", "Publishes that another overtook.").Add({});
  Family<Gauge>& sessions_ = Gauges("sessions", "Live sessions, on all replicas.");
  Gauge& waiters_ = Gauges("waiters", "Waits and watches parked on this daemon.").Add({});
  Gauge& oldest_publish_ =
      Gauges("oldest_publish_seconds", "How long scrapes have seen one publish under way.").Add({});
  Gauge& tables_overdue_ =
      Gauges("tables_overdue", "Tables not published within their contract's freshness.").Add({});
  Family<Gauge>& overdue_seconds_ =
      Gauges("table_overdue_seconds", "By how much, for the latest few to fall overdue.");
  Gauge& revision_ = Gauges("revision", "The newest revision of the event log.").Add({});
  Gauge& store_up_ = Gauges("store_up", "Whether the store answered this scrape.").Add({});
  Counter& store_errors_ = Counters("store_errors_total", "Failed reads and commits.").Add({});
  Family<Histogram>& store_seconds_ =
      Histograms("store_duration_seconds", "How long the store's transactions took.");
  Histogram& read_seconds_ = Add(store_seconds_, {{"operation", "read"}});
  Histogram& commit_seconds_ = Add(store_seconds_, {{"operation", "commit"}});

  std::mutex scrape_mutex_;
  // By session.
  std::map<std::string, absl::Time> publishing_since_;
  std::vector<Gauge*> overdue_series_;

  std::mutex mutex_;
  // A method's name lives in its descriptor, for as long as the program does.
  absl::flat_hash_map<std::pair<std::string_view, absl::StatusCode>,
                      std::pair<Counter*, Histogram*>>
      rpc_series_;
};

}  // namespace

std::unique_ptr<Metrics> Metrics::Make() { return std::make_unique<PrometheusMetrics>(); }

}  // namespace tollkeeper::ops
