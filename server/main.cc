// tollkeeperd: reads the settings, wires the parts, and serves until it is told to stop.

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "server/api/server.h"
#include "server/base/failpoint.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/base/seat.h"
#include "server/flags.h"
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
  int64_t audits = 0;
  absl::Duration drain_timeout;
  std::vector<signals::WebhookOptions> webhooks;
};

absl::StatusOr<Address> ReadAddress(const settings::Section& root, std::string_view key,
                                    std::string_view fallback) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, root.String(key, fallback));
  ABSL_ASSIGN_OR_RETURN(const bool insecure, root.Bool("insecure", false));
  const std::optional<Address> address = Address::Parse(text);
  if (!address) return root.Invalid(key, "must be HOST:PORT");
  if (!address->IsLoopback() && !insecure) {
    return root.Invalid(key,
                        "is beyond loopback, where anyone could publish or read; "
                        "pass --insecure if the network is trusted");
  }
  return *address;
}

absl::StatusOr<Options> ReadOptions(settings::Settings& settings,
                                    const std::filesystem::path& home) {
  Options options;
  ABSL_ASSIGN_OR_RETURN(options.listen, ReadAddress(settings.root(), "listen", "127.0.0.1:7433"));
  ABSL_ASSIGN_OR_RETURN(options.http, ReadAddress(settings.root(), "http", "127.0.0.1:7434"));
  ABSL_ASSIGN_OR_RETURN(options.store_url,
                        settings["store"].Location("url", (home / "tollkeeper.db").string()));
  ABSL_ASSIGN_OR_RETURN(options.store_password, settings["store"].Secret("password"));
  ABSL_ASSIGN_OR_RETURN(options.audits, settings["audit"].Integer("concurrency", 2));
  ABSL_ASSIGN_OR_RETURN(options.drain_timeout,
                        settings.root().Duration("drain_timeout", absl::Seconds(10)));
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

  ABSL_ASSIGN_OR_RETURN(const Options options, ReadOptions(settings, home));
  ABSL_ASSIGN_OR_RETURN(const sessions::Options session_options, sessions::Options::Read(settings));
  ABSL_ASSIGN_OR_RETURN(const Seat seat, Seat::Take(home));
  ABSL_ASSIGN_OR_RETURN(const auto backends, backends::Registry::Open(settings, home));
  ABSL_ASSIGN_OR_RETURN(const auto auditor, audit::Auditor::Open(settings, seat.scratch));
  ABSL_RETURN_IF_ERROR(settings.CheckAllRead());

  const std::unique_ptr<ops::Metrics> metrics = ops::Metrics::Make();
  ABSL_ASSIGN_OR_RETURN(const auto store,
                        store::Store::Open(options.store_url, options.store_password, *metrics));
  sessions::Claims claims(seat.daemon, store->shared());
  signals::Waiters waiters(*store);
  const sessions::Parts parts{*store, backends, *auditor, claims, *metrics, session_options};

  std::vector<std::unique_ptr<signals::Webhook>> webhooks;
  for (const signals::WebhookOptions& webhook : options.webhooks) {
    ABSL_ASSIGN_OR_RETURN(webhooks.emplace_back(),
                          signals::Webhook::Start(webhook, *store, waiters, seat.daemon,
                                                  session_options.replica_timeout));
  }
  ABSL_ASSIGN_OR_RETURN(const auto janitor, sessions::Janitor::Start(parts, seat.predecessor));

  ops::Routes routes(*store, waiters, *metrics);
  ABSL_ASSIGN_OR_RETURN(
      const auto http,
      ops::HttpServer::Start(options.http, std::bind_front(&ops::Routes::Answer, &routes)));
  ABSL_ASSIGN_OR_RETURN(const auto grpc,
                        api::Server::Start(options.listen, options.audits, parts, waiters));
  std::jthread health =
      Periodically(absl::Seconds(1), [&] { grpc->SetServing(routes.Readiness().ok()); });

  absl::PrintF("tollkeeperd ready grpc=%s http=%s\n", grpc->address().ToString(),
               http->address().ToString());
  std::fflush(stdout);
  LOG(INFO) << "serving" << Field("home", home.string())
            << Field("store", settings::Redacted(options.store_url));

  int signal = 0;
  sigwait(&stop_signals, &signal);
  LOG(INFO) << "stopping";
  routes.Drain();
  health = {};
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
