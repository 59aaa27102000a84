#include "server/history/pins.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/history/holds.h"
#include "server/store/page.h"
#include "server/store/request.h"

namespace tollkeeper::history {
namespace {

using v1::CheckPinResponse;
using v1::Pin;

constexpr size_t kProjectBytes = 64;
constexpr size_t kVersionBytes = 256;

// The same data gives the same id. It also shows up a lockfile's entry that a merge has mixed.
std::string IdOf(const Pin& pin) {
  Pin data;
  *data.mutable_read() = pin.read();
  data.set_kind(pin.kind());
  data.set_version(pin.version());
  data.set_archive_id(pin.archive_id());
  data.set_project(pin.project());
  return store::Fingerprint(data).substr(0, 24);
}

absl::Status CheckProject(std::string_view project) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (project.size() <= kProjectBytes && std::ranges::all_of(project, is_plain)) {
    return absl::OkStatus();
  }
  return Error(v1::INVALID_ARGUMENT, absl::StrCat("the project ", Quoted(project), " is not up to ",
                                                  kProjectBytes, " letters, digits, '-' and '_'"));
}

absl::StatusOr<Pin> FindPin(store::Snapshot& snapshot, std::string_view table,
                            std::string_view id) {
  if (std::optional<Pin> pin = snapshot.Get(KeyOf(table, id.substr(0, kVersionBytes)))) {
    return *std::move(pin);
  }
  return Error(v1::NOT_FOUND, absl::StrCat(table, " has no pin ", Quoted(id)),
               "`tollkeeper pins` lists them");
}

}  // namespace

absl::Status Validate(const Pin& pin) {
  ABSL_RETURN_IF_ERROR(Validate(pin.read()));
  const bool travels = pin.kind() == Pin::KIND_TAG || pin.kind() == Pin::KIND_TIME_TRAVEL;
  if (pin.version().size() <= kVersionBytes && (pin.id().empty() || pin.id() == IdOf(pin)) &&
      (travels ? !pin.version().empty()
               : pin.kind() == Pin::KIND_COPY && archive::IsHash(pin.archive_id()))) {
    return absl::OkStatus();
  }
  return Error(v1::INVALID_ARGUMENT,
               absl::StrCat("the pin of ", pin.read().table(), " is malformed, or was edited"),
               "restore the lockfile, or pin the table again with `tollkeeper update`");
}

absl::Status CheckTravel(const sessions::Parts& parts, const Pin& pin) {
  ABSL_ASSIGN_OR_RETURN(const Data found, FindData(parts, pin.read(), pin.version()));
  if (found.pin.kind() == pin.kind()) return absl::OkStatus();
  return Error(v1::NOT_FOUND, absl::StrCat(pin.read().table(), " has moved to another storage"));
}

absl::StatusOr<Pin> CreatePin(const sessions::Parts& parts, const v1::CreatePinRequest& request,
                              std::string_view actor) {
  ABSL_RETURN_IF_ERROR(CheckProject(request.project()));
  const store::Request once(actor, request.request_id(), request);
  ABSL_ASSIGN_OR_RETURN(
      const std::optional<Pin> first,
      parts.store.Read([&](store::Snapshot& snapshot) { return once.Replay<Pin>(snapshot); }));
  if (first) return *first;
  ABSL_ASSIGN_OR_RETURN(Data data, FindData(parts, request.read(), request.version()));
  Pin& pin = data.pin;
  pin.set_project(request.project());
  pin.set_id(IdOf(pin));
  if (pin.kind() == Pin::KIND_TAG) pin.set_tag(TagOf(pin));

  const auto list = [&](store::Transaction& transaction) -> absl::StatusOr<Pin> {
    const auto key = KeyOf(pin.read().table(), pin.id());
    if (std::optional<Pin> earlier = transaction.Get(key)) return *std::move(earlier);
    Pin record = pin;
    *record.mutable_create_time() = ToProto(transaction.now());
    record.set_actor(actor);
    transaction.Put(key, record);
    return record;
  };
  Pin listed;
  const auto create = [&]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(Hold(parts, data));
    ABSL_ASSIGN_OR_RETURN(listed, once.Once(parts.store, list));
    return absl::OkStatus();
  };
  // A hold that is there already may be another store's, so a failure must not let it go.
  ABSL_ASSIGN_OR_RETURN(const bool was_held, IsHeld(parts, pin));
  ABSL_RETURN_IF_ERROR(was_held ? create() : ChangeAndSettle(parts, data, create));
  if (was_held) {
    ABSL_RETURN_IF_ERROR(Settle(parts, data));
  }
  return listed;
}

absl::StatusOr<CheckPinResponse> CheckPin(const sessions::Parts& parts, const Pin& pin) {
  ABSL_RETURN_IF_ERROR(Validate(pin));
  CheckPinResponse response;
  *response.mutable_pin() = pin;
  const auto answer = [&](CheckPinResponse::State state, std::string_view details) {
    response.set_state(state);
    const bool loose = state != CheckPinResponse::STATE_BROKEN && !response.held();
    response.set_details(AsUtf8(details) + (loose ? "; nothing keeps it from being removed" : ""));
    return response;
  };
  const bool is_copy = pin.kind() == Pin::KIND_COPY;
  const absl::Status whole =
      is_copy ? archive::Inspect(parts.archive, CopyOf(pin)).status() : CheckTravel(parts, pin);
  if (ReasonOf(whole) == v1::ARCHIVE_DAMAGED || absl::IsNotFound(whole)) {
    return answer(CheckPinResponse::STATE_BROKEN, whole.message());
  }
  ABSL_RETURN_IF_ERROR(whole);
  ABSL_ASSIGN_OR_RETURN(const bool held, IsHeld(parts, pin));
  response.set_held(held);

  const absl::StatusOr<Data> current = FindData(parts, pin.read(), "");
  if (absl::IsNotFound(current.status()) || ReasonOf(current.status()) == v1::WRONG_STATE) {
    return answer(CheckPinResponse::STATE_BEHIND, current.status().message());
  }
  ABSL_RETURN_IF_ERROR(current.status());
  const std::string& version = current->pin.version();
  response.set_current_version(version);
  if (is_copy ? current->pin.archive_id() == pin.archive_id() : version == pin.version()) {
    return answer(CheckPinResponse::STATE_CURRENT, "it is the current data");
  }
  return answer(CheckPinResponse::STATE_BEHIND,
                version.empty() ? "the data has changed" : "the current version is " + version);
}

absl::StatusOr<v1::ListPinsResponse> ListPins(store::Store& store,
                                              const v1::ListPinsRequest& request) {
  const std::string& table = request.table();
  if (!table.empty()) {
    ABSL_RETURN_IF_ERROR(ValidateTable(table));
  }
  v1::ListPinsResponse response;
  ABSL_RETURN_IF_ERROR(store.Read([&](store::Snapshot& snapshot) {
    return store::FillPage(snapshot, table.empty() ? store::keys::Pins() : store::keys::Pins(table),
                           request, response, [&](Pin& pin) {
                             if (!request.project().empty() && pin.project() != request.project()) {
                               return false;
                             }
                             *response.add_pins() = std::move(pin);
                             return true;
                           });
  }));
  return response;
}

absl::StatusOr<Pin> DeletePin(const sessions::Parts& parts, const v1::DeletePinRequest& request,
                              std::string_view actor) {
  ABSL_RETURN_IF_ERROR(ValidateTable(request.table()));
  const store::Request once(actor, request.request_id(), request);
  bool repeated = false;
  ABSL_ASSIGN_OR_RETURN(const Pin pin,
                        parts.store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<Pin> {
                          ABSL_ASSIGN_OR_RETURN(auto first, once.Replay<Pin>(snapshot));
                          repeated = first.has_value();
                          if (first) return *std::move(first);
                          return FindPin(snapshot, request.table(), request.pin_id());
                        }));
  if (repeated) return pin;
  const auto unlist = [&](store::Transaction& transaction) -> absl::StatusOr<Pin> {
    transaction.Delete(KeyOf(request.table(), pin.id()));
    return pin;
  };
  Data data{.pin = pin};
  ABSL_RETURN_IF_ERROR(ChangeAndSettle(parts, data, [&]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(LetGo(parts, pin));
    return once.Once(parts.store, unlist).status();
  }));
  return pin;
}

}  // namespace tollkeeper::history
