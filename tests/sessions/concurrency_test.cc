// The daemon without gRPC, driven from many threads at once. It is written for ThreadSanitizer,
// which cannot see the locks inside the prebuilt gRPC.

#include <atomic>
#include <future>
#include <thread>

#include "absl/time/clock.h"
#include "server/archive/verify.h"
#include "server/base/crypto.h"
#include "server/history/garbage.h"
#include "server/history/pins.h"
#include "server/history/revert.h"
#include "server/sessions/audit.h"
#include "server/sessions/janitor.h"
#include "server/sessions/open.h"
#include "server/sessions/publish.h"
#include "server/sessions/write.h"
#include "server/signals/board.h"
#include "server/signals/feed.h"
#include "server/signals/wait.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper {
namespace {

using ::testing::AnyOf;

constexpr int kRounds = 12;

class Concurrency : public testing::Test {
 protected:
  static settings::Settings Configured() {
    settings::Settings settings;
    CHECK_OK(settings.AddToml("audit.threads = 1", "settings.toml"));
    return settings;
  }

  // Runs `step` over and over, on a thread that ends with the result.
  static std::jthread Repeat(std::function<void()> step) {
    return std::jthread([step = std::move(step)](const std::stop_token& stop) {
      for (int i = 0; i < 100'000 && !stop.stop_requested(); ++i) {
        step();
        absl::SleepFor(absl::Milliseconds(2));
      }
    });
  }

  absl::StatusOr<v1::Session> Publish(const std::string& table, const std::string& data) {
    v1::OpenSessionRequest open;
    open.set_table(table);
    ABSL_ASSIGN_OR_RETURN(const v1::Session session, sessions::Open(parts_, open, ""));
    std::array<v1::WriteRequest, 3> steps;
    steps[0].mutable_start()->set_session_id(session.id());
    steps[1].set_chunk(data);
    steps[2].mutable_completion();
    sessions::Writer writer(parts_, "");
    for (const v1::WriteRequest& step : steps) ABSL_RETURN_IF_ERROR(writer.Take(step).status());

    v1::AuditRequest request;
    request.set_session_id(session.id());
    request.add_checks()->mutable_unique()->add_columns("id");
    sessions::Audit audit(parts_, request, "");
    ABSL_RETURN_IF_ERROR(audit.Begin().status());
    ABSL_RETURN_IF_ERROR(audit.Run({}, {}).status());
    v1::PublishRequest publish;
    publish.set_session_id(session.id());
    return sessions::Publish(parts_, publish, "");
  }

  // Parks a wait, and does `meanwhile` with its ticket.
  absl::StatusOr<v1::WaitResponse> Wait(
      const std::string& table, absl::FunctionRef<void(signals::Waiters::Ticket)> meanwhile) {
    v1::WaitRequest request;
    request.add_keys()->set_table(table);
    request.mutable_timeout()->set_seconds(50);
    v1::WaitResponse response;
    std::promise<absl::Status> done;
    std::future<absl::Status> result = done.get_future();
    ABSL_ASSIGN_OR_RETURN(
        auto waiter, signals::MakeWaiter(request, response,
                                         [done = std::move(done)](absl::Status status) mutable {
                                           done.set_value(std::move(status));
                                         }));
    meanwhile(waiters_.Park(std::move(waiter), absl::Seconds(50)));
    ABSL_RETURN_IF_ERROR(result.get());
    return response;
  }

  test::ScratchFolder home_;
  settings::Settings settings_ = Configured();
  Observer observer_;
  std::unique_ptr<store::Store> store_ =
      store::Store::Open(home_.path() / "store.db", "", observer_).value();
  backends::Registry backends_ = backends::Registry::Open(settings_, home_.path()).value();
  std::unique_ptr<audit::Auditor> auditor_ =
      audit::Auditor::Open(settings_, home_.path() / "scratch").value();
  std::unique_ptr<archive::Archive> archive_ =
      archive::Archive::Open(settings_["archive"], home_.path(), home_.path() / "scratch").value();
  sessions::Claims claims_{RandomId(), false};
  signals::Waiters waiters_{*store_};
  sessions::Parts parts_{*store_, backends_, *auditor_, *archive_, claims_, observer_, {}};
  std::unique_ptr<sessions::Janitor> janitor_ = sessions::Janitor::Start(parts_, "").value();
};

TEST_F(Concurrency, WritersRevertsPinsAndCollectionsLeaveOneWholeHistory) {
  const auto rows = [](int number) { return absl::StrCat("id\n", number % 5, "\n"); };
  ASSERT_OK(Publish("sales", rows(0)));
  ASSERT_OK(Publish("sales", rows(1)));
  std::atomic<int> published = 2;
  {
    const std::jthread collector =
        Repeat([&] { EXPECT_OK(history::CollectGarbage(parts_, /*dry_run=*/false)); });
    const std::jthread pinner = Repeat([&] {
      v1::CreatePinRequest request;
      request.mutable_read()->set_table("sales");
      // Retention may let the version go before the pin has hold of it.
      EXPECT_THAT(ReasonOf(history::CreatePin(parts_, request, "").status()),
                  AnyOf(v1::ERROR_REASON_UNSPECIFIED, v1::ARCHIVE_DAMAGED));
    });
    std::vector<std::jthread> writers;
    writers.reserve(4);
    for (int writer = 0; writer < 4; ++writer) {
      writers.emplace_back([&, writer] {
        v1::RevertRequest revert;
        revert.set_table("sales");
        for (int round = 0; round < kRounds; ++round) {
          const absl::StatusOr<v1::Session> session = writer == 0
                                                          ? history::Revert(parts_, revert, "")
                                                          : Publish("sales", rows(writer + round));
          EXPECT_THAT(session, AnyOf(test::IsOk(), test::FailsWith(v1::CONFLICT, "changed")));
          published += session.ok() ? 1 : 0;
        }
      });
    }
  }

  int raised = 0;
  ASSERT_OK_AND_ASSIGN(const v1::Cursor end, signals::NewestCursor(*store_));
  for (v1::Cursor cursor; cursor.revision() < end.revision();) {
    ASSERT_OK_AND_ASSIGN(const auto batch, signals::ReadFeed(*store_, cursor, ""));
    for (const v1::WatchResponse& revision : batch) {
      raised += std::ranges::count(revision.events(), v1::Event::KIND_RAISED, &v1::Event::kind);
    }
  }
  EXPECT_EQ(raised, published);
  ASSERT_OK_AND_ASSIGN(const auto verdict, archive::Verify(*archive_, {}));
  EXPECT_TRUE(verdict.intact()) << verdict.DebugString();
}

TEST_F(Concurrency, EveryWaitEndsOnceWhetherItIsWokenOrCancelled) {
  const std::jthread onlooker = Repeat([&] {
    waiters_.ForEach([](const signals::Waiter& waiter) { EXPECT_EQ(waiter.Awaited().size(), 1); });
  });
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&, caller] {
      for (int round = 0; round < kRounds * 4; ++round) {
        v1::EmitSignalRequest request;
        request.set_table(absl::StrCat("table_", caller, "_", round));
        EXPECT_THAT(Wait(request.table(), [&](auto ticket) { waiters_.Cancel(ticket); }),
                    test::FailsWith(v1::CANCELLED, ""));

        v1::Signal reply;
        auto emitted = std::make_shared<std::promise<absl::Status>>();
        const auto woken = Wait(request.table(), [&](auto /*ticket*/) {
          signals::Emit(*store_, request, "", reply,
                        [emitted](absl::Status status) { emitted->set_value(std::move(status)); });
        });
        EXPECT_OK(emitted->get_future().get());
        ASSERT_OK(woken);
        EXPECT_EQ(woken->signals(0).revision(), reply.revision());
      }
    });
  }
}

}  // namespace
}  // namespace tollkeeper
