#include "google/protobuf/text_format.h"
#include "server/core/readiness.h"
#include "server/core/session.h"
#include "server/core/verdict.h"
#include "tests/support/status.h"

namespace tollkeeper {
namespace {

using ::testing::ElementsAre;
using v1::Session;
using v1::Signal;

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

TEST(StateMachine, AllowsExactlyTheseSteps) {
  using enum Step;
  const std::map<Session::State, std::set<Step>> allowed = {
      {Session::STATE_UNSPECIFIED, {}},
      {Session::STATE_QUEUED, {kRenew, kRollBack}},
      {Session::STATE_OPEN, {kWrite, kRenew, kRollBack}},
      {Session::STATE_SEALED, {kRenew, kAudit, kRead, kRollBack}},
      {Session::STATE_AUDITED, {kRenew, kAudit, kRead, kPublish, kRollBack}},
      {Session::STATE_PUBLISHING, {kRenew}},
      {Session::STATE_PUBLISHED, {kPublish}},
      {Session::STATE_ROLLED_BACK, {kRollBack}},
  };
  for (const auto& [state, steps] : allowed) {
    SessionRecord record;
    record.mutable_session()->set_state(state);
    for (const Step step : {kWrite, kRenew, kAudit, kRead, kPublish, kRollBack}) {
      EXPECT_EQ(Allows(record, step).ok(), steps.contains(step))
          << Session::State_Name(state) << " step " << static_cast<int>(step);
    }
  }
}

TEST(StateMachine, NoLeaseEndsAPublishOrAHeldAudit) {
  const auto upkeep = [](const std::string& text, bool held, int now) {
    return UpkeepOf(Parse<LiveSession>("expire_time { seconds: 10 } " + text), held,
                    absl::FromUnixSeconds(now));
  };
  EXPECT_EQ(upkeep("state: STATE_OPEN", false, 9), Upkeep::kNone);
  EXPECT_EQ(upkeep("state: STATE_OPEN", false, 10), Upkeep::kExpire);
  EXPECT_EQ(upkeep("state: STATE_SEALED claim {}", true, 99), Upkeep::kNone);
  EXPECT_EQ(upkeep("state: STATE_SEALED claim {}", false, 99), Upkeep::kReleaseClaim);
  EXPECT_EQ(upkeep("state: STATE_PUBLISHING claim {}", false, 99), Upkeep::kRecover);
}

TEST(Targets, OverlapOnlyWhereTheyShareData) {
  const std::string monday = "partition { key: 'ds' value: 'mon' }";
  const std::string tuesday = "partition { key: 'ds' value: 'tue' }";
  const auto overlap = [](const std::string& a, const std::string& b) {
    return Overlap(Parse<Target>(a), Parse<Target>(b));
  };
  EXPECT_TRUE(overlap(monday, monday));
  EXPECT_FALSE(overlap(monday, ""));
  EXPECT_TRUE(overlap(monday, "nested: true"));
  EXPECT_FALSE(overlap(monday + " nested: true", tuesday + " nested: true"));
}

TEST(Verdict, ASoftFailureExcusesOnlyTheCallersOwnFailedChecks) {
  const auto stops = [](const std::string& result, bool soft) {
    return Stops(Parse<v1::Report>("results { " + result + " }"), soft);
  };
  EXPECT_FALSE(stops("outcome: OUTCOME_WARNED", false));
  EXPECT_FALSE(stops("outcome: OUTCOME_SKIPPED", false));
  EXPECT_TRUE(stops("outcome: OUTCOME_FAILED", false));
  EXPECT_FALSE(stops("outcome: OUTCOME_FAILED", true));
  EXPECT_TRUE(stops("outcome: OUTCOME_FAILED required: true", true));
  EXPECT_TRUE(stops("outcome: OUTCOME_ERROR", true));
  EXPECT_TRUE(stops("", true));
}

TEST(Verdict, OnlyTheIdenticalCheckReplacesAResult) {
  auto total = Parse<v1::Report>("results { name: 'a' check_id: '1' outcome: OUTCOME_FAILED }");
  Accumulate(Parse<v1::Report>("results { name: 'a' check_id: '2' outcome: OUTCOME_PASSED }"),
             total);
  EXPECT_THAT(FailedChecks(total), ElementsAre("a"));
  Accumulate(v1::Report(), total);
  EXPECT_FALSE(total.passed());
  EXPECT_FALSE(total.unchecked());
  Accumulate(Parse<v1::Report>("results { name: 'a' check_id: '1' outcome: OUTCOME_PASSED }"),
             total);
  EXPECT_TRUE(total.passed());
  EXPECT_EQ(total.results_size(), 2);
}

TEST(Readiness, SaysWhyNotAndWhetherToGiveUp) {
  const std::string ready = "signal { status: STATUS_READY revision: 5 }";
  const std::string degraded = "signal { status: STATUS_DEGRADED revision: 5 }";
  const std::string failure = " setback { reason: REASON_AUDIT_FAILED revision: 7 }";
  const struct {
    std::string record, requirement;
    Signal::Reason reason;
    bool failed;
  } cases[] = {
      {"", "", Signal::REASON_NEVER_STARTED, false},
      {"writers: 1" + failure, "", Signal::REASON_BEING_WRITTEN, false},
      {failure, "", Signal::REASON_AUDIT_FAILED, true},
      {failure, "after_revision: 7", Signal::REASON_AUDIT_FAILED, false},
      {"setback { reason: REASON_WITHDRAWN revision: 1 }", "", Signal::REASON_WITHDRAWN, false},
      {ready + failure, "", Signal::REASON_UNSPECIFIED, false},
      {ready, "after_revision: 5", Signal::REASON_TOO_OLD, false},
      {ready, "after_time { seconds: 1 }", Signal::REASON_TOO_OLD, false},
      {ready + failure, "after_revision: 5", Signal::REASON_AUDIT_FAILED, true},
      {degraded, "", Signal::REASON_DEGRADED, true},
      {degraded + " writers: 1", "", Signal::REASON_DEGRADED, false},
      {degraded, "accept_degraded: true", Signal::REASON_UNSPECIFIED, false},
      {"signal { status: STATUS_READY revision: 5 stale: true }", "refuse_stale: true",
       Signal::REASON_STALE, false},
  };
  for (const auto& [record, requirement, reason, failed] : cases) {
    SCOPED_TRACE(testing::Message() << record << " | " << requirement);
    const Readiness answer =
        Judge(Parse<SignalRecord>(record), Parse<v1::Requirement>(requirement));
    EXPECT_EQ(answer.signal.reason(), reason);
    EXPECT_EQ(answer.signal.ready(), reason == Signal::REASON_UNSPECIFIED);
    EXPECT_EQ(answer.failed_at.has_value(), failed);
  }
}

}  // namespace
}  // namespace tollkeeper
