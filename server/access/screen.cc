#include "server/access/screen.h"

#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/core/names.h"

namespace tollkeeper::access {
namespace {

template <typename Item>
void KeepReadable(const Caller& caller, google::protobuf::RepeatedPtrField<Item>& items) {
  google::protobuf::erase_if(
      items, [&](const Item& item) { return !caller.May(Role::kRead, item.table()); });
}

// A page token is the last key that the store scanned: KIND/TABLE or KIND/TABLE/REST. One that
// names a hidden table is moved up to just before the caller's next grant, or ends the listing.
template <typename Reply>
void SkipHidden(const Caller& caller, std::string_view listed_prefix, Reply& reply) {
  std::string key;
  if (!absl::WebSafeBase64Unescape(reply.next_page_token(), &key) || key.empty()) return;
  const std::vector<std::string_view> parts = absl::StrSplit(key, absl::MaxSplits('/', 2));
  if (caller.May(Role::kRead, parts.at(1))) return;

  std::optional<std::string> next;
  for (const Grant& grant : caller.grants) {
    const bool has_rest = !grant.is_prefix && parts.size() > 2;
    std::string start = absl::StrCat(parts[0], "/", grant.text, has_rest ? "/" : "");
    if (start > key && grant.text.starts_with(TableKey(listed_prefix)) &&
        (!next || start < *next)) {
      next = std::move(start);
    }
  }
  if (!next) return reply.clear_next_page_token();
  // Keys are UTF-8 text, so none lies between this and the start.
  --next->back();
  reply.set_next_page_token(absl::WebSafeBase64Escape(*next + '\xff'));
}

}  // namespace

void Hide(const Caller& caller, const v1::ListSessionsRequest& /*request*/,
          v1::ListSessionsResponse& reply) {
  KeepReadable(caller, *reply.mutable_sessions());
  SkipHidden(caller, "", reply);
}

void Hide(const Caller& caller, const v1::ListSignalsRequest& request,
          v1::ListSignalsResponse& reply) {
  KeepReadable(caller, *reply.mutable_signals());
  SkipHidden(caller, request.table_prefix(), reply);
}

void Hide(const Caller& caller, const v1::ListContractsRequest& request,
          v1::ListContractsResponse& reply) {
  KeepReadable(caller, *reply.mutable_contracts());
  SkipHidden(caller, request.table_prefix(), reply);
}

void Hide(const Caller& caller, const v1::ListDependenciesRequest& /*request*/,
          v1::ListDependenciesResponse& reply) {
  google::protobuf::erase_if(*reply.mutable_dependencies(), [&](const v1::Dependency& dependency) {
    return !caller.May(Role::kRead, dependency.upstream()) ||
           !caller.May(Role::kRead, dependency.downstream());
  });
  SkipHidden(caller, "", reply);
}

void Hide(const Caller& caller, const v1::ListPinsRequest& /*request*/,
          v1::ListPinsResponse& reply) {
  google::protobuf::erase_if(*reply.mutable_pins(), [&](const v1::Pin& pin) {
    return !caller.May(Role::kRead, pin.read().table());
  });
  SkipHidden(caller, "", reply);
}

void Hide(const Caller& caller, const v1::WatchRequest& /*request*/, v1::WatchResponse& reply) {
  KeepReadable(caller, *reply.mutable_events());
}

void Hide(const Caller& caller, const v1::ExplainRequest& /*request*/, v1::ExplainResponse& reply) {
  for (v1::ExplainResponse::Step& step : *reply.mutable_steps()) {
    if (caller.May(Role::kRead, step.signal().table())) continue;
    v1::Signal blank;
    blank.set_table("(hidden)");
    blank.set_ready(step.signal().ready());
    if (!blank.ready()) blank.set_explanation(caller.name + " may not read this table");
    *step.mutable_signal() = std::move(blank);
  }
}

}  // namespace tollkeeper::access
