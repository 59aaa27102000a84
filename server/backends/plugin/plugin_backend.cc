// The `plugin` kind: a gRPC service of the user's does the storing. See plugin_service.proto.
#include <mutex>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/backends/plugin/channel.h"
#include "server/backends/plugin/location.h"
#include "server/backends/registry.h"
#include "server/backends/tables.h"
#include "server/base/failpoint.h"
#include "server/core/error.h"
#include "server/core/text.h"
#include "server/core/time.h"

namespace tollkeeper::backends::plugin {
namespace {

using google::protobuf::Message;
using Code = absl::StatusCode;

constexpr std::string_view kStateKey = "plugin";
// What was on offer when the session opened. It stays owed, even if the plugin takes it back.
constexpr std::string_view kSealsKey = "seals";
constexpr std::string_view kLocatesKey = "locates";
constexpr std::string_view kRecoversKey = "recovers";
// Restore() made the version.
constexpr std::string_view kRestoredKey = "restored";

constexpr size_t kRefBytes = 4 << 10;
constexpr size_t kStateBytes = 64 << 10;

// Listing the backends waits this long for a plugin, and then believes its answer for a while.
constexpr absl::Duration kDescribeLimit = absl::Seconds(1);
constexpr absl::Duration kDescribeInterval = absl::Seconds(5);

// The reasons that one method gives to some codes.
using Reasons = std::initializer_list<std::pair<Code, v1::ErrorReason>>;

absl::Status WithReason(const absl::Status& status, Reasons special = {}) {
  if (status.ok()) return status;
  constexpr std::pair<Code, v1::ErrorReason> kUsual[] = {{Code::kInvalidArgument, v1::UNSUPPORTED},
                                                         {Code::kUnimplemented, v1::UNSUPPORTED},
                                                         {Code::kResourceExhausted, v1::NO_SPACE}};
  for (const auto& [code, reason] : special) {
    if (code == status.code()) return Error(reason, status.message());
  }
  for (const auto& [code, reason] : kUsual) {
    if (code == status.code()) return Error(reason, status.message());
  }
  return Error(v1::BACKEND_UNAVAILABLE, status.message());
}

absl::Status Call(Channel& channel, std::string_view method, const Message& request,
                  Message& response, Reasons special = {}) {
  ABSL_RETURN_IF_ERROR(channel.Admit());
  return WithReason(channel.Call(method, request, response), special);
}

v1::PluginVersion ForPlugin(const Version& version) {
  v1::PluginVersion sent;
  sent.set_session_id(version.session_id());
  sent.set_table(version.table());
  *sent.mutable_context() = version.context();
  sent.set_format(version.format());
  sent.set_mode(ModeOf(version, v1::WRITE_MODE_REPLACE));
  sent.set_ref(version.ref());
  sent.set_sealed_ref(version.sealed_ref());
  sent.set_published_ref(version.published_ref());
  sent.set_state(StateOf(version, kStateKey));
  return sent;
}

class PluginSampler : public Sampler {
 public:
  explicit PluginSampler(Channel& channel) : channel_(channel) {}

  absl::StatusOr<std::string> CreateTable(std::string_view name) override {
    request_.set_create_table(name);
    ABSL_RETURN_IF_ERROR(Send());
    return response_.table().empty() ? std::string(name) : response_.table();
  }

  absl::Status Write(const Version& version, std::span<const int64_t> ids) override {
    *request_.mutable_write()->mutable_version() = ForPlugin(version);
    request_.mutable_write()->mutable_ids()->Assign(ids.begin(), ids.end());
    return Send();
  }

  absl::StatusOr<std::vector<int64_t>> ReadPublished(std::string_view table) override {
    request_.set_read_table(table);
    ABSL_RETURN_IF_ERROR(Send());
    return std::vector<int64_t>(response_.ids().begin(), response_.ids().end());
  }

  absl::Status DropTable(std::string_view table) override {
    request_.set_drop_table(table);
    return Send();
  }

 private:
  absl::Status Send() { return Call(channel_, "Sample", request_, response_); }

  Channel& channel_;
  v1::PluginSampleRequest request_;
  v1::PluginSampleResponse response_;
};

class PluginBackend : public Backend {
 public:
  PluginBackend(std::unique_ptr<Channel> channel, Bounds bounds, v1::WriteMode mode)
      : channel_(std::move(channel)), bounds_(std::move(bounds)), mode_(mode) {}

  // A plugin that does not answer keeps its last offers, and at first has none.
  v1::Backend Describe() override {
    std::unique_lock lock(mutex_);
    if (absl::Now() - asked_ > kDescribeInterval) {
      asked_ = absl::Now();
      lock.unlock();
      Offers(kDescribeLimit).IgnoreError();
      lock.lock();
    }
    v1::Backend backend;
    backend.set_isolation(offers_.seal() ? v1::Backend::ISOLATION_SEALED
                                         : v1::Backend::ISOLATION_STAGED);
    backend.set_recovers(offers_.recover());
    backend.set_reverts(offers_.restore());
    return backend;
  }

  absl::Status Probe() override { return Offers().status(); }

  absl::StatusOr<Target> TargetOf(const Version& version) const override {
    return TableTarget(version, mode_);
  }

  absl::Status Create(Version& version) override {
    ABSL_ASSIGN_OR_RETURN(const v1::PluginOffers offers, Offers());
    auto& state = *version.mutable_state();
    KeepMode(version, mode_);
    if (offers.seal()) state[kSealsKey] = "";
    if (offers.locate()) state[kLocatesKey] = "";
    if (offers.recover()) state[kRecoversKey] = "";

    v1::PluginVersion answer;
    ABSL_RETURN_IF_ERROR(Call(*channel_, "Create", ForPlugin(version), answer));
    return Adopt("ref", answer.ref(), answer, *version.mutable_ref(), version);
  }

  absl::Status Seal(Version& version, const Expected& expected) override {
    if (!version.state().contains(kSealsKey)) {
      if (expected.size_bytes || !expected.sha256.empty()) {
        return Error(v1::UNSUPPORTED,
                     "the plugin does not seal, so it verifies no size or SHA-256");
      }
      version.set_sealed_ref(version.ref());
      return absl::OkStatus();
    }
    v1::PluginSealRequest request;
    *request.mutable_version() = ForPlugin(version);
    if (expected.size_bytes) request.set_size_bytes(*expected.size_bytes);
    request.set_sha256(expected.sha256);
    v1::PluginVersion answer;
    ABSL_RETURN_IF_ERROR(Call(*channel_, "Seal", request, answer,
                              {{Code::kFailedPrecondition, v1::NOTHING_WRITTEN},
                               {Code::kInvalidArgument, v1::INVALID_DATA},
                               {Code::kUnimplemented, v1::BACKEND_UNAVAILABLE}}));
    return Adopt("sealed_ref", answer.sealed_ref(), answer, *version.mutable_sealed_ref(), version);
  }

  absl::Status Restore(Version& version, const Version& earlier) override {
    ABSL_ASSIGN_OR_RETURN(const v1::PluginOffers offers, Offers());
    if (!offers.restore()) return Backend::Restore(version, earlier);
    if (!earlier.state().contains(kStateKey)) {
      return Error(v1::NOT_FOUND, "that version was published by another backend");
    }
    v1::PluginRestoreRequest request;
    *request.mutable_version() = ForPlugin(version);
    *request.mutable_earlier() = ForPlugin(earlier);
    v1::PluginVersion answer;
    ABSL_RETURN_IF_ERROR(
        Call(*channel_, "Restore", request, answer, {{Code::kNotFound, v1::NOT_FOUND}}));
    (*version.mutable_state())[kRestoredKey] = "";
    return Adopt("sealed_ref", answer.sealed_ref(), answer, *version.mutable_sealed_ref(), version);
  }

  absl::StatusOr<std::unique_ptr<Source>> Locate(const Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckHasContext(version, mode_));
    v1::PluginLocateRequest request;
    *request.mutable_version() = ForPlugin(version);
    v1::PluginLocation location;
    if (version.state().contains(kLocatesKey)) {
      ABSL_RETURN_IF_ERROR(Call(*channel_, "Locate", request, location));
    }
    // A revert appends nothing: it writes the whole table.
    if (version.state().contains(kRestoredKey) && location.has_target() &&
        request.version().mode() == v1::WRITE_MODE_APPEND) {
      *location.mutable_written() = location.target();
    }
    return SourceOf(location, request.version(), bounds_);
  }

  absl::StatusOr<std::unique_ptr<Source>> LocatePublished(std::string_view table,
                                                          const Context& context) override {
    ABSL_ASSIGN_OR_RETURN(const v1::PluginOffers offers, Offers());
    v1::PluginLocateRequest request;
    request.mutable_published()->set_table(table);
    *request.mutable_published()->mutable_context() = context;
    v1::PluginLocation location;
    if (offers.locate()) {
      ABSL_RETURN_IF_ERROR(
          Call(*channel_, "Locate", request, location, {{Code::kNotFound, v1::NOT_FOUND}}));
    }
    v1::PluginVersion published;
    published.set_format(v1::FORMAT_CSV);
    return SourceOf(location, published, bounds_);
  }

  // A plugin that is busy or down is found out here, while the session can still wait for it.
  absl::Status Prepare(Version& version) override {
    ABSL_RETURN_IF_ERROR(CheckHasContext(version, mode_));
    return Probe();
  }

  absl::Status Publish(std::span<Version> versions) override {
    if (versions.size() != 1) return Error(v1::UNSUPPORTED, "a plugin publishes no groups");
    Version& version = versions.front();
    ABSL_RETURN_IF_ERROR(Failpoint("plugin.before_publish"));
    v1::PluginVersion answer;
    ABSL_RETURN_IF_ERROR(WithReason(channel_->Call("Publish", ForPlugin(version), answer),
                                    {{Code::kAborted, v1::CONFLICT}}));
    ABSL_RETURN_IF_ERROR(Failpoint("plugin.after_publish"));
    NotePublished(answer, version);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Recover(std::span<Version> versions) override {
    if (versions.size() != 1) return false;
    Version& version = versions.front();
    if (!version.state().contains(kRecoversKey)) {
      // Publishing again could append twice, and waiting would block the table for good.
      ABSL_RETURN_IF_ERROR(Discard(version));
      version.add_warnings("the plugin cannot tell whether the publish landed; look at the table");
      return false;
    }
    v1::PluginVersion answer;
    ABSL_RETURN_IF_ERROR(Call(*channel_, "Recover", ForPlugin(version), answer));
    if (answer.published_ref().empty()) return false;
    NotePublished(answer, version);
    return true;
  }

  absl::Status Discard(const Version& version) override {
    return version.published_ref().empty() ? RollBack(ForPlugin(version)) : absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> Sweep(
      absl::Time before, absl::FunctionRef<bool(std::string_view)> is_live) override {
    ABSL_ASSIGN_OR_RETURN(const v1::PluginOffers offers, Offers());
    std::vector<std::string> removed;
    if (!offers.list_staged()) return removed;
    v1::PluginListStagedResponse list;
    ABSL_RETURN_IF_ERROR(Call(*channel_, "ListStaged", v1::PluginListStagedRequest(), list));
    for (const auto& staged : list.staged()) {
      const v1::PluginVersion& version = staged.version();
      const std::string& id = version.session_id();
      if (!IsId(id) || FromProto(staged.create_time()) >= before || is_live(id)) continue;
      ABSL_RETURN_IF_ERROR(RollBack(version));
      removed.push_back(version.ref().empty() ? id : Shortened(version.ref(), kRefBytes));
    }
    return removed;
  }

  std::unique_ptr<Sampler> NewSampler() override {
    if (!Offers().value_or(v1::PluginOffers()).sample()) return nullptr;
    return std::make_unique<PluginSampler>(*channel_);
  }

 private:
  absl::StatusOr<v1::PluginOffers> Offers(absl::Duration limit = absl::InfiniteDuration()) {
    ABSL_RETURN_IF_ERROR(channel_->Admit());
    v1::PluginOffers offers;
    const absl::Status status =
        channel_->Call("Describe", v1::PluginDescribeRequest(), offers, limit);
    if (!status.ok() && !absl::IsUnimplemented(status)) return WithReason(status);
    const std::scoped_lock lock(mutex_);
    asked_ = absl::Now();
    return offers_ = offers;
  }

  // Keeps the one ref that a call is to set, and the plugin's state.
  absl::Status Adopt(std::string_view field, const std::string& ref,
                     const v1::PluginVersion& answer, std::string& kept, Version& version) const {
    if (ref.empty() || ref.size() > kRefBytes || answer.state().size() > kStateBytes) {
      return Error(v1::INVALID_DATA,
                   absl::StrCat("the plugin ", Quoted(channel_->name()), " must answer with a ",
                                field, " of 1 to ", kRefBytes, " bytes, and at most ", kStateBytes,
                                " bytes of state"));
    }
    kept = ref;
    (*version.mutable_state())[kStateKey] = answer.state();
    return absl::OkStatus();
  }

  // It has landed, so no flaw in the answer may fail the call.
  static void NotePublished(const v1::PluginVersion& answer, Version& version) {
    version.set_published_ref(Shortened(
        answer.published_ref().empty() ? version.table() : answer.published_ref(), kRefBytes));
    // For Restore().
    if (!answer.state().empty() && answer.state().size() <= kStateBytes) {
      (*version.mutable_state())[kStateKey] = answer.state();
    }
  }

  absl::Status RollBack(const v1::PluginVersion& version) {
    v1::PluginRollbackResponse answer;
    return Call(*channel_, "Rollback", version, answer);
  }

  const std::unique_ptr<Channel> channel_;
  const Bounds bounds_;
  const v1::WriteMode mode_;

  std::mutex mutex_;
  v1::PluginOffers offers_;
  absl::Time asked_ = absl::InfinitePast();
};

absl::StatusOr<std::unique_ptr<Backend>> MakePluginBackend(const Configuration& configuration) {
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Channel> channel, Channel::Open(configuration.section));
  ABSL_ASSIGN_OR_RETURN(Bounds bounds, Bounds::Read(configuration));
  ABSL_ASSIGN_OR_RETURN(const v1::WriteMode mode, ReadMode(configuration.section));
  return std::make_unique<PluginBackend>(std::move(channel), std::move(bounds), mode);
}

const Kind kPlugin("plugin", &MakePluginBackend);

}  // namespace
}  // namespace tollkeeper::backends::plugin
