#include "server/objects/storage.h"

#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/http/fake_server.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::objects {
namespace {

namespace fs = std::filesystem;
using test::FailsWith;
using test::HttpAnswer;
using test::ReadFile;

class StorageTest : public testing::Test {
 protected:
  StorageTest() {
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
    setenv("AWS_ACCESS_KEY_ID", "test", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "test", 1);
    fs::create_directory(lake_);
    settings::Settings settings;
    CHECK_OK(settings.AddToml(absl::StrCat("[lake]\ns3_region = 'us-east-1'\ncache_size = 10\n",
                                           "s3_endpoint = '", s3_.url(), "'"),
                              "settings.toml"));
    storage_ = *Storage::Open(settings["lake"], {{.path = lake_}, {"bucket", "lake/"}},
                              scratch_.path() / "cache");
  }

  absl::StatusOr<LocalFile> Fetch(const Object& object) {
    auto files = storage_->Fetch({&object, 1});
    if (!files.ok()) return files.status();
    return files->front();
  }

  const test::ScratchFolder scratch_;
  const std::string lake_ = scratch_.path() / "lake";
  std::atomic<int> requests_ = 0;
  test::FakeServer s3_{[this](const std::string& head, const std::string& /*body*/) {
    ++requests_;
    if (head.contains("/gone ")) return HttpAnswer(404, "<Error><Code>NoSuchKey</Code></Error>");
    if (head.contains("/shut ")) return HttpAnswer(403, "<Error><Code>AccessDenied</Code></Error>");
    if (head.contains("/huge ")) return HttpAnswer(200, std::string(1 << 20, 'x'));
    if (head.contains("/flaky ") && requests_ == 1) return HttpAnswer(503, "a long excuse");
    return HttpAnswer(200, "four");
  }};
  std::unique_ptr<Storage> storage_;
};

TEST_F(StorageTest, WritesReadsAndRemovesFiles) {
  const std::string file = lake_ + "/new/a%20b";
  ASSERT_OK(storage_->Write("file://" + file, "text"));
  EXPECT_EQ(ReadFile(file), "text");
  EXPECT_EQ(*storage_->Read("file:" + file, 4), "text");
  EXPECT_THAT(storage_->Read(file, 3), FailsWith(v1::LIMIT_EXCEEDED, "3 bytes"));
  ASSERT_OK(storage_->Write(file, "next"));
  EXPECT_EQ(ReadFile(file), "next");
  EXPECT_EQ(Fetch({file, 4})->path, fs::canonical(file));
  EXPECT_THAT(Fetch({file, 5}), FailsWith(v1::INVALID_DATA, "5 bytes"));
  EXPECT_OK(storage_->Remove(file));
  EXPECT_OK(storage_->Remove(file));
  EXPECT_THAT(storage_->Read(file, 4), FailsWith(v1::NOT_FOUND, "does not exist"));

  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_THAT(storage_->Read(file, 4), FailsWith(v1::INVALID_DATA, "not a regular file"));
}

TEST_F(StorageTest, StaysInsideItsLocations) {
  const std::string secret = scratch_.Write("lake-2/secret", "text");
  fs::create_symlink(secret, lake_ + "/link");
  fs::create_directory_symlink(scratch_.path() / "lake-2", lake_ + "/folder");
  for (const std::string& url : std::vector<std::string>{
           secret, lake_ + "/../lake-2/secret", lake_ + "/link", lake_ + "/folder/secret",
           lake_ + "/folder/new", "lake/relative", "s3://bucket/lake-2/a", "s3://bucket/lake/../a",
           "s3://other/lake/a", "s3:///lake/a", s3_.url() + "/bucket/lake/a"}) {
    SCOPED_TRACE(url);
    EXPECT_THAT(storage_->Read(url, 9), FailsWith(v1::UNSUPPORTED, "location"));
    EXPECT_THAT(storage_->Write(url, ""), FailsWith(v1::UNSUPPORTED, "location"));
    EXPECT_THAT(storage_->Remove(url), FailsWith(v1::UNSUPPORTED, "location"));
    EXPECT_THAT(Fetch({url, 4}), FailsWith(v1::UNSUPPORTED, "location"));
  }
  EXPECT_EQ(requests_, 0);
}

TEST_F(StorageTest, RenamesWhatLooksLikeAPattern) {
  ASSERT_OK_AND_ASSIGN(const LocalFile file, Fetch({scratch_.Write("lake/a[1]", "text"), 4}));
  EXPECT_FALSE(file.path.string().contains('['));
  EXPECT_EQ(ReadFile(file.path), "text");
}

TEST_F(StorageTest, ReportsWhatS3Says) {
  ASSERT_OK_AND_ASSIGN(const LocalFile retried, Fetch({"s3://bucket/lake/flaky", 4}));
  EXPECT_EQ(ReadFile(retried.path), "four");
  EXPECT_EQ(*storage_->Read("s3a://bucket/lake/a", 4), "four");
  EXPECT_THAT(storage_->Read("s3://bucket/lake/a", 3), FailsWith(v1::LIMIT_EXCEEDED, "3 bytes"));
  EXPECT_THAT(Fetch({"s3://bucket/lake/gone", 4}), FailsWith(v1::NOT_FOUND, "gone"));
  EXPECT_THAT(Fetch({"s3://bucket/lake/shut", 4}), FailsWith(v1::BACKEND_UNAVAILABLE, "Denied"));
  EXPECT_THAT(Fetch({"s3://bucket/lake/huge", 4}), FailsWith(v1::INVALID_DATA, "4 bytes"));
  EXPECT_THAT(Fetch({"s3://bucket/lake/a", 5}), FailsWith(v1::INVALID_DATA, "5 bytes"));
}

TEST_F(StorageTest, EvictsTheOldestCopyThatNobodyHolds) {
  const Object a{"s3://bucket/lake/a", 4};
  const Object b{"s3://bucket/lake/b", 4};
  const Object c{"s3://bucket/lake/c", 4};
  ASSERT_OK_AND_ASSIGN(const LocalFile held, Fetch(a));
  const fs::path evicted = Fetch(b)->path;
  ASSERT_OK(Fetch(c));
  EXPECT_FALSE(fs::exists(evicted));
  EXPECT_EQ(Fetch(a)->path, held.path);
  EXPECT_EQ(requests_, 3);
  ASSERT_OK(Fetch({a.url, 4, "rewritten"}));
  EXPECT_EQ(requests_, 4);

  EXPECT_THAT(storage_->Fetch(std::vector{a, b, c}), FailsWith(v1::NO_SPACE, "10 bytes"));
  EXPECT_EQ(ReadFile(held.path), "four");
}

TEST_F(StorageTest, DownloadsOnceForManyReaders) {
  ASSERT_OK(storage_->Fetch(std::vector<Object>(20, {"s3://bucket/lake/a", 4})));
  EXPECT_EQ(requests_, 1);
}

TEST_F(StorageTest, ClearsOnlyTheCachesOfDeadProcesses) {
  const fs::path dead = scratch_.Write("cache/objects-1/0", "old");
  const fs::path unrelated = scratch_.Write("cache/notes/0", "mine");
  ASSERT_OK_AND_ASSIGN(const LocalFile live, Fetch({"s3://bucket/lake/a", 4}));
  Cache second(scratch_.path() / "cache", 10);
  ASSERT_OK(second.Get("key", 0, [](const fs::path&) { return absl::OkStatus(); }));
  EXPECT_FALSE(fs::exists(dead));
  EXPECT_TRUE(fs::exists(unrelated));
  EXPECT_TRUE(fs::exists(live.path));
}

}  // namespace
}  // namespace tollkeeper::objects
