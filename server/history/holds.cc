#include "server/history/holds.h"

#include "absl/status/status_macros.h"
#include "server/base/crypto.h"
#include "server/core/time.h"
#include "server/signals/ledger.h"

namespace tollkeeper::history {
namespace {

using v1::Pin;

// A daemon that seems to have abandoned a change may only be paused, and go on with it.
constexpr absl::Duration kKeepSettling = absl::Hours(1);

std::string RootOf(const Pin& pin) { return "pin-" + pin.id(); }

// The table was dropped, or has moved to another backend.
bool IsGone(const absl::Status& status) {
  return absl::IsNotFound(status) || ReasonOf(status) == v1::UNSUPPORTED;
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
  if (ReasonOf(status) != v1::ARCHIVE_DAMAGED) return status;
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

absl::Status Forget(store::Store& store, const store::Key<Pin>& note) {
  return store.Write([&](store::Transaction& transaction) {
    transaction.Delete(note);
    return absl::OkStatus();
  });
}

}  // namespace

store::Key<Pin> KeyOf(std::string_view table, std::string_view pin_id) {
  return store::keys::Pins(table) / pin_id;
}

std::string TagOf(const Pin& pin) { return absl::StrCat(backends::kPinTagPrefix, pin.id()); }

absl::Status Hold(const sessions::Parts& parts, Data& data) {
  if (data.pin.kind() == Pin::KIND_COPY) return HoldCopy(parts, data);
  if (data.pin.kind() == Pin::KIND_TAG) return SetTag(parts, data.pin, /*keep=*/true);
  return absl::OkStatus();
}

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
  const absl::Status status = SetTag(parts, pin, /*keep=*/false);
  return IsGone(status) ? absl::OkStatus() : status;
}

absl::Status Settle(const sessions::Parts& parts, Data& data) {
  constexpr int kTries = 5;
  const Pin& pin = data.pin;
  if (pin.kind() == Pin::KIND_TIME_TRAVEL) return absl::OkStatus();
  for (int tries = 0; tries < kTries; ++tries) {
    const absl::StatusOr<bool> held = IsHeld(parts, pin);
    if (!held.ok()) return IsGone(held.status()) ? absl::OkStatus() : held.status();
    ABSL_ASSIGN_OR_RETURN(const bool listed,
                          parts.store.Read([&](store::Snapshot& snapshot) -> absl::StatusOr<bool> {
                            return snapshot.Get(KeyOf(pin.read().table(), pin.id())).has_value();
                          }));
    if (*held == listed) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(listed ? Hold(parts, data) : LetGo(parts, pin));
  }
  return Error(v1::BUSY, absl::StrCat("other callers keep changing the pin ", pin.id()));
}

absl::Status ChangeAndSettle(const sessions::Parts& parts, Data& data,
                             absl::FunctionRef<absl::Status()> change) {
  const store::Key<Pin> note = store::keys::UnsettledPins() / RandomId();
  ABSL_RETURN_IF_ERROR(parts.store.Write([&](store::Transaction& transaction) {
    Pin record = data.pin;
    *record.mutable_create_time() = ToProto(transaction.now());
    transaction.Put(note, record);
    return absl::OkStatus();
  }));
  absl::Status status = change();
  // After passing trouble the caller tries again, and can use what has been copied.
  if (absl::IsUnavailable(status)) return status;
  const absl::Status settled = Settle(parts, data);
  if (settled.ok()) Forget(parts.store, note).IgnoreError();
  status.Update(settled);
  return status;
}

absl::Status SettleAbandoned(const sessions::Parts& parts, absl::Duration age) {
  std::vector<std::pair<store::Key<Pin>, Pin>> notes;
  absl::Time horizon;
  ABSL_RETURN_IF_ERROR(parts.store.Read([&](store::Snapshot& snapshot) {
    horizon = snapshot.now() - age;
    snapshot.Scan(store::keys::UnsettledPins(), [&](const std::string& key, Pin& pin) {
      if (FromProto(pin.create_time()) < horizon) notes.emplace_back(key, std::move(pin));
      return true;
    });
    return absl::OkStatus();
  }));
  absl::Status status;
  for (const auto& [note, pin] : notes) {
    Data data{.pin = pin};
    const absl::Status settled = Settle(parts, data);
    status.Update(settled);
    if (!absl::IsUnavailable(settled) && FromProto(pin.create_time()) < horizon - kKeepSettling) {
      status.Update(Forget(parts.store, note));
    }
  }
  return status;
}

}  // namespace tollkeeper::history
