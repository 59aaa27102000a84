// Sends events to the URLs that the settings name: at least once, in order, and signed.
#pragma once

#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/settings/settings.h"
#include "server/signals/waiters.h"

namespace tollkeeper::signals {

// [webhooks.NAME]
struct WebhookOptions {
  static absl::StatusOr<WebhookOptions> Read(const settings::Section& section);

  std::string name;
  std::string url;
  std::string secret;
  std::string ca_file;
  bool slack = false;
  std::string table_prefix;
  // Empty for all.
  std::set<v1::Event::Kind> kinds;
};

// One thread for one webhook. Of several replicas, the one that holds its record's lease sends.
class Webhook {
 public:
  // A new webhook starts from the events that follow this call.
  static absl::StatusOr<std::unique_ptr<Webhook>> Start(WebhookOptions options, store::Store& store,
                                                        Waiters& waiters, std::string daemon,
                                                        absl::Duration lease);

 private:
  Webhook(WebhookOptions options, store::Store& store, Waiters& waiters, std::string daemon,
          absl::Duration lease);

  void Run(const std::stop_token& stop);
  // Sends what is due. An error means that it should be tried again after a pause.
  absl::Status SendSome(const std::stop_token& stop);
  // Takes or renews the lease, and stores `cursor_` if it was held. False if another has it.
  absl::StatusOr<bool> Checkpoint();
  absl::Status Send(const v1::Event& event, std::string_view id, const std::stop_token& stop) const;
  void AwaitEvents(const std::stop_token& stop);

  const WebhookOptions options_;
  store::Store& store_;
  Waiters& waiters_;
  const std::string daemon_;
  const absl::Duration lease_;
  v1::Cursor cursor_;
  absl::Time checkpoint_due_;
  std::jthread thread_;
};

}  // namespace tollkeeper::signals
