// The C++ client library, against the real daemon.
#include <future>
#include <limits>
#include <thread>

#include "absl/time/clock.h"
#include "tests/client/daemon.h"
#include "tests/support/status.h"
#include "tollkeeper/session.h"
#include "tollkeeper/v1/contract.pb.h"

namespace tollkeeper::client {
namespace {

using test::FailsWith;
using test::ReadFile;
using testing::ElementsAre;

constexpr char kGood[] = "id,amount\n1,10\n2,20\n";
constexpr char kBad[] = "id,amount\n1,10\n,20\n";

class ClientTest : public testing::Test {
 protected:
  Client Connect(absl::Duration retry_for = absl::Seconds(60)) const {
    return *Client::Create({.servers = {daemon_.address()}, .retry_for = retry_for});
  }

  absl::StatusOr<Session> Written(std::string_view table, std::string data) const {
    ABSL_ASSIGN_OR_RETURN(Session session, SessionBuilder(client_, table).Open());
    ABSL_RETURN_IF_ERROR(session.Write(Upload::FromBytes(std::move(data))));
    return session;
  }

  absl::StatusOr<Session> Audited(std::string_view table) const {
    ABSL_ASSIGN_OR_RETURN(Session session, Written(table, kGood));
    ABSL_RETURN_IF_ERROR(session.Audit({NotNull("id")}).status());
    return session;
  }

  v1::Session::State StateOf(const std::string& id) const {
    return Session::Attach(client_, id)->info().state();
  }

  test::Daemon daemon_;
  const Client client_ = Connect();
};

TEST_F(ClientTest, PublishesWhatWasWrittenAtTheRef) {
  auto waiter = std::async(std::launch::async, [&] {
    return client_.WaitFor("sales", {{"ds", "1"}}, absl::Seconds(60));
  });
  ASSERT_OK_AND_ASSIGN(Session session,
                       SessionBuilder(client_, "sales").In("ds", "1").Metadata("k", "v").Open());
  std::ofstream(session.ref()) << kGood;
  ASSERT_OK(session.Complete());
  ASSERT_OK(session.Audit({NotNull("id"), MinRows(2)}));
  ASSERT_OK(session.Publish());

  ASSERT_OK_AND_ASSIGN(const v1::Signal signal, waiter.get());
  EXPECT_EQ(signal.metadata().at("k"), "v");
  EXPECT_EQ(ReadFile(daemon_.published() / "sales/ds=1/data.csv"), kGood);
}

TEST_F(ClientTest, ADryRunReadsAndJudgesAsItIsTold) {
  ASSERT_OK_AND_ASSIGN(Session session, SessionBuilder(client_, "sales").DryRun().Open());
  ASSERT_OK(session.Write(Upload::FromBytes("id,amount\n1,10\nnone,20\n")));
  v1::ReadOptions options;
  options.add_null_words("none");
  ASSERT_OK(session.Audit(AuditPlan({NotNull("id").Tolerate(1)}).ReadAs(options).NoSamples()));
  const v1::CheckResult result = session.info().report().results(0);
  EXPECT_EQ(result.violations(), 1);
  EXPECT_THAT(result.samples(), testing::IsEmpty());
  EXPECT_FALSE(session.Publish().ok());
}

TEST_F(ClientTest, RefusesToPublishFromAnInputThatChanged) {
  ASSERT_OK(Audited("input")->Publish());
  ASSERT_OK_AND_ASSIGN(
      Session session,
      SessionBuilder(client_, "output").Input("input").RefuseChangedInputs().Open());
  ASSERT_OK(session.Write(Upload::FromBytes(kGood)));
  ASSERT_OK(session.Audit(AuditPlan().Unchecked()));
  ASSERT_OK(Audited("input")->Publish());
  EXPECT_THAT(session.Publish(), FailsWith(v1::INPUT_CHANGED, "out of date"));
}

TEST_F(ClientTest, OnlyItsOwnerRollsASessionBack) {
  std::string dropped, replaced, released;
  {
    ASSERT_OK_AND_ASSIGN(Session first, Audited("a"));
    ASSERT_OK_AND_ASSIGN(Session second, Audited("b"));
    ASSERT_OK_AND_ASSIGN(Session third, Audited("c"));
    dropped = first.id();
    replaced = second.id();
    released = third.id();
    third.Release();
    second = std::move(first);
    EXPECT_EQ(StateOf(replaced), v1::Session::STATE_ROLLED_BACK);
    EXPECT_EQ(StateOf(dropped), v1::Session::STATE_AUDITED);
  }
  EXPECT_EQ(StateOf(dropped), v1::Session::STATE_ROLLED_BACK);
  EXPECT_OK(Session::Attach(client_, released)->Publish());
}

TEST_F(ClientTest, KeepsItsLeaseAlive) {
  ASSERT_OK_AND_ASSIGN(Session kept, SessionBuilder(client_, "a").Lease(absl::Seconds(2)).Open());
  ASSERT_OK_AND_ASSIGN(Session left, SessionBuilder(client_, "b").Lease(absl::Seconds(2)).Open());
  left.Release();
  for (int i = 0; i < 200 && StateOf(left.id()) == v1::Session::STATE_OPEN; ++i) {
    absl::SleepFor(absl::Milliseconds(100));
  }
  EXPECT_EQ(StateOf(left.id()), v1::Session::STATE_ROLLED_BACK);
  EXPECT_OK(kept.Write(Upload::FromBytes(kGood)));
}

TEST_F(ClientTest, OnlyASoftFailureCallsBack) {
  std::vector<int64_t> heard;
  const auto plan = [&](const Check& check) {
    return AuditPlan({check}).ContinueOnFailure(
        [&](const v1::Report& report) { heard.push_back(report.results(0).violations()); });
  };
  ASSERT_OK(Written("a", kGood)->Audit(plan(NotNull("id"))));
  ASSERT_OK(Written("a", kGood)->Audit(plan(NotNull("absent"))));
  ASSERT_OK_AND_ASSIGN(Session soft, Written("a", kBad));
  ASSERT_OK(soft.Audit(plan(NotNull("id"))));
  ASSERT_OK(soft.Publish());

  EXPECT_THAT(heard, ElementsAre(1));
  EXPECT_EQ(client_.GetSignal("a")->status(), v1::Signal::STATUS_DEGRADED);
}

TEST_F(ClientTest, ExpressionsMeanWhatTheySay) {
  const Expression n = Column("n");
  const Expression word = Column("word");
  Expression chain = n > 0;
  for (int i = 0; i < 100; ++i) chain = chain && n != 100 + i;
  // Each with the number of rows that it does not hold for.
  const std::vector<std::pair<Expression, int64_t>> cases = {
      {n == 1, 3},
      {n != 1, 1},
      {n < 2, 3},
      {n <= 2, 2},
      {2 < n, 2},
      {n >= 2, 1},
      {n + 1 == n * 2, 3},
      {n - 1 > -n + 2, 1},
      {n / 2 == 0.5, 3},
      {n % 2 == 0, 2},
      {n == 1 || n == 2 || n == 3, 1},
      {chain, 0},
      {!word.IsNull(), 1},
      {word.Length() == 2, 3},
      {word.In({"a", "it's"}), 2},
      {word.Matches("^b"), 3},
      {n.Between(2, 4), 1},
      {Column("day") >= absl::CivilDay(2026, 1, 4), 3},
      {Column("day") < absl::FromUnixSeconds(0), 4},
  };
  AuditPlan plan;
  for (const auto& [condition, violations] : cases) plan.Add(Expect(condition));
  ASSERT_OK_AND_ASSIGN(const v1::Report report,
                       Written("t",
                               "n,word,day\n1,a,2026-01-01\n2,bb,2026-01-02\n"
                               "3,,2026-01-03\n4,it's,2026-01-04\n")
                           ->Audit(plan));
  ASSERT_EQ(report.results_size(), std::ssize(cases));
  for (int i = 0; i < report.results_size(); ++i) {
    const v1::CheckResult& result = report.results(i);
    EXPECT_NE(result.outcome(), v1::CheckResult::OUTCOME_ERROR) << result.details();
    EXPECT_EQ(result.violations(), cases[i].second) << result.name();
  }
}

TEST(Value, LosesNoDigits) {
  EXPECT_EQ(Value(0.1).proto().number(), "0.1");
  EXPECT_EQ(Value(std::numeric_limits<uint64_t>::max()).proto().number(), "18446744073709551615");
  EXPECT_TRUE(Value(false).proto().has_boolean());
}

TEST_F(ClientTest, ErrorsCarryTheirReasonAndHint) {
  ASSERT_OK_AND_ASSIGN(Session first, Audited("t"));
  ASSERT_OK_AND_ASSIGN(Session second, Audited("t"));
  ASSERT_OK(first.Publish());
  const absl::Status conflict = second.Publish();

  EXPECT_TRUE(absl::IsAborted(conflict));
  EXPECT_EQ(ReasonOf(conflict), v1::CONFLICT);
  EXPECT_NE(HintOf(conflict), "");
  EXPECT_THAT(client_.WaitFor("u", {}, absl::ZeroDuration()), FailsWith(v1::TIMED_OUT, "u is not"));
  EXPECT_THAT(client_.Call<v1::Contract>(v1::GetSignalRequest()),
              FailsWith(v1::INVALID_ARGUMENT, "no plain call"));
}

TEST_F(ClientTest, PublishesAGroupInOneRevision) {
  ASSERT_OK_AND_ASSIGN(Session first, Audited("a"));
  ASSERT_OK_AND_ASSIGN(Session second, Audited("b"));
  ASSERT_OK(Session::PublishGroup(std::vector{&first, &second}));

  EXPECT_EQ(second.info().state(), v1::Session::STATE_PUBLISHED);
  EXPECT_EQ(first.info().revision(), second.info().revision());
}

TEST_F(ClientTest, AStopEndsAWaitAndStillRollsBack) {
  ASSERT_OK_AND_ASSIGN(const Session holder, SessionBuilder(client_, "t").Open());
  std::stop_source stop;
  std::jthread stopper;
  const auto stop_soon = [&] {
    stopper = std::jthread([&] {
      absl::SleepFor(absl::Milliseconds(100));
      stop.request_stop();
    });
  };
  EXPECT_THAT(SessionBuilder(client_.WithStop(stop.get_token()), "t")
                  .Queue(absl::Seconds(60), stop_soon)
                  .Open(),
              FailsWith(v1::CANCELLED, "interrupted"));

  v1::ListSessionsRequest request;
  request.set_page_size(1);
  std::vector<v1::Session::State> states;
  ASSERT_OK(client_.ForEachPage<v1::ListSessionsResponse>(request, [&](const auto& page) {
    for (const v1::Session& session : page.sessions()) states.push_back(session.state());
    return true;
  }));
  EXPECT_THAT(states, testing::UnorderedElementsAre(v1::Session::STATE_ROLLED_BACK,
                                                    v1::Session::STATE_OPEN));
}

TEST_F(ClientTest, AFileThatChangesOnTheWaySealsNothing) {
  const test::ScratchFolder folder;
  const std::filesystem::path file = folder.Write("a.csv", std::string(3 << 20, 'x'));
  ASSERT_OK_AND_ASSIGN(Upload upload, Upload::FromPath(file));
  upload.OnProgress([&](int64_t, std::optional<int64_t>) { std::ofstream(file) << kGood; });
  ASSERT_OK_AND_ASSIGN(Session session, SessionBuilder(client_, "t").Open());

  EXPECT_THAT(session.Write(upload), FailsWith(v1::INVALID_DATA, "changed"));
  EXPECT_EQ(StateOf(session.id()), v1::Session::STATE_OPEN);
}

TEST_F(ClientTest, AnUploadStartsOverAfterACrash) {
  const std::string data = "id\n" + std::string(5 << 20, '7') + "\n";
  ASSERT_OK_AND_ASSIGN(Session session, SessionBuilder(client_, "t").Open());
  int crashes = 0;
  Upload upload = Upload::FromBytes(data);
  upload.WithChecksum().OnProgress([&](int64_t sent, std::optional<int64_t>) {
    if (sent < 2 << 20 || crashes++ > 0) return;
    daemon_.Kill();
    daemon_.Start();
  });
  ASSERT_OK(session.Write(upload));

  std::string sealed;
  ASSERT_OK(session.ReadSealed([&](std::string_view, std::string_view bytes) {
    sealed += bytes;
    return absl::OkStatus();
  }));
  EXPECT_GT(crashes, 0);
  EXPECT_TRUE(sealed == data);
}

TEST_F(ClientTest, AnAuditIsRepeatedAfterACrash) {
  ASSERT_OK_AND_ASSIGN(Session session, Written("t", kGood));
  daemon_.Kill();
  daemon_.Start("audit.before_commit=kill");
  auto report = std::async(std::launch::async, [&] { return session.Audit({NotNull("id")}); });
  daemon_.AwaitDeath();
  daemon_.Kill();
  daemon_.Start();

  ASSERT_OK(report.get());
  EXPECT_OK(session.Publish());
}

TEST_F(ClientTest, APublishWithNoAnswerIsInDoubt) {
  ASSERT_OK_AND_ASSIGN(const Session owner, Audited("t"));
  ASSERT_OK_AND_ASSIGN(Session session, Session::Attach(Connect(absl::ZeroDuration()), owner.id()));
  daemon_.Kill();
  EXPECT_EQ(ReasonOf(session.Publish()), v1::OUTCOME_UNKNOWN);
  daemon_.Start();
  EXPECT_OK(session.Publish());
}

}  // namespace
}  // namespace tollkeeper::client
