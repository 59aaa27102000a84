// Where each kind of record lives. This is the store's format: a key never changes its meaning.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "server/core/names.h"
#include "server/core/records.pb.h"

namespace tollkeeper::v1 {
class PastAudit;
class Pin;
}  // namespace tollkeeper::v1

namespace tollkeeper::store {

template <typename Record>
struct Key {
  std::string bytes;
};

// Every key that starts with `prefix`.
template <typename Record>
struct Range {
  std::string prefix;

  Key<Record> operator/(std::string_view rest) const { return {absl::StrCat(prefix, rest)}; }
};

namespace keys {

inline std::string OldestFirst(int64_t number) {
  return absl::StrCat(absl::Hex(number, absl::kZeroPad16));
}

inline std::string NewestFirst(int64_t number) {
  return OldestFirst(std::numeric_limits<int64_t>::max() - number);
}

// A table's name holds no slash, so one table's range never takes in another's.
inline std::string Under(std::string_view kind, std::string_view table) {
  return absl::StrCat(kind, "/", TableKey(table), "/");
}

inline Key<LogHead> Head() { return {"head"}; }
inline Range<LogEntry> Log() { return {"log/"}; }
inline Key<LogEntry> Log(int64_t revision) { return Log() / OldestFirst(revision); }

inline Key<RequestRecord> Request(std::string_view actor, std::string_view id) {
  return {absl::StrCat("request/", actor.size(), "/", actor, id)};
}

inline Range<DaemonRecord> Daemons() { return {"daemon/"}; }
inline Range<WebhookRecord> Webhooks() { return {"webhook/"}; }

inline Range<TableRecord> Tables(std::string_view prefix = "") {
  return {absl::StrCat("table/", TableKey(prefix))};
}
inline Key<TableRecord> Table(std::string_view table) { return Tables(table) / ""; }

inline Key<v1::Contract> Contract(std::string_view table, int64_t version) {
  return {Under("contract", table) + OldestFirst(version)};
}

inline Range<SignalRecord> SignalsByPrefix(std::string_view prefix) {
  return {absl::StrCat("signal/", TableKey(prefix))};
}
inline Range<SignalRecord> Signals(std::string_view table) { return {Under("signal", table)}; }
inline Key<SignalRecord> Signal(std::string_view table, const Context& context) {
  return Signals(table) / ContextKey(context);
}

inline Key<SessionRecord> Session(std::string_view id) { return {absl::StrCat("session/", id)}; }

// A table's sessions that have not ended, in the order that they arrived.
inline Range<LiveSession> Live() { return {"live/"}; }
inline Range<LiveSession> Live(std::string_view table) { return {Under("live", table)}; }

// A table's sessions, newest first.
inline Range<SessionLink> Sessions() { return {"sessions/"}; }
inline Range<SessionLink> Sessions(std::string_view table) { return {Under("sessions", table)}; }

inline Key<SessionLink> Run(std::string_view table, const Context& context, std::string_view key) {
  return {absl::StrCat(Under("run", table), ContextKey(context), "\x02", key)};
}

// Newest first.
inline Range<v1::PastAudit> Audits(std::string_view table) { return {Under("audit", table)}; }
inline Range<PublishRecord> History(std::string_view table) { return {Under("history", table)}; }

// The latest publish of each target, by the ContextKey() of its partition.
inline Range<PublishRecord> Targets(std::string_view table) { return {Under("target", table)}; }

// By their ids: the sessions whose copies retention has let go, until the archive hears of it.
inline Range<SessionLink> Released() { return {"released/"}; }

// By their ids.
inline Range<v1::Pin> Pins() { return {"pin/"}; }
inline Range<v1::Pin> Pins(std::string_view table) { return {Under("pin", table)}; }

// Under random ids: pins that are being made or deleted, with the time that this began.
inline Range<v1::Pin> UnsettledPins() { return {"unsettled-pin/"}; }

}  // namespace keys
}  // namespace tollkeeper::store
