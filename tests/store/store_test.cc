// The store's contract, on every database.

#include "server/store/store.h"

#include <random>

#include "absl/time/clock.h"
#include "server/base/crypto.h"
#include "server/base/failpoint.h"
#include "server/store/log.h"
#include "server/store/request.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::store {
namespace {

using test::FailsWith;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

const Range<SessionLink> kLinks{"test/"};

SessionLink Link(std::string_view id) {
  SessionLink link;
  link.set_id(id);
  return link;
}

std::vector<std::string> Ids(Snapshot& snapshot) {
  std::vector<std::string> ids;
  for (const SessionLink& link : snapshot.All(kLinks)) ids.push_back(link.id());
  return ids;
}

class StoreContract : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    url_ = folder_.path() / "store.db";
    if (GetParam() == "postgres") {
      REQUIRE_PART(!test::PostgresUrl().empty(), "PostgreSQL server");
      const std::string name = "store_" + RandomId();
      const std::string create = absl::StrCat("psql -Xq ", test::PostgresUrl(),
                                              "/postgres -c 'CREATE DATABASE ", name, "'");
      // NOLINTNEXTLINE(bugprone-command-processor): the test makes every word of it.
      ASSERT_EQ(std::system(create.c_str()), 0);
      url_ = absl::StrCat(test::PostgresUrl(), "/", name);
    }
    Reopen();
  }

  void Reopen() {
    store_.reset();
    ASSERT_OK_AND_ASSIGN(store_, Store::Open(url_, "", observer_));
  }

  absl::Status Put(std::string_view id) {
    return store_->Write([&](Transaction& transaction) {
      transaction.Put(kLinks / id, Link(id));
      transaction.Expire(kLinks / id);
      transaction.Append({});
      return absl::OkStatus();
    });
  }

  std::vector<std::string> Stored() {
    return *store_->Read([](Snapshot& snapshot) -> absl::StatusOr<std::vector<std::string>> {
      return Ids(snapshot);
    });
  }

  absl::StatusOr<std::vector<LogEntry>> Log(int64_t after, std::string_view epoch = "") {
    v1::Cursor cursor;
    cursor.set_revision(after);
    cursor.set_epoch(epoch);
    return store_->Read([&](Snapshot& snapshot) { return ReadLog(snapshot, cursor, 10'000); });
  }

  test::ScratchFolder folder_;
  std::string url_;
  Observer observer_;
  std::unique_ptr<Store> store_;
};

TEST_P(StoreContract, KeepsWhatItAcknowledged) {
  ASSERT_OK(Put("é'\\\"{,}"));
  ASSERT_OK(Put(""));
  Reopen();
  EXPECT_THAT(Stored(), ElementsAre("", "é'\\\"{,}"));
}

TEST_P(StoreContract, AFailedChangeLeavesNothingAndHarmsNoOther) {
  for (const char* id : {"a", "refused", "b"}) {
    store_->Submit({.apply =
                        [id = std::string(id)](Transaction& transaction) {
                          transaction.Put(kLinks / id, Link(id));
                          transaction.Append({});
                          return id == "refused" ? absl::AbortedError("no") : absl::OkStatus();
                        },
                    .done = [](const absl::Status&) {}});
  }
  ASSERT_OK(Put("c"));
  EXPECT_THAT(Stored(), ElementsAre("a", "b", "c"));
  EXPECT_EQ(Log(0)->back().cursor().revision(), 3);
}

TEST_P(StoreContract, ScansAgreeWithAModelAcrossPagesAndUncommittedWrites) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  std::set<std::string> model;
  for (int round = 0; round < 20; ++round) {
    ASSERT_OK(store_->Write([&](Transaction& transaction) {
      for (int step = 0; step < 40; ++step) {
        const std::string id = absl::StrCat(random() % 200);
        if (random() % 3 == 0) {
          transaction.Delete(kLinks / id);
          model.erase(id);
        } else {
          transaction.Put(kLinks / id, Link(id));
          model.insert(id);
        }
      }
      EXPECT_THAT(Ids(transaction), ElementsAreArray(model));
      return absl::OkStatus();
    }));
  }
  EXPECT_THAT(Stored(), ElementsAreArray(model));
}

TEST_P(StoreContract, ASnapshotDoesNotSeeLaterCommits) {
  ASSERT_OK(Put("a"));
  EXPECT_OK(store_->Read([&](Snapshot& snapshot) {
    EXPECT_EQ(snapshot.head().newest().revision(), 1);
    EXPECT_OK(Put("b"));
    EXPECT_THAT(Ids(snapshot), ElementsAre("a"));
    return absl::OkStatus();
  }));
}

TEST_P(StoreContract, ConcurrentWritersGetOneGapFreeOrder) {
  std::unique_ptr<Store> replica;
  if (store_->shared()) replica = *Store::Open(url_, "", observer_);
  std::vector<int64_t> heard;
  std::atomic<size_t> count = 0;
  store_->Subscribe([&](const LogEntry* entry) {
    heard.push_back(entry->cursor().revision());
    ++count;
  });
  {
    std::vector<std::jthread> writers;
    writers.reserve(8);
    for (int writer = 0; writer < 8; ++writer) {
      writers.emplace_back([store = replica && writer % 2 == 1 ? replica.get() : store_.get()] {
        for (int i = 0; i < 25; ++i) {
          EXPECT_OK(store->Write([](Transaction& transaction) {
            const std::string before = transaction.Get(kLinks / "n").value_or(Link("")).id();
            transaction.Put(kLinks / "n", Link(before + "x"));
            transaction.Append({});
            return absl::OkStatus();
          }));
        }
      });
    }
  }
  for (int i = 0; i < 2000 && count < 200; ++i) absl::SleepFor(absl::Milliseconds(10));
  store_->Subscribe(nullptr);
  EXPECT_THAT(Stored(), ElementsAre(std::string(200, 'x')));
  EXPECT_EQ(heard, std::ranges::to<std::vector<int64_t>>(std::views::iota(1, 201)));
}

TEST_P(StoreContract, ARepeatedRequestChangesNothingEvenIfItsAnswerWasLost) {
  int runs = 0;
  const auto call = [&](std::string_view actor, std::string_view body) {
    return Request(actor, "id", Link(body))
        .Once(*store_, [&](Transaction&) -> absl::StatusOr<SessionLink> {
          return Link(absl::StrCat(++runs));
        });
  };
  ArmFailpoints("store.lose_commit_reply=error");
  EXPECT_THAT(call("me", "body"), FailsWith(v1::STORE_UNAVAILABLE, ""));
  EXPECT_EQ(call("me", "body")->id(), "1");
  EXPECT_THAT(call("me", "other body"), FailsWith(v1::REQUEST_ID_REUSED, "\"id\""));
  EXPECT_EQ(call("somebody else", "body")->id(), "2");
}

TEST_P(StoreContract, RetentionRemovesRecordsAndNeverLeavesASilentGap) {
  ASSERT_OK(Put("old"));
  const std::string epoch = Log(0)->back().cursor().epoch();
  const auto compact = [&](absl::Duration retention) {
    return store_->Write([&](Transaction& transaction) -> absl::StatusOr<bool> {
      return CompactLog(transaction, retention);
    });
  };
  ASSERT_OK(compact(absl::Hours(1)));
  EXPECT_THAT(Stored(), ElementsAre("old"));
  ASSERT_OK(compact(absl::ZeroDuration()));
  ASSERT_OK(Put("new"));

  EXPECT_THAT(Stored(), ElementsAre("new"));
  EXPECT_THAT(Log(0), FailsWith(v1::CURSOR_EXPIRED, "oldest that is kept is 2"));
  EXPECT_EQ(Log(1, epoch)->size(), 1U);
  EXPECT_THAT(Log(1, "another"), FailsWith(v1::CURSOR_FOREIGN, ""));
  EXPECT_THAT(Log(3), FailsWith(v1::CURSOR_FOREIGN, ""));
}

INSTANTIATE_TEST_SUITE_P(Databases, StoreContract, testing::Values("sqlite", "postgres"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tollkeeper::store
