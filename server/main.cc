// tollkeeperd: reads the settings, wires the parts, and serves until it is told to stop.

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/api/server.h"
#include "server/archive/archive.h"
#include "server/base/failpoint.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/base/seat.h"
#include "server/flags.h"
#include "server/history/garbage.h"
#include "server/ops/routes.h"
#include "server/sessions/janitor.h"
#include "server/signals/webhook.h"

namespace tollkeeper {
namespace {

// The settings that no part reads for itself.
struct Options {
  Address listen;
  Address http;
  std::string store_url;
  std::string store_password;
  std::vector<std::string> http_hosts;
  api::Limits limits;
  absl::Duration reload_interval;
  absl::Duration drain_delay;
  absl::Duration drain_timeout;
  std::vector<signals::WebhookOptions> webhooks;
};

absl::StatusOr<Address> ReadAddress(const settings::Section& root, std::string_view key,
                                    std::string_view fallback,
                                    const access::Gatekeeper& gatekeeper) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, root.String(key, fallback));
  ABSL_ASSIGN_OR_RETURN(const bool insecure, root.Bool("insecure", false));
  const std::optional<Address> address = Address::Parse(text);
  if (!address) return root.Invalid(key, "must be HOST:PORT");
  const bool encrypted = gatekeeper.tls() != nullptr;
  if (address->IsLoopback() || (encrypted && gatekeeper.authenticates())) return *address;
  const std::string_view lacking = encrypted                    ? "[access]"
                                   : gatekeeper.authenticates() ? "[tls]"
                                                                : "[tls] and [access]";
  if (!insecure) {
    return root.Invalid(key,
                        absl::StrCat("is beyond loopback, which needs TLS and authentication; "
                                     "set up ",
                                     lacking, ", or pass --insecure if the network is trusted"));
  }
  LOG(WARNING) << "listening beyond loopback, unprotected" << Field(key, text)
               << Field("lacking", lacking);
  return *address;
}

absl::StatusOr<Options> ReadOptions(settings::Settings& settings, const std::filesystem::path& home,
                                    const access::Gatekeeper& gatekeeper) {
  const settings::Section root = settings.root();
  Options options;
  ABSL_ASSIGN_OR_RETURN(options.listen, ReadAddress(root, "listen", "127.0.0.1:7433", gatekeeper));
  ABSL_ASSIGN_OR_RETURN(options.http, ReadAddress(root, "http", "127.0.0.1:7434", gatekeeper));
  ABSL_ASSIGN_OR_RETURN(options.http_hosts, root.Strings("http_hosts"));
  options.http_hosts.push_back(options.http.host);
  ABSL_ASSIGN_OR_RETURN(options.store_url,
                        settings["store"].Location("url", (home / "tollkeeper.db").string()));
  ABSL_ASSIGN_OR_RETURN(options.store_password, settings["store"].Secret("password"));
  ABSL_ASSIGN_OR_RETURN(options.limits, api::Limits::Read(settings));
  ABSL_ASSIGN_OR_RETURN(options.reload_interval,
                        root.Duration("reload_interval", absl::Seconds(5)));
  ABSL_ASSIGN_OR_RETURN(options.drain_delay, root.Duration("drain_delay", absl::ZeroDuration()));
  ABSL_ASSIGN_OR_RETURN(options.drain_timeout, root.Duration("drain_timeout", absl::Seconds(10)));
  for (const settings::Section& section : settings["webhooks"].Children()) {
    ABSL_ASSIGN_OR_RETURN(options.webhooks.emplace_back(), signals::WebhookOptions::Read(section));
  }
  return options;
}

absl::Status StartLog(settings::Settings& settings) {
  using enum absl::LogSeverityAtLeast;
  ABSL_ASSIGN_OR_RETURN(const std::string level,
                        settings["log"].Choice("level", {"info", "warning", "error"}));
  StartLogging(level == "info" ? kInfo : level == "warning" ? kWarning : kError);
  return absl::OkStatus();
}

// Must precede the first thread, which inherits the mask.
sigset_t HoldStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Both are better met as errors from the write that caused them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

absl::Status Serve(const std::filesystem::path& home, settings::Settings& settings) {
  const sigset_t stop_signals = HoldStopSignals();
  ABSL_RETURN_IF_ERROR(StartLog(settings));
  if (const char* failpoints = std::getenv("TOLLKEEPER_FAILPOINTS")) ArmFailpoints(failpoints);

  ABSL_ASSIGN_OR_RETURN(const auto gatekeeper, access::Gatekeeper::Open(settings));
  ABSL_ASSIGN_OR_RETURN(const Options options, ReadOptions(settings, home, *gatekeeper));
  ABSL_ASSIGN_OR_RETURN(const sessions::Options session_options, sessions::Options::Read(settings));
  ABSL_ASSIGN_OR_RETURN(const Seat seat, Seat::Take(home));
  ABSL_ASSIGN_OR_RETURN(const auto backends, backends::Registry::Open(settings, home));
  ABSL_ASSIGN_OR_RETURN(const auto auditor, audit::Auditor::Open(settings, seat.scratch));
  ABSL_ASSIGN_OR_RETURN(const auto archive,
                        archive::Archive::Open(settings["archive"], home, seat.scratch));
  ABSL_RETURN_IF_ERROR(settings.CheckAllRead());

  const std::unique_ptr<ops::Metrics> metrics = ops::Metrics::Make();
  ABSL_ASSIGN_OR_RETURN(const auto store,
                        store::Store::Open(options.store_url, options.store_password, *metrics));
  sessions::Claims claims(seat.daemon, store->shared());
  signals::Waiters waiters(*store);
  const sessions::Parts parts{*store, backends, *auditor,       *archive,
                              claims, *metrics, session_options};

  std::vector<std::unique_ptr<signals::Webhook>> webhooks;
  for (const signals::WebhookOptions& webhook : options.webhooks) {
    ABSL_ASSIGN_OR_RETURN(webhooks.emplace_back(),
                          signals::Webhook::Start(webhook, *store, waiters, seat.daemon,
                                                  session_options.replica_timeout));
  }
  ABSL_ASSIGN_OR_RETURN(const auto janitor, sessions::Janitor::Start(parts, seat.predecessor));
  const std::jthread collector = history::StartCollecting(parts);

  ops::Routes routes(parts, waiters, *metrics, *gatekeeper, options.http_hosts);
  ABSL_ASSIGN_OR_RETURN(const auto http,
                        ops::HttpServer::Start(options.http, *gatekeeper,
                                               std::bind_front(&ops::Routes::Answer, &routes)));
  ABSL_ASSIGN_OR_RETURN(
      const auto grpc,
      api::Server::Start({options.listen, options.limits, *gatekeeper, settings}, parts, waiters));
  std::jthread health =
      Periodically(absl::Seconds(1), [&] { grpc->SetServing(routes.Readiness().ok()); });
  const std::jthread reloader = Periodically(options.reload_interval, [&] {
    gatekeeper->Reload();
    const absl::Status status = grpc->RefreshCertificates();
    LOG_IF(ERROR, !status.ok()) << "gRPC refused the certificates"
                                << Field("error", status.message());
  });

  absl::PrintF("tollkeeperd ready grpc=%s http=%s\n", grpc->address().ToString(),
               http->address().ToString());
  std::fflush(stdout);
  LOG(INFO) << "serving" << Field("home", home.string())
            << Field("store", settings::Redacted(options.store_url));

  int signal = 0;
  sigwait(&stop_signals, &signal);
  LOG(INFO) << "stopping";
  // Load balancers hear first, and are given time to look away before any call is refused.
  routes.Drain();
  health = {};
  grpc->SetServing(false);
  absl::SleepFor(options.drain_delay);
  waiters.Drain();
  grpc->Stop(options.drain_timeout);
  return absl::OkStatus();
}

int Fail(const absl::Status& status) {
  absl::FPrintF(stderr, "error: %s\n", status.message());
  if (const std::string hint = HintOf(status); !hint.empty()) {
    absl::FPrintF(stderr, "hint:  %s\n", hint);
  }
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace
}  // namespace tollkeeper

int main(int argc, char** argv) {
  auto invocation = tollkeeper::ParseFlags({argv + 1, argv + argc});
  if (!invocation.ok()) return tollkeeper::Fail(invocation.status());
  if (!invocation->message.empty()) {
    std::fputs(invocation->message.c_str(), stdout);
    return 0;
  }
  const absl::Status status = tollkeeper::Serve(invocation->home, invocation->settings);
  return status.ok() ? 0 : tollkeeper::Fail(status);
}
