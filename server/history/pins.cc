#include "server/history/pins.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "server/core/text.h"
#include "server/core/time.h"
#include "server/history/data.h"
#include "server/signals/ledger.h"
#include "server/store/page.h"
#include "server/store/request.h"

namespace tollkeeper::history {
namespace {

using v1::CheckPinResponse;
using v1::Pin;

constexpr size_t kProjectBytes = 64;
constexpr size_t kVersionBytes = 256;

store::Key<Pin> KeyOf(std::string_view table, std::string_view id) {
  return store::keys::Pins(table) / id;
}

std::string RootOf(const Pin& pin) { return "pin-" + pin.id(); }

std::string TagOf(const Pin& pin) { return absl::StrCat(backends::kPinTagPrefix, pin.id()); }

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

bool IsDamage(const absl::Status& status) { return ReasonOf(status) == v1::ARCHIVE_DAMAGED; }

absl::Status CheckProject(std::string_view project) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  if (project.size() <= kProjectBytes && std::ranges::all_of(project, is_plain)) {
    return absl::OkStatus();
  }
  return Error(v1::INVALID_ARGUMENT, absl::StrCat("the project ", Quoted(project), " is not up to ",
                                                  kProjectBytes, " letters, digits, '-' and '_'"));
}

absl::Status HoldCopy(const sessions::Parts& parts, Data& data) {
  ABSL_RETURN_IF_ERROR(parts.archive.CheckWritable());
  const archive::Copy copy = CopyOf(data.pin);
  const std::string label = absl::StrCat("pin ", data.pin.id(), " of ", copy.label);
  absl::Status status;
  if (!data.files) {
    status = archive::Hold(parts.archive, RootOf(data.pin), {copy.id, copy.subject, label});
  } else {
    status = archive::Keep(parts.archive, RootOf(data.pin), label, {copy.subject, *data.files});
  }
  // Objects that were there already may be corrupt.
  if (status.ok()) status = archive::Fetch(parts.archive, copy).status();
  if (!IsDamage(status)) return status;
  if (!data.files) data.files = FindInProduction(parts, data.pin);
  if (!data.files) return status;
  return archive::Keep(parts.archive, RootOf(data.pin), label, {copy.subject, *data.files},
                       /*overwrite=*/true);
}

// Storage may tell letter case apart, so it is given the name as it was first published.
absl::StatusOr<std::string> StoredName(const sessions::Parts& parts, const Pin& pin) {
  return parts.store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<std::string> {
    return signals::TableOf(snapshot, pin.read().table()).name();
  });
}

// Has the storage keep the pin's version, or with `keep` false let it go.
absl::Status SetTag(const sessions::Parts& parts, const Pin& pin, bool keep) {
  ABSL_ASSIGN_OR_RETURN(const std::string table, StoredName(parts, pin));
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, BackendOf(parts, table));
  return backend->SetTag(table, TagOf(pin), keep ? pin.version() : "");
}

// It asks the storage, since a pin is listed before it is held and after it is let go.
absl::StatusOr<bool> IsHeld(const sessions::Parts& parts, const Pin& pin) {
  if (pin.kind() == Pin::KIND_COPY) {
    ABSL_ASSIGN_OR_RETURN(const auto root, parts.archive.Find(archive::Shelf::kRoots, RootOf(pin)));
    return root.has_value();
  }
  if (pin.kind() != Pin::KIND_TAG) return true;
  ABSL_ASSIGN_OR_RETURN(const std::string table, StoredName(parts, pin));
  ABSL_ASSIGN_OR_RETURN(backends::Backend * backend, BackendOf(parts, table));
  const absl::StatusOr<std::string> tagged = backend->FindVersion(table, TagOf(pin));
  if (!tagged.ok() && !absl::IsNotFound(tagged.status())) return tagged.status();
  return tagged.value_or("") == pin.version();
}

absl::Status LetGo(const sessions::Parts& parts, const Pin& pin) {
  if (pin.kind() == Pin::KIND_COPY)
    return parts.archive.Delete(archive::Shelf::kRoots, RootOf(pin));
  if (pin.kind() != Pin::KIND_TAG) return absl::OkStatus();
  // The table may have been dropped, or moved to another backend.
  const absl::Status status = SetTag(parts, pin, /*keep=*/false);
  return absl::IsNotFound(status) || ReasonOf(status) == v1::UNSUPPORTED ? absl::OkStatus()
                                                                         : status;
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
  const auto key = KeyOf(pin.read().table(), pin.id());

  // Listed first, so that a crash leaves nothing held that nobody can find.
  bool fresh = false;
  ABSL_ASSIGN_OR_RETURN(
      const Pin listed,
      parts.store.Write([&](store::Transaction& transaction) -> absl::StatusOr<Pin> {
        if (std::optional<Pin> earlier = transaction.Get(key)) return *std::move(earlier);
        Pin record = pin;
        *record.mutable_create_time() = ToProto(transaction.now());
        record.set_actor(actor);
        if (pin.kind() == Pin::KIND_TAG) record.set_tag(TagOf(pin));
        transaction.Put(key, record);
        fresh = true;
        return record;
      }));
  const absl::Status held = pin.kind() == Pin::KIND_COPY  ? HoldCopy(parts, data)
                            : pin.kind() == Pin::KIND_TAG ? SetTag(parts, pin, /*keep=*/true)
                                                          : absl::OkStatus();
  if (held.ok()) {
    return once.Once(parts.store,
                     [&](store::Transaction&) -> absl::StatusOr<Pin> { return listed; });
  }
  // After passing trouble the caller tries again, and another caller may have succeeded.
  if (fresh && !absl::IsUnavailable(held)) {
    LetGo(parts, pin).IgnoreError();
    ABSL_RETURN_IF_ERROR(parts.store.Write([&](store::Transaction& transaction) {
      transaction.Delete(key);
      return absl::OkStatus();
    }));
  }
  return held;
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
  if (IsDamage(whole) || absl::IsNotFound(whole)) {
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
  ABSL_RETURN_IF_ERROR(LetGo(parts, pin));
  return once.Once(parts.store, [&](store::Transaction& transaction) -> absl::StatusOr<Pin> {
    transaction.Delete(KeyOf(request.table(), pin.id()));
    return pin;
  });
}

}  // namespace tollkeeper::history
