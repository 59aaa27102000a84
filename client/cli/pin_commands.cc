// Reproducible reads: pin, update, status, path, pins and unpin.
#include <algorithm>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/interrupt.h"
#include "client/cli/json.h"
#include "client/cli/output.h"
#include "client/cli/project.h"
#include "tollkeeper/data.h"

namespace tollkeeper::cli {
namespace {

using PinState = v1::CheckPinResponse;

// A copy of data that the daemon did not publish goes by its content.
std::string VersionOf(const v1::Pin& pin) {
  return pin.version().empty() ? "copy " + pin.archive_id().substr(0, 12) : pin.version();
}

absl::StatusOr<v1::Read> ReadOf(const Invocation& in, const std::string& table) {
  v1::Read read;
  read.set_table(table);
  ABSL_RETURN_IF_ERROR(in.Pairs("--ctx", read.mutable_context()));
  return read;
}

absl::StatusOr<PinState> CheckPin(Invocation& in, const v1::Pin& pin) {
  v1::CheckPinRequest request;
  *request.mutable_pin() = pin;
  return in.Call<PinState>(request);
}

absl::StatusOr<v1::Pin> CreatePin(Invocation& in, const Lockfile& lockfile, const v1::Read& read,
                                  const std::string& version) {
  v1::CreatePinRequest request;
  *request.mutable_read() = read;
  request.set_version(version);
  request.set_project(lockfile.project);
  ABSL_ASSIGN_OR_RETURN(v1::Pin pin, in.Call<v1::Pin>(request));
  // The lockfile is compared with the manifest, so it keeps the manifest's words.
  *pin.mutable_read() = read;
  return pin;
}

absl::StatusOr<v1::Pin> DeletePin(Invocation& in, const std::string& table, const std::string& id) {
  v1::DeletePinRequest request;
  request.set_table(table);
  request.set_pin_id(id);
  return in.Call<v1::Pin>(request);
}

absl::Status BrokenPin(const Project::Entry& entry, std::string_view why) {
  return client::Error(absl::StatusCode::kFailedPrecondition, v1::ARCHIVE_DAMAGED,
                       absl::StrCat("the pin of ", entry.Name(), " is broken: ", why),
                       "restore the archive, or move the pin with `tollkeeper update`");
}

// Asks for a broken pin's own version again, which completes a partial copy.
absl::StatusOr<v1::Pin> Mend(Invocation& in, const Lockfile& lockfile, const Project::Entry& entry,
                             std::string_view details) {
  const v1::Pin& old = *entry.pin;
  absl::StatusOr<v1::Pin> pin = CreatePin(in, lockfile, entry.read(), old.version());
  if (client::ReasonOf(pin.status()) == v1::NOT_FOUND) return BrokenPin(entry, details);
  ABSL_RETURN_IF_ERROR(pin.status());
  if (pin->version() != old.version() || pin->archive_id() != old.archive_id()) {
    return BrokenPin(entry, absl::StrCat(details, "; its source now holds other data"));
  }
  return pin;
}

// Gives one entry its pin in `lockfile`, and returns a word on what became of it. With `move`, even
// a sound pin goes to `version`, or to the current data if that is empty.
absl::StatusOr<std::string> PinEntry(Invocation& in, const Project::Entry& entry, bool move,
                                     const std::string& version, Lockfile& lockfile) {
  const ReadKey key = KeyOf(entry.read());
  if (!entry.declared) {
    lockfile.pins.erase(key);
    return "dropped";
  }
  if (move || !entry.Mismatch().empty()) {
    ABSL_ASSIGN_OR_RETURN(const v1::Pin pin, CreatePin(in, lockfile, entry.read(), version));
    lockfile.pins[key] = pin;
    return !entry.pin ? "pinned" : entry.pin->id() == pin.id() ? "kept" : "moved";
  }
  ABSL_ASSIGN_OR_RETURN(const PinState checked, CheckPin(in, *entry.pin));
  const bool frozen = in.Has("--frozen");
  if (checked.state() == PinState::STATE_BROKEN) {
    if (frozen) return BrokenPin(entry, checked.details());
    ABSL_ASSIGN_OR_RETURN(lockfile.pins[key], Mend(in, lockfile, entry, checked.details()));
    return "mended";
  }
  // It may have been let go from another branch, and be readable only until the next collection.
  if (checked.held()) return "kept";
  const bool can_name = !entry.pin->version().empty() || checked.state() == PinState::STATE_CURRENT;
  if (can_name && !frozen) {
    if (const absl::StatusOr<v1::Pin> again = Mend(in, lockfile, entry, ""); again.ok()) {
      lockfile.pins[key] = *again;
      return "mended";
    }
  }
  Warn(absl::StrCat("this daemon does not hold the pin of ", entry.Name(),
                    ", so its data may be removed"));
  return "kept";
}

// The entries of the tables that were named, or else all.
absl::StatusOr<std::vector<const Project::Entry*>> ChosenEntries(const Invocation& in,
                                                                 const Project& project) {
  std::vector<const Project::Entry*> chosen;
  if (!in.Has("TABLE")) {
    if (in.Has("--to") || in.Has("--ctx")) return client::Invalid("--to and --ctx need a TABLE");
    for (const auto& [key, entry] : project.entries()) chosen.push_back(&entry);
  }
  for (const std::string& table : in.All("TABLE")) {
    ABSL_ASSIGN_OR_RETURN(const v1::Read wanted, ReadOf(in, table));
    ABSL_ASSIGN_OR_RETURN(const auto found, project.Select(wanted, in.Has("--to")));
    chosen.append_range(found);
  }
  if (in.Has("--to") && chosen.size() > 1) {
    return client::Invalid(
        absl::StrCat(in.Get("TABLE"), " is read in ", chosen.size(), " contexts"),
        "choose one with --ctx");
  }
  return chosen;
}

absl::StatusOr<Exit> ChangePins(Invocation& in, bool move) {
  ABSL_ASSIGN_OR_RETURN(const std::string version, in.NotEmpty("--to"));
  const bool frozen = in.Has("--frozen");
  if (frozen && move) return client::Invalid("--frozen changes no pin, so it takes no --to");
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Open(in, Project::Purpose::kChange));
  ABSL_ASSIGN_OR_RETURN(const auto chosen, ChosenEntries(in, project));
  if (chosen.empty()) Note("the manifest has no [[reads]]");

  Lockfile lockfile = project.lockfile() ? *project.lockfile() : Lockfile::New();
  const std::string before = project.lockfile() ? CanonicalJson(ToJson(lockfile.ToProto())) : "";
  // Without a lockfile to name their project, nobody would ever let these pins go.
  absl::Cleanup abandon = [&] {
    if (project.lockfile()) return;
    for (const auto& [key, pin] : lockfile.pins) {
      DeletePin(in, pin.read().table(), pin.id()).IgnoreError();
    }
  };
  Table table;
  for (const Project::Entry* entry : chosen) {
    ABSL_ASSIGN_OR_RETURN(const std::string word, PinEntry(in, *entry, move, version, lockfile));
    const v1::Pin& pin = entry->declared ? lockfile.pins.at(KeyOf(entry->read())) : *entry->pin;
    table.Add({word, entry->Name(), VersionOf(pin)});
  }
  if (!frozen && CanonicalJson(ToJson(lockfile.ToProto())) != before) {
    ABSL_RETURN_IF_ERROR(lockfile.Write(project.lockfile_path()));
  }
  std::move(abandon).Cancel();
  in.json() ? PrintJson(lockfile.ToProto()) : table.Print();
  return Exit::kDone;
}

absl::StatusOr<Exit> PinReads(Invocation& in) { return ChangePins(in, in.Has("--to")); }

absl::StatusOr<Exit> UpdatePins(Invocation& in) { return ChangePins(in, true); }

absl::StatusOr<Exit> PinStatus(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Open(in, Project::Purpose::kInspect));
  if (project.entries().empty()) Note("the manifest has no [[reads]]");
  Table table;
  std::vector<std::string> json;
  bool all_current = true;
  for (const auto& [key, entry] : project.entries()) {
    PinState checked;
    std::string state = entry.declared ? "not pinned" : "not read";
    checked.set_details(entry.Mismatch());
    if (checked.details().empty()) {
      ABSL_ASSIGN_OR_RETURN(checked, CheckPin(in, *entry.pin));
      state = Word(checked.state());
    }
    const bool current = checked.state() == PinState::STATE_CURRENT;
    all_current = all_current && current;
    table.Add({state, entry.Name(), entry.pin ? VersionOf(*entry.pin) : "-",
               current && checked.held() ? "" : checked.details()},
              current                                     ? Colour::kGreen
              : checked.state() == PinState::STATE_BROKEN ? Colour::kRed
                                                          : Colour::kYellow);
    std::ranges::replace(state, ' ', '_');
    json.push_back(JsonObject({{"read", ToJson(entry.read())},
                               {"pin", entry.pin ? ToJson(*entry.pin) : "null"},
                               {"state", JsonString("STATE_" + absl::AsciiStrToUpper(state))},
                               {"details", JsonString(checked.details())},
                               {"current_version", JsonString(checked.current_version())}}));
  }
  in.json() ? PrintJsonText(JsonObject({{"current", all_current ? "true" : "false"},
                                        {"reads", "[" + absl::StrJoin(json, ",") + "]"}}))
            : table.Print();
  return all_current ? Exit::kDone : Exit::kRefused;
}

absl::StatusOr<Exit> PrintPath(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const v1::Read wanted, ReadOf(in, in.Get("TABLE")));
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Open(in, Project::Purpose::kFetch));
  ABSL_ASSIGN_OR_RETURN(const v1::ReadDataRequest request, project.Resolve(wanted));
  ABSL_ASSIGN_OR_RETURN(const client::Options options, in.ClientOptions());
  ABSL_ASSIGN_OR_RETURN(const client::Client daemon, in.Client());
  // So that an interrupt removes what it had fetched.
  CatchInterrupts();
  ABSL_ASSIGN_OR_RETURN(const client::Data data,
                        client::Fetch(daemon, request, options.data_cache));
  if (!request.has_pin()) {
    Note(Describe(wanted.table(), request.current().context()) +
         " is not pinned, so this is its current data");
  }
  if (in.json()) {
    PrintJsonText(JsonObject({{"pin", ToJson(data.pin)},
                              {"files", data.path.empty() ? "null" : ToJson(data.files)},
                              {"path", JsonString(data.path.string())},
                              {"sql", JsonString(data.sql)}}));
  } else {
    // A path is the user's own folder and a hash, and must come out exactly.
    data.path.empty() ? PrintLine(data.sql) : Print(data.path.string() + "\n");
  }
  return Exit::kDone;
}

absl::StatusOr<Exit> ListPins(Invocation& in) {
  v1::ListPinsRequest request;
  request.set_table(in.Get("TABLE"));
  request.set_project(in.Get("--project"));
  ABSL_ASSIGN_OR_RETURN(const auto list, in.List<v1::ListPinsResponse>(request));
  Table table;
  table.Add({"ID", "TABLE", "KIND", "VERSION", "PROJECT", "PINNED", "BY"});
  for (const v1::Pin& pin : list.pins()) {
    table.Add({pin.id(), Describe(pin.read().table(), pin.read().context()), Word(pin.kind()),
               VersionOf(pin), pin.project(), Describe(pin.create_time()), pin.actor()});
  }
  in.json() ? PrintJson(list) : table.Print();
  return Exit::kDone;
}

absl::StatusOr<v1::ListPinsResponse> DeleteOldPins(Invocation& in) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Open(in, Project::Purpose::kChange));
  if (!project.lockfile()) {
    return client::Invalid(absl::StrCat("there is no ", project.lockfile_path().string()),
                           "`tollkeeper pins` lists every pin, for `unpin TABLE --id ID`");
  }
  std::set<std::string> named;
  for (const auto& [key, pin] : project.lockfile()->pins) named.insert(pin.id());
  v1::ListPinsRequest request;
  request.set_table(in.Get("TABLE"));
  request.set_project(project.lockfile()->project);
  ABSL_ASSIGN_OR_RETURN(const auto held, in.List<v1::ListPinsResponse>(request));
  v1::ListPinsResponse deleted;
  for (const v1::Pin& pin : held.pins()) {
    if (named.contains(pin.id())) continue;
    ABSL_ASSIGN_OR_RETURN(*deleted.add_pins(), DeletePin(in, pin.read().table(), pin.id()));
  }
  return deleted;
}

absl::StatusOr<Exit> Unpin(Invocation& in) {
  if (in.Has("--old") == in.Has("--id") || (in.Has("--id") && !in.Has("TABLE"))) {
    return client::Invalid("give either --old, or a TABLE and --id",
                           "see `tollkeeper unpin --help`");
  }
  v1::ListPinsResponse deleted;
  if (in.Has("--old")) {
    ABSL_ASSIGN_OR_RETURN(deleted, DeleteOldPins(in));
  } else {
    ABSL_ASSIGN_OR_RETURN(*deleted.add_pins(), DeletePin(in, in.Get("TABLE"), in.Get("--id")));
  }
  Table table;
  for (const v1::Pin& pin : deleted.pins()) {
    table.Add({"unpinned", Describe(pin.read().table(), pin.read().context()), VersionOf(pin)});
  }
  if (deleted.pins().empty()) table.Add({"nothing to unpin"});
  in.json() ? PrintJson(deleted) : table.Print();
  return Exit::kDone;
}

}  // namespace

void AddPinCommands(CommandTree& tree) {
  const Option manifest = {"--manifest", "FILE",
                           "The manifest (./tollkeeper.toml); tollkeeper.lock is beside it"};
  const Option frozen = {"--frozen", "",
                         "Fail unless the lockfile matches the manifest, and change no pin"};
  tree.append_range(CommandTree{
      {.name = "pin",
       .summary = "Hold the data that the manifest reads still, in tollkeeper.lock",
       .details = "A pin that is there stays at its version, and is mended if it is broken.",
       .options = {{{.name = "TABLE", .help = "Only this table", .optional = true},
                    {"--to", "VERSION", "Pin this version of TABLE, as `history` lists it"},
                    manifest,
                    frozen},
                   ContextOptions()},
       .run = PinReads},
      {.name = "update",
       .summary = "Move pins to the current data",
       .details = "The old pins stay, for other commits that name them, until `unpin --old`.",
       .options = {{{.name = "TABLE", .help = "Only these tables", .many = true, .optional = true},
                    manifest},
                   ContextOptions()},
       .run = UpdatePins},
      {.name = "status",
       .summary = "Say which pins are behind or broken, and exit 1 unless all are current",
       .options = {{manifest, frozen}},
       .run = PinStatus},
      {.name = "path",
       .summary = "Fetch a table's pinned data, or else its current data, and print where it is",
       .details = "For a table that is pinned by time travel, it prints the SQL to select from.",
       .options = {{{"TABLE", "", "A dotted name, such as warehouse.orders"},
                    manifest,
                    frozen,
                    {"--data-cache", "DIR", "Where to keep it (data-cache in the home folder)"}},
                   ContextOptions()},
       .run = PrintPath},
      {.name = "pins",
       .summary = "List the pins that the daemon holds",
       .options = {{{.name = "TABLE", .help = "Only this table's", .optional = true},
                    {"--project", "ID", "Only those of the lockfiles with this project"}}},
       .run = ListPins},
      {.name = "unpin",
       .summary = "Let pins go, so that their data can be removed",
       .options = {{{.name = "TABLE", .help = "The table whose pins go", .optional = true},
                    {"--old", "", "This project's pins that the lockfile no longer names"},
                    {"--id", "ID", "One pin of TABLE, as `pins` lists it"},
                    manifest}},
       .run = Unpin},
  });
}

}  // namespace tollkeeper::cli
