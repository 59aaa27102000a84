// Makes a retry safe: a request's id and reply are committed together with its change.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace tollkeeper::store {

// Equal for equal messages, whatever the order of their maps.
std::string Fingerprint(const google::protobuf::MessageLite& message);

class Request {
 public:
  // With an empty `id`, nothing is remembered. Each actor has ids of its own.
  Request(std::string_view actor, std::string_view id, const google::protobuf::MessageLite& body);

  // The first reply, if there was one. REQUEST_ID_REUSED if it was to another body.
  template <typename Reply>
  absl::StatusOr<std::optional<Reply>> Replay(Snapshot& snapshot) const {
    std::optional<Reply> reply(std::in_place);
    ABSL_ASSIGN_OR_RETURN(const bool found, Recall(snapshot, *reply));
    if (!found) reply.reset();
    return reply;
  }

  void Remember(Transaction& transaction, const google::protobuf::MessageLite& reply) const;

  // Returns the first reply, or else runs `change` and remembers its absl::StatusOr<Reply>.
  template <typename Function>
  auto Once(Transaction& transaction, Function change) const -> decltype(change(transaction)) {
    using Reply = decltype(change(transaction))::value_type;
    ABSL_ASSIGN_OR_RETURN(std::optional<Reply> first, Replay<Reply>(transaction));
    if (first) return *std::move(first);
    ABSL_ASSIGN_OR_RETURN(Reply reply, change(transaction));
    Remember(transaction, reply);
    return reply;
  }

  // Likewise, in a transaction of its own.
  template <typename Function>
  auto Once(Store& store, Function change) const {
    return store.Write([&](Transaction& transaction) { return Once(transaction, change); });
  }

  bool has_id() const { return !id_.empty(); }
  const Key<RequestRecord>& key() const { return key_; }

 private:
  absl::StatusOr<bool> Recall(Snapshot& snapshot, google::protobuf::MessageLite& reply) const;

  std::string id_;
  Key<RequestRecord> key_;
  std::string fingerprint_;
};

}  // namespace tollkeeper::store
