#include "server/sessions/inputs.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/lineage/lineage.h"
#include "server/signals/board.h"
#include "server/signals/ledger.h"

namespace tollkeeper::sessions {

absl::Status DeclareInputs(const v1::OpenSessionRequest& request, v1::Session& session) {
  constexpr int kMostWarnings = 20;
  google::protobuf::RepeatedPtrField<v1::SignalKey> keys = request.inputs();
  if (!request.sql().empty()) {
    const absl::StatusOr<lineage::Lineage> found = lineage::Extract(
        request.sql(), {request.dialect(), request.default_catalog(), request.default_schema()});
    if (!found.ok()) return Error(v1::INVALID_SQL, found.status().message());
    const auto is_own = [&](std::string_view table) {
      return absl::EqualsIgnoreCase(table, request.table());
    };
    if (!found->sinks.empty() && std::ranges::none_of(found->sinks, is_own)) {
      return Error(
          v1::INVALID_SQL,
          absl::StrCat("the SQL writes ", Shortened(absl::StrJoin(found->sinks, ", "), 500),
                       ", but not ", request.table()),
          "name the table as the SQL does, or give a default catalog or schema");
    }
    for (const std::string& warning : found->warnings) {
      if (session.warnings_size() < kMostWarnings) {
        session.add_warnings("its inputs may be incomplete: " + warning);
      }
    }
    for (const std::string& source : found->sources) {
      if (is_own(source)) continue;
      v1::SignalKey& key = *keys.Add();
      key.set_table(source);
      *key.mutable_context() = request.context();
    }
  }
  ABSL_RETURN_IF_ERROR(signals::ValidateKeys(keys));
  for (v1::SignalKey& key : keys) {
    v1::Input& input = *session.add_inputs();
    input.set_table(key.table());
    input.mutable_context()->swap(*key.mutable_context());
  }
  return absl::OkStatus();
}

void ReadInputs(store::Snapshot& snapshot, v1::Session& session) {
  std::vector<v1::Input> undated;
  for (v1::Input& input : *session.mutable_inputs()) {
    const v1::Signal signal = signals::Ask(snapshot, input.table(), input.context(), {}).signal;
    *input.mutable_context() = signal.context();
    input.set_revision(signal.revision());
    if (input.revision() != 0 || input.context().empty()) continue;
    // A dimension table has no days, and what the writer reads is its one undated version.
    const SignalRecord whole = signals::RecordOf(snapshot, input.table(), {});
    if (!whole.was_raised()) continue;
    undated.emplace_back().set_table(input.table());
    undated.back().set_revision(whole.signal().revision());
  }
  session.mutable_inputs()->Add(undated.begin(), undated.end());
}

void DateInputs(store::Snapshot& snapshot, int64_t base_revision, v1::Session& session) {
  std::vector<v1::Input> dated;
  for (v1::Input input : session.inputs()) {
    if (!input.context().empty()) continue;
    *input.mutable_context() =
        Project(signals::TableOf(snapshot, input.table()), session.context());
    if (input.context().empty()) continue;
    const SignalRecord now = signals::RecordOf(snapshot, input.table(), input.context());
    const bool lost = now.was_raised() && !now.has_signal();
    const bool moved = (lost ? now.setback().revision() : now.signal().revision()) > base_revision;
    // What stood before is gone, and no signal has this revision.
    input.set_revision(moved ? -1 : now.signal().revision());
    dated.push_back(std::move(input));
  }
  session.mutable_inputs()->Add(dated.begin(), dated.end());
}

std::optional<std::string> ChangedInput(store::Snapshot& snapshot, const v1::Session& session) {
  for (const v1::Input& input : session.inputs()) {
    const SignalRecord now = signals::RecordOf(snapshot, input.table(), input.context());
    if (now.signal().revision() == input.revision()) continue;
    return absl::StrCat("its input ", Describe(input.table(), input.context()),
                        now.has_signal() ? " was published" : " was withdrawn",
                        " while it was being written");
  }
  return std::nullopt;
}

}  // namespace tollkeeper::sessions
