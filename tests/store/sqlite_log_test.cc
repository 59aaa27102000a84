// SQLite's log is written through a layer of our own, which holds bytes back until the sync.

#include <random>

#include "server/store/store.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::store {
namespace {

namespace fs = std::filesystem;

const Range<SessionLink> kRecords{"test/"};

std::vector<std::string> Contents(Store& store) {
  std::vector<std::string> contents;
  EXPECT_OK(store.Read([&](Snapshot& snapshot) {
    for (const SessionLink& record : snapshot.All(kRecords)) contents.push_back(record.id());
    return absl::OkStatus();
  }));
  return contents;
}

TEST(SqliteLog, HoldsEveryCommitOnDiskOnceItIsAcknowledged) {
  const test::ScratchFolder folder;
  const fs::path live = folder.path() / "live";
  Observer observer;
  ASSERT_OK_AND_ASSIGN(const auto store, Store::Open(live / "store.db", "", observer));
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  std::vector<std::string> model;

  // Within a page, around one joined write, and past the page cache, which spills mid-commit.
  for (const size_t size : {1, 5'000, 115'000, 125'000, 10'000'000, 7, 10'000'000, 300}) {
    SessionLink record;
    std::ranges::generate_n(std::back_inserter(*record.mutable_id()), static_cast<int>(size),
                            [&] { return static_cast<char>('a' + random() % 26); });
    ASSERT_OK(store->Write([&](Transaction& transaction) {
      transaction.Put(kRecords / absl::StrCat(model.size()), record);
      return absl::OkStatus();
    }));
    model.push_back(record.id());

    // What a daemon that is killed now would leave.
    const fs::path left = folder.path() / "left";
    fs::remove_all(left);
    fs::create_directory(left);
    for (const char* name : {"store.db", "store.db-wal"}) fs::copy_file(live / name, left / name);
    ASSERT_OK_AND_ASSIGN(const auto reopened, Store::Open(left / "store.db", "", observer));
    EXPECT_TRUE(Contents(*reopened) == model) << "after a record of " << size << " bytes";
  }
}

}  // namespace
}  // namespace tollkeeper::store
