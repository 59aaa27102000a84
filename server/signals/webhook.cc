#include "server/signals/webhook.h"

#include <future>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "google/protobuf/struct.pb.h"
#include "server/base/crypto.h"
#include "server/base/json.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/core/error.h"
#include "server/core/time.h"
#include "server/http/client.h"
#include "server/signals/feed.h"

namespace tollkeeper::signals {
namespace {

constexpr absl::Duration kSendTimeout = absl::Seconds(10);
constexpr absl::Duration kFirstPause = absl::Milliseconds(200);
constexpr absl::Duration kLongestPause = absl::Minutes(1);

std::string KindName(v1::Event::Kind kind) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Event::Kind_Name(kind), "KIND_"));
}

std::string SlackMessage(const v1::Event& event) {
  const std::string text =
      absl::StrCat(Describe(event.table(), event.context()), ": ",
                   absl::StrReplaceAll(KindName(event.kind()), {{"_", " "}}),
                   event.status() == v1::Signal::STATUS_DEGRADED ? " (degraded)" : "",
                   event.details().empty() ? "" : " - ", event.details());
  google::protobuf::Struct message;
  // Users' text must not become a link, a mention or formatting.
  (*message.mutable_fields())["text"].set_string_value(
      absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}));
  (*message.mutable_fields())["mrkdwn"].set_bool_value(false);
  return ToJson(message);
}

}  // namespace

absl::StatusOr<WebhookOptions> WebhookOptions::Read(const settings::Section& section) {
  WebhookOptions options{.name = section.name()};
  // Slack's URLs are credentials themselves.
  ABSL_ASSIGN_OR_RETURN(options.url,
                        section.Has("url") ? section.String("url") : section.Secret("url"));
  if (!http::Origin(options.url).ok()) return section.Invalid("url", "must be an http(s) URL");
  ABSL_ASSIGN_OR_RETURN(const std::string format, section.Choice("format", {"json", "slack"}));
  options.slack = format == "slack";
  ABSL_ASSIGN_OR_RETURN(options.secret, section.Secret("secret"));
  ABSL_ASSIGN_OR_RETURN(options.ca_file, section.Location("ca_file", ""));
  ABSL_ASSIGN_OR_RETURN(options.table_prefix, section.String("table_prefix", ""));
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> kinds, section.Strings("events"));
  for (const std::string& name : kinds) {
    v1::Event::Kind kind{};
    if (!v1::Event::Kind_Parse("KIND_" + absl::AsciiStrToUpper(name), &kind)) {
      return section.Invalid("events", absl::StrCat("has ", Quoted(name), ", which is no event"));
    }
    options.kinds.insert(kind);
  }
  return options;
}

absl::StatusOr<std::unique_ptr<Webhook>> Webhook::Start(WebhookOptions options, store::Store& store,
                                                        Waiters& waiters, std::string daemon,
                                                        absl::Duration lease) {
  std::unique_ptr<Webhook> webhook(
      new Webhook(std::move(options), store, waiters, std::move(daemon), lease));
  ABSL_RETURN_IF_ERROR(webhook->Checkpoint().status());
  webhook->thread_ = std::jthread(std::bind_front(&Webhook::Run, webhook.get()));
  return webhook;
}

Webhook::Webhook(WebhookOptions options, store::Store& store, Waiters& waiters, std::string daemon,
                 absl::Duration lease)
    : options_(std::move(options)),
      store_(store),
      waiters_(waiters),
      daemon_(std::move(daemon)),
      lease_(lease) {}

void Webhook::Run(const std::stop_token& stop) {
  absl::Duration pause = kFirstPause;
  while (!stop.stop_requested()) {
    const absl::StatusOr<bool> mine = Checkpoint();
    const absl::Status status = mine.value_or(false) ? SendSome(stop) : mine.status();
    if (status.ok()) {
      pause = kFirstPause;
      *mine ? AwaitEvents(stop) : void(SleepFor(lease_ / 5, stop));
    } else if (!stop.stop_requested()) {
      LOG(WARNING) << "will try again" << Field("webhook", options_.name)
                   << Field("error", status.message());
      SleepFor(std::exchange(pause, std::min(pause * 2, kLongestPause)), stop);
    }
  }
  Checkpoint().IgnoreError();
}

absl::Status Webhook::SendSome(const std::stop_token& stop) {
  v1::Cursor end = cursor_;
  const auto revisions = ReadFeed(store_, end, options_.table_prefix);
  if (absl::IsOutOfRange(revisions.status())) {
    LOG(ERROR) << "events were lost" << Field("webhook", options_.name)
               << Field("error", revisions.status().message());
    ABSL_ASSIGN_OR_RETURN(cursor_,
                          store_.Read([](store::Snapshot& snapshot) -> absl::StatusOr<v1::Cursor> {
                            return snapshot.head().compacted();
                          }));
    return absl::OkStatus();
  }
  ABSL_RETURN_IF_ERROR(revisions.status());
  for (const v1::WatchResponse& revision : *revisions) {
    int index = 0;
    for (const v1::Event& event : revision.events()) {
      const std::string id =
          absl::StrCat(revision.cursor().epoch(), "-", revision.cursor().revision(), "-", index++);
      if (!options_.kinds.empty() && !options_.kinds.contains(event.kind())) continue;
      if (absl::Now() >= checkpoint_due_) {
        ABSL_ASSIGN_OR_RETURN(const bool mine, Checkpoint());
        if (!mine) return absl::OkStatus();
      }
      ABSL_RETURN_IF_ERROR(Send(event, id, stop));
    }
    cursor_ = revision.cursor();
  }
  cursor_ = end;
  return absl::OkStatus();
}

absl::StatusOr<bool> Webhook::Checkpoint() {
  checkpoint_due_ = absl::Now() + lease_ / 5;
  v1::Cursor cursor;
  ABSL_ASSIGN_OR_RETURN(
      const bool mine, store_.Write([&](store::Transaction& transaction) -> absl::StatusOr<bool> {
        const auto key = store::keys::Webhooks() / options_.name;
        WebhookRecord record = transaction.Get(key).value_or(WebhookRecord());
        if (!record.has_cursor()) *record.mutable_cursor() = transaction.head().newest();
        if (record.sender() == daemon_) {
          // Not so if the commit that took the lease landed, but its answer was lost.
          if (!cursor_.epoch().empty()) *record.mutable_cursor() = cursor_;
        } else if (store_.shared() && FromProto(record.expire_time()) > transaction.now()) {
          return false;
        }
        record.set_sender(daemon_);
        *record.mutable_expire_time() = ToProto(transaction.now() + lease_ + kSendTimeout);
        transaction.Put(key, record);
        cursor = record.cursor();
        return true;
      }));
  cursor_ = cursor;
  return mine;
}

absl::Status Webhook::Send(const v1::Event& event, std::string_view id,
                           const std::stop_token& stop) const {
  const std::string time = absl::StrCat(absl::ToUnixSeconds(absl::Now()));
  http::Request request{.method = "POST",
                        .url = options_.url,
                        .headers = {{"Content-Type", "application/json"},
                                    {"Tollkeeper-Id", std::string(id)},
                                    {"Tollkeeper-Timestamp", time}},
                        .body = options_.slack ? SlackMessage(event) : ToJson(event),
                        .timeout = kSendTimeout,
                        .stop = stop,
                        .max_response_bytes = 1 << 20,
                        .ca_file = options_.ca_file};
  if (!options_.secret.empty()) {
    const std::string signed_text = absl::StrCat(id, ".", time, ".", request.body);
    request.headers.emplace_back("Tollkeeper-Signature",
                                 "sha256=" + HmacSha256Hex(options_.secret, signed_text));
  }
  ABSL_ASSIGN_OR_RETURN(const http::Response response, http::Send(request));
  if (response.ok()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the receiver answered ", response.status));
}

void Webhook::AwaitEvents(const std::stop_token& stop) {
  auto promise = std::make_shared<std::promise<absl::Status>>();
  const Waiters::Ticket ticket = waiters_.Park(
      MakeFeedWaiter(cursor_,
                     [promise](absl::Status status) { promise->set_value(std::move(status)); }),
      lease_ / 2);
  const std::stop_callback cancel(stop, [&] { waiters_.Cancel(ticket); });
  if (!promise->get_future().get().ok()) SleepFor(kFirstPause, stop);
}

}  // namespace tollkeeper::signals
