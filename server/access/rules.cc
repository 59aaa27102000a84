#include "server/access/rules.h"

#include <functional>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/access/screen.h"
#include "server/core/error.h"
#include "server/lineage/lineage.h"
#include "server/sessions/inputs.h"
#include "server/sessions/records.h"
#include "tollkeeper/v1/admin_service.pb.h"
#include "tollkeeper/v1/backends_service.pb.h"
#include "tollkeeper/v1/lineage_service.pb.h"

namespace tollkeeper::access {
namespace {

using google::protobuf::DownCastMessage;
using google::protobuf::Message;
using enum Role;

// The demands of one request, and the first of them that its caller does not meet.
class Demands {
 public:
  Demands(const sessions::Parts& parts, const Caller& caller) : parts_(parts), caller_(caller) {}

  const absl::Status& status() const { return status_; }

  void On(Role role, std::string_view table) { status_.Update(caller_.Require(role, table)); }
  void Everywhere(Role role) { status_.Update(caller_.RequireEverywhere(role)); }

  // For a listing, which may be narrowed to one table.
  void ReadIfNamed(std::string_view table) {
    if (!table.empty()) On(kRead, table);
  }

  void See(std::string_view id) {
    const std::optional<v1::Session> session = Load(id);
    if (!session) return;
    session->dry_run() ? Own(*session) : Unnamed(kRead, *session);
  }

  std::optional<v1::Session> Drive(std::string_view id) {
    std::optional<v1::Session> session = Load(id);
    if (session && !session->dry_run()) Unnamed(kWrite, *session);
    if (session) Own(*session);
    return status_.ok() ? session : std::nullopt;
  }

  void Open(const v1::OpenSessionRequest& request) {
    // A dry run changes nothing, but it is held to the table's contract.
    request.dry_run() ? ReadIfNamed(request.table()) : On(kWrite, request.table());
    if (!status_.ok()) return;
    v1::Session draft;
    status_.Update(sessions::DeclareInputs(request, draft));
    for (const v1::Input& input : draft.inputs()) On(kRead, input.table());
    if (request.dry_run() || request.run_key().empty()) return;

    // The run key would roll the earlier session back.
    std::optional<SessionRecord> earlier;
    status_.Update(parts_.store.Read([&](store::Snapshot& snapshot) {
      earlier = sessions::EarlierRun(snapshot, request);
      return absl::OkStatus();
    }));
    if (earlier && !HasEnded(earlier->session().state())) Own(earlier->session());
  }

  void Audit(const v1::AuditRequest& request) {
    const std::optional<v1::Session> session = Drive(request.session_id());
    if (!session || caller_.MayEverywhere(kRead)) return;
    // The embedded engine can reach no table but those that it is given.
    bool confined = session->dry_run();
    for (const v1::Backend& backend : parts_.backends.List()) {
      confined |= backend.name() == session->backend() && backend.kind() == "files";
    }
    for (const v1::Check& check : request.checks()) {
      Check(check, session->table(), confined && request.engine().empty());
    }
  }

  void Read(const v1::Read& read) {
    On(kRead, read.table());
    if (!read.query().empty()) ReadSources(read.query());
  }

  void Unpin(const v1::DeletePinRequest& request) {
    On(kRead, request.table());
    std::optional<v1::Pin> pin;
    status_.Update(parts_.store.Read([&](store::Snapshot& snapshot) {
      pin = snapshot.Get(store::keys::Pins(request.table()) / request.pin_id());
      return absl::OkStatus();
    }));
    if (pin && pin->actor() != caller_.name) On(kAdmin, request.table());
  }

  // Whatever a check reads beside the audited rows.
  void Check(const v1::Check& check, std::string_view table, bool confined) {
    if (check.has_references()) On(kRead, check.references().table());
    if (check.has_drift() || check.schema().no_breaking_change()) On(kRead, table);
    const auto vet = [&](std::string_view lead, const std::string& sql) {
      if (sql.contains("{published}")) On(kRead, table);
      if (!sql.empty() && !confined) ReadSources(absl::StrCat(lead, sql));
    };
    vet("SELECT 1 FROM {table} WHERE ", check.where());
    vet("SELECT 1 FROM {table} WHERE ", check.condition().sql());
    vet("", check.query().sql());
    vet("", check.metric().sql());
  }

 private:
  std::optional<v1::Session> Load(std::string_view id) {
    if (!status_.ok()) return std::nullopt;
    absl::StatusOr<SessionRecord> record = sessions::Load(parts_.store, id);
    status_ = record.status();
    if (!record.ok()) return std::nullopt;
    return std::move(*record->mutable_session());
  }

  // As On(), without giving away which table the session is of.
  void Unnamed(Role role, const v1::Session& session) {
    if (caller_.May(role, session.table())) return;
    status_.Update(
        Error(v1::PERMISSION_DENIED, absl::StrCat(caller_.name, " does not have the ", NameOf(role),
                                                  " role on the table of session ", session.id())));
  }

  void Own(const v1::Session& session) {
    if (session.owner() == caller_.name || caller_.May(kAdmin, session.table())) return;
    status_.Update(Error(v1::PERMISSION_DENIED,
                         absl::StrCat("session ", session.id(), " belongs to another caller"),
                         "only its owner or an administrator of the table may drive it"));
  }

  // Engines differ in what is a quote or a comment, so the text is read as each would.
  void ReadSources(std::string_view sql) {
    if (!status_.ok() || caller_.MayEverywhere(kRead)) return;
    constexpr std::string_view kOwn = "tollkeeper_audited_rows";
    const std::string text = absl::StrReplaceAll(sql, {{"{table}", kOwn}, {"{published}", kOwn}});
    // With these, one dialect can take for a comment or a string what another would run.
    const bool ambiguous = text.find_first_of("#\\") != std::string::npos || text.contains("//");
    bool understood = false;
    bool doubted = false;
    for (const char* dialect : {"generic", "postgres", "trino", "spark", "snowflake", "bigquery"}) {
      const absl::StatusOr<lineage::Lineage> found = lineage::Extract(text, {dialect});
      doubted |= ambiguous && (!found.ok() || !found->warnings.empty());
      if (!found.ok()) continue;
      understood |= found->warnings.empty();
      for (const std::string& source : found->sources) {
        if (source != kOwn) On(kRead, source);
      }
    }
    if (understood && !doubted) return;
    status_.Update(Error(v1::PERMISSION_DENIED,
                         absl::StrCat("it is not clear which tables ", Quoted(sql), " reads"),
                         "mend the SQL, or ask for the read role on every table"));
  }

  const sessions::Parts& parts_;
  const Caller& caller_;
  absl::Status status_;
};

struct Rule {
  std::function<void(const Message& request, Demands&)> demand;
  bool may_block = false;
  void (*screen)(const Caller&, const Message& request, Message& reply) = nullptr;
};

class Rulebook {
 public:
  static const Rule* Find(const Message& request) {
    static const auto& rules = (new Rulebook)->rules_;
    const auto found = rules.find(request.GetDescriptor());
    return found == rules.end() ? nullptr : &found->second;
  }

 private:
  Rulebook() {
    const auto anyone = [](auto& /*request*/, Demands& /*need*/) {};
    const auto reader = [](auto& request, Demands& need) { need.On(kRead, request.table()); };
    const auto writer = [](auto& request, Demands& need) { need.On(kWrite, request.table()); };
    const auto admin = [](auto& request, Demands& need) { need.On(kAdmin, request.table()); };
    const auto root = [](auto& /*request*/, Demands& need) { need.Everywhere(kAdmin); };
    const auto owner = [](auto& request, Demands& need) { need.Drive(request.session_id()); };
    const auto lister = [](auto& request, Demands& need) { need.ReadIfNamed(request.table()); };
    const auto reader_of_keys = [](auto& request, Demands& need) {
      for (const v1::SignalKey& key : request.keys()) need.On(kRead, key.table());
    };

    Slow<v1::OpenSessionRequest>([](auto& request, Demands& need) { need.Open(request); });
    Slow<v1::AwaitTurnRequest>(owner);
    Slow<v1::WriteRequest>(
        [](auto& request, Demands& need) { need.Drive(request.start().session_id()); });
    Slow<v1::RenewSessionRequest>(owner);
    Slow<v1::AuditRequest>([](auto& request, Demands& need) { need.Audit(request); });
    Slow<v1::ReadSealedRequest>(owner);
    Slow<v1::PublishRequest>(owner);
    Slow<v1::PublishGroupRequest>([](auto& request, Demands& need) {
      for (const std::string& id : request.session_ids()) need.Drive(id);
    });
    Slow<v1::RollbackRequest>(owner);
    Slow<v1::GetSessionRequest>(
        [](auto& request, Demands& need) { need.See(request.session_id()); });
    Screened<v1::ListSessionsRequest, v1::ListSessionsResponse>(lister);
    Quick<v1::ListAuditsRequest>(reader);

    Quick<v1::GetSignalRequest>(reader);
    Quick<v1::BatchGetSignalsRequest>(reader_of_keys);
    Screened<v1::ListSignalsRequest, v1::ListSignalsResponse>(lister);
    Quick<v1::EmitSignalRequest>(writer);
    Quick<v1::WithdrawSignalRequest>(writer);
    Quick<v1::WaitRequest>(reader_of_keys);
    Screened<v1::WatchRequest, v1::WatchResponse>(anyone);
    Quick<v1::AddDependenciesRequest>([](auto& request, Demands& need) {
      for (const v1::Dependency& dependency : request.dependencies()) {
        need.On(kWrite, dependency.downstream());
        need.On(kRead, dependency.upstream());
      }
    });
    Quick<v1::RemoveDependencyRequest>(
        [](auto& request, Demands& need) { need.On(kWrite, request.downstream()); });
    Screened<v1::ListDependenciesRequest, v1::ListDependenciesResponse>(
        [](auto& request, Demands& need) {
          need.ReadIfNamed(request.upstream());
          need.ReadIfNamed(request.downstream());
        });
    Screened<v1::ExplainRequest, v1::ExplainResponse>(reader);

    // A contract binds the table's writers, so they cannot change it.
    Quick<v1::ParseContractsRequest>(anyone);
    Slow<v1::ApplyContractsRequest>([](auto& request, Demands& need) {
      for (const v1::Contract& contract : request.contracts()) {
        need.On(kAdmin, contract.table());
        for (const v1::Check& check : contract.checks()) {
          need.Check(check, contract.table(), /*confined=*/false);
        }
      }
    });
    Quick<v1::GetContractRequest>(reader);
    Screened<v1::ListContractsRequest, v1::ListContractsResponse>(anyone);
    Quick<v1::RemoveContractRequest>(admin);
    Slow<v1::DraftContractRequest>(owner);

    Quick<v1::ListVersionsRequest>(reader);
    Quick<v1::RevertRequest>(writer);
    Slow<v1::CreatePinRequest>([](auto& request, Demands& need) { need.Read(request.read()); });
    Slow<v1::CheckPinRequest>(
        [](auto& request, Demands& need) { need.Read(request.pin().read()); });
    Screened<v1::ListPinsRequest, v1::ListPinsResponse>(lister);
    Slow<v1::DeletePinRequest>([](auto& request, Demands& need) { need.Unpin(request); });
    Slow<v1::ReadDataRequest>([](auto& request, Demands& need) {
      need.Read(request.has_pin() ? request.pin().read() : request.current());
    });
    Quick<v1::VerifyArchiveRequest>(root);
    Quick<v1::CollectGarbageRequest>(root);

    Quick<v1::ExtractLineageRequest>(anyone);
    Quick<v1::ListBackendsRequest>(anyone);
    Quick<v1::SweepRequest>(root);
    Quick<v1::TestBackendRequest>(root);

    Quick<v1::ListSettingsRequest>(root);
    Quick<v1::DiagnoseRequest>(root);
    Quick<v1::MoveTableRequest>(admin);
    Quick<v1::RetireTableRequest>(admin);
  }

  template <typename Request, typename Demand>
  Rule& Quick(Demand demand) {
    return rules_[Request::descriptor()] = {[demand](const Message& request, Demands& need) {
             demand(DownCastMessage<Request>(request), need);
           }};
  }

  template <typename Request, typename Demand>
  void Slow(Demand demand) {
    Quick<Request>(demand).may_block = true;
  }

  template <typename Request, typename Reply, typename Demand>
  void Screened(Demand demand) {
    Quick<Request>(demand).screen = [](const Caller& caller, const Message& in, Message& out) {
      Hide(caller, DownCastMessage<Request>(in), DownCastMessage<Reply>(out));
    };
  }

  absl::flat_hash_map<const google::protobuf::Descriptor*, Rule> rules_;
};

}  // namespace

bool MayBlock(const Caller& caller, const Message& request) {
  if (caller.MayEverywhere(kAdmin)) return false;
  const Rule* rule = Rulebook::Find(request);
  return rule != nullptr && rule->may_block;
}

absl::Status Authorize(const sessions::Parts& parts, const Caller& caller, const Message& request) {
  const Rule* rule = Rulebook::Find(request);
  if (rule == nullptr) {
    return Error(v1::INTERNAL, absl::StrCat(request.GetTypeName(), " has no access rule"));
  }
  if (caller.MayEverywhere(kAdmin)) return absl::OkStatus();
  Demands demands(parts, caller);
  rule->demand(request, demands);
  return demands.status();
}

void Screen(const Caller& caller, const Message& request, Message& reply) {
  if (caller.MayEverywhere(kRead)) return;
  const Rule* rule = Rulebook::Find(request);
  if (rule != nullptr && rule->screen != nullptr) rule->screen(caller, request, reply);
}

}  // namespace tollkeeper::access
