#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/base/failpoint.h"
#include "tests/backends/support.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::backends {
namespace {

namespace fs = std::filesystem;
using test::FailsWith;
using test::ReadFile;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Files = std::map<std::string, std::string>;

const std::vector<std::string> kSkippedRules = {
    "an append keeps the old rows", "a repeated append lands once",
    "a revert restores the earlier rows", "a revert is recovered like any publish"};

// Every file below `folder`, with its content.
Files Tree(const fs::path& folder) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) files[entry.path().lexically_relative(folder)] = ReadFile(entry);
  }
  return files;
}

class FilesTest : public ::testing::Test {
 protected:
  FilesTest() { Configure(""); }
  ~FilesTest() override { ArmFailpoints(""); }

  void Configure(std::string_view keys) {
    registry_ = OpenRegistry(home_.path(), absl::StrCat("[backends.files]\n", keys));
    CHECK_OK(registry_);
  }

  void PublishOnAnotherDevice() {
    published_ = other_device_.path();
    Configure(absl::StrCat("publish = '", published_.native(), "'"));
    struct stat here, there;
    ASSERT_EQ(stat(home_.path().c_str(), &here) | stat(published_.c_str(), &there), 0);
    REQUIRE_PART(here.st_dev != there.st_dev, "second file system");
  }

  Backend& backend() { return **registry_->Find("files"); }

  Version Open(Version version) {
    CHECK_OK(backend().Create(version));
    return version;
  }

  // A file if the only name is empty, else a folder.
  Version Stage(Version version, const Files& files) {
    version = Open(std::move(version));
    for (const auto& [name, content] : files) {
      home_.Write(version.ref() + (name.empty() ? "" : "/" + name), content);
    }
    CHECK_OK(backend().Seal(version, {}));
    return version;
  }

  Version Ready(Version version, const Files& files) {
    version = Stage(std::move(version), files);
    CHECK_OK(backend().Prepare(version));
    return version;
  }

  absl::Status Publish(Version version) { return backend().Publish({&version, 1}); }

  void Load(Version version, const Files& files) {
    version = Ready(std::move(version), files);
    CHECK_OK(Publish(version));
    CHECK_OK(backend().Discard(version));
  }

  static Version Parquet(std::string_view table) {
    Version version = NewVersion(table);
    version.set_format(v1::FORMAT_PARQUET);
    return version;
  }

  static std::vector<std::string> NamesOf(absl::StatusOr<std::unique_ptr<Source>> source) {
    CHECK_OK(source);
    const Rows rows = *(*source)->Open(v1::SCOPE_TARGET, "");
    std::vector<std::string> names;
    for (const fs::path& file : std::get<FileRows>(rows).files) names.push_back(file.filename());
    return names;
  }

  test::ScratchFolder home_;
  test::ScratchFolder other_device_{"/dev/shm"};
  fs::path published_ = home_.path() / "published";
  const fs::path staging_ = home_.path() / "staging";
  absl::StatusOr<Registry> registry_;
};

TEST_F(FilesTest, KeepsTheContractAndLeavesNothing) {
  ExpectContractHolds(backend(), kSkippedRules);
  EXPECT_TRUE(fs::is_empty(published_));
  EXPECT_TRUE(fs::is_empty(staging_));
}

TEST_F(FilesTest, KeepsTheContractAcrossDevices) {
  PublishOnAnotherDevice();
  ExpectContractHolds(backend(), kSkippedRules);
  EXPECT_TRUE(fs::is_empty(published_));
}

TEST_F(FilesTest, KeepsTheContractWithOneFolderForBoth) {
  Configure("staging = 'published/'\nlayout = 'flat'");
  ExpectContractHolds(backend(), kSkippedRules);
}

TEST_F(FilesTest, ContextsAreEscapedPartitionsThatNeverCollide) {
  Load(NewVersion("sales", {{"region", "EU/West"}, {"ds", "2026-01-15"}}), {{"", "a"}});
  Load(NewVersion("sales", {{"region", "EU%2FWest"}, {"ds", "2026-01-15"}}), {{"", "b"}});
  Load(NewVersion("sales", {{"..", "../東京 +"}}), {{"", "c"}});
  Load(NewVersion("sales", {{"ds", ""}}), {{"", "d"}});
  Load(NewVersion("sales"), {{"", "e"}});
  Load(NewVersion("sales.csv", {{"ds", "1"}}), {{"", "f"}});
  Load(NewVersion("sales%2Ecsv", {{"ds", "1"}}), {{"", "g"}});
  EXPECT_EQ(Tree(published_), (Files{{"sales/ds=2026-01-15/region=EU%2FWest/data.csv", "a"},
                                     {"sales/ds=2026-01-15/region=EU%252FWest/data.csv", "b"},
                                     {"sales/..=..%2F東京%20%2B/data.csv", "c"},
                                     {"sales/ds=/data.csv", "d"},
                                     {"sales.csv", "e"},
                                     {"sales%2Ecsv/ds=1/data.csv", "f"},
                                     {"sales%252Ecsv/ds=1/data.csv", "g"}}));
}

TEST_F(FilesTest, TheFlatLayoutReplacesOneFile) {
  Configure("layout = 'flat'");
  Load(NewVersion("sales", {{"ds", "1"}}), {{"", "a"}});
  Load(NewVersion("sales", {{"ds", "2"}}), {{"", "b"}});
  EXPECT_EQ(Tree(published_), (Files{{"sales.csv", "b"}}));
  EXPECT_TRUE(backend().TargetOf(NewVersion("sales", {{"ds", "1"}}))->replaces());
}

TEST_F(FilesTest, RefusesUpFrontWhatItCannotHold) {
  EXPECT_THAT(backend().TargetOf(NewVersion("sales", {{"k", std::string(100, '/')}})),
              FailsWith(v1::INVALID_NAME, "302 bytes"));
  EXPECT_THAT(backend().TargetOf(NewVersion("a.tollkeeper-" + RandomId())),
              FailsWith(v1::INVALID_NAME, "staged file"));
  EXPECT_THAT(backend().TargetOf(NewVersion("sales", {}, v1::WRITE_MODE_APPEND)),
              FailsWith(v1::UNSUPPORTED, "append"));
  EXPECT_THAT(OpenRegistry(home_.path(), "backends.files.publish = 's3://bucket'"),
              FailsWith(v1::INVALID_ARGUMENT, "or both on disk"));
  Load(Parquet(std::string(200, '%')), {{"", "the longest name fits"}});
}

TEST_F(FilesTest, AnotherFormatLeavesOnlyTheNewOne) {
  const std::vector<std::tuple<Version, Files, Files>> steps = {
      {NewVersion("t"), {{"", "a"}}, {{"t.csv", "a"}}},
      {NewVersion("t"), {{"", "\x1f\x8b.."}}, {{"t.csv.gz", "\x1f\x8b.."}}},
      {NewVersion("t"), {{"", "\x28\xb5\x2f\xfd"}}, {{"t.csv.zst", "\x28\xb5\x2f\xfd"}}},
      {Parquet("t"), {{"p0", "b"}, {"p1", "c"}}, {{"t.parquet/p0", "b"}, {"t.parquet/p1", "c"}}},
      {Parquet("t"), {{"p2", "d"}}, {{"t.parquet/p2", "d"}}},
      {Parquet("t"), {{"", "e"}}, {{"t.parquet", "e"}}},
      {Parquet("t"), {{"p3", "f"}}, {{"t.parquet/p3", "f"}}},
      {NewVersion("t"), {{"", "g"}}, {{"t.csv", "g"}}}};
  for (const auto& [version, written, expected] : steps) {
    Load(version, written);
    EXPECT_EQ(Tree(published_), expected);
  }
}

TEST_F(FilesTest, AFoldersMarkersArePublishedButNotAudited) {
  const Files files = {{"_SUCCESS", ""}, {".b.crc", "x"}, {"b", "2"}, {"_extra.csv", "1"}};
  const Version version = Ready(Parquet("t"), files);
  EXPECT_THAT(NamesOf(backend().Locate(version)), ElementsAre("_extra.csv", "b"));
  EXPECT_THAT(backend().LocatePublished("t", {}), FailsWith(v1::NOT_FOUND, "not published"));
  ASSERT_OK(Publish(version));
  EXPECT_EQ(Tree(published_ / "t.parquet"), files);
  EXPECT_THAT(NamesOf(backend().LocatePublished("t", {})), ElementsAre("_extra.csv", "b"));
}

TEST_F(FilesTest, SealsOnlyRegularFiles) {
  Version version = Open(NewVersion("t"));
  const fs::path ref = version.ref();
  const fs::path outside = home_.Write("outside", "kept");
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::NOTHING_WRITTEN, version.ref()));
  fs::create_symlink(outside, ref);
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::INVALID_DATA, "symbolic link"));
  fs::remove(ref);
  mkfifo(ref.c_str(), 0600);
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::INVALID_DATA, "FIFO"));
  fs::remove(ref);
  home_.Write((ref / "_SUCCESS").native(), "");
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::NOTHING_WRITTEN, "only markers"));
  fs::create_directory(ref / "_temporary");
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::INVALID_DATA, "is a folder"));
  fs::create_directory_symlink(home_.path(), ref / "A");
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::INVALID_DATA, "symbolic link"));

  ASSERT_OK(backend().Discard(version));
  EXPECT_TRUE(fs::is_empty(staging_));
  EXPECT_EQ(ReadFile(outside), "kept");
}

TEST_F(FilesTest, VerifiesWhatWasWrittenAtTheRef) {
  Version version = Open(NewVersion("t"));
  const std::string big(3 << 20, 'x');
  home_.Write(version.ref() + "/b", "tail");
  home_.Write(version.ref() + "/a", big);
  EXPECT_THAT(backend().Seal(version, {.size_bytes = 3}),
              FailsWith(v1::INVALID_DATA, "declared 3"));
  EXPECT_THAT(backend().Seal(version, {.sha256 = Sha256Hex(big)}),
              FailsWith(v1::INVALID_DATA, "SHA-256"));
  EXPECT_EQ(Tree(staging_).size(), 2);
  EXPECT_OK(backend().Seal(version, {big.size() + 4, Sha256Hex(big + "tail")}));
}

TEST_F(FilesTest, NoticesAChangeToTheSealedCopy) {
  Version version = Stage(NewVersion("t"), {{"", "good"}});
  home_.Write(version.sealed_ref(), "not so good");
  EXPECT_THAT(backend().Locate(version), FailsWith(v1::INVALID_DATA, "was changed"));
  EXPECT_THAT(backend().Prepare(version), FailsWith(v1::INVALID_DATA, "was changed"));
}

TEST_F(FilesTest, ABadUploadSealsNothingAndLeavesNothing) {
  Configure("max_upload = '10B'");
  Version version = Open(NewVersion("t"));
  const auto start = [&] { return *backend().StartUpload(version); };
  for (const char* name : {"../x", "..", "", "a\nb"}) {
    EXPECT_THAT(start()->StartPart(name), FailsWith(v1::INVALID_DATA, "part name"));
  }
  EXPECT_THAT(start()->Seal(version, {}), FailsWith(v1::NOTHING_WRITTEN, "nothing"));

  auto upload = start();
  ASSERT_OK(upload->StartPart("a"));
  EXPECT_THAT(upload->StartPart("a"), FailsWith(v1::INVALID_DATA, "twice"));
  upload = start();
  ASSERT_OK(upload->Append("0123456789"));
  EXPECT_THAT(upload->Append("!"), FailsWith(v1::LIMIT_EXCEEDED, "10 bytes"));
  EXPECT_THAT(upload->Seal(version, {}), FailsWith(v1::LIMIT_EXCEEDED, "10 bytes"));
  upload.reset();
  EXPECT_THAT(Tree(staging_), IsEmpty());
}

TEST_F(FilesTest, AFullDiskChangesNothing) {
  PublishOnAnotherDevice();
  Load(NewVersion("t"), {{"", "old"}});
  Version version = Stage(NewVersion("t"), {{"", std::string(8192, 'x')}});
  Version second = version;

  // A limit on the size of files fails a write midway, as a full disk does.
  rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {4096, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status statuses[] = {
      backend().Prepare(version), backend().Seal(second, {}),
      (*backend().StartUpload(version))->Append(std::string(8192, 'y'))};
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_THAT(statuses, ::testing::Each(FailsWith(v1::NO_SPACE, "cannot")));
  EXPECT_EQ(Tree(published_), (Files{{"t.csv", "old"}}));
  ASSERT_OK(backend().Prepare(version));
  ASSERT_OK(Publish(version));
  EXPECT_EQ(ReadFile(published_ / "t.csv").size(), 8192);
}

TEST_F(FilesTest, AnOutsideWriterConflicts) {
  for (const char* name : {"published/t.csv", "published/t.csv", "published/t.parquet"}) {
    const Version version = Ready(NewVersion("t"), {{"", "ours"}});
    const fs::path theirs = home_.Write(name, ReadFile(home_.path() / name) + "more");
    EXPECT_THAT(Publish(version), FailsWith(v1::CONFLICT, theirs.native()));
  }
  EXPECT_EQ(ReadFile(published_ / "t.csv"), "moremore");
}

TEST_F(FilesTest, AContextGivenLateHasItsOwnBase) {
  Load(NewVersion("t", {{"ds", "1"}}), {{"", "old"}});
  Version version = Stage(NewVersion("t"), {{"", "new"}});
  (*version.mutable_context())["ds"] = "1";
  ASSERT_OK(backend().Retarget(version));
  ASSERT_OK(backend().Prepare(version));
  ASSERT_OK(Publish(version));
  EXPECT_EQ(ReadFile(published_ / "t/ds=1/data.csv"), "new");
}

TEST_F(FilesTest, AGroupStoppedAtAnyStepEndsWhole) {
  const Files before = {{"a.csv", "0"}, {"b.parquet/p", "0"}, {"c.csv", "0"}};
  const Files after = {{"a.parquet", "1"}, {"b.parquet/q", "1"}, {"c.csv", "1"}};
  for (const auto& [step, lands] : std::map<std::string, bool>{{"before_rename", false},
                                                               {"after_rename", true},
                                                               {"before_exchange", true},
                                                               {"before_removing_old_format", true},
                                                               {"before_publish_sync", true}}) {
    SCOPED_TRACE(step);
    fs::remove_all(published_);
    for (const auto& [name, content] : before) home_.Write("published/" + name, content);
    std::vector<Version> group = {Parquet("a"), Parquet("b"), NewVersion("c")};
    for (int i = 0; i < 3; ++i) {
      group[i].set_session_id(std::string(24, '1' + i));
      group[i] = Ready(group[i], {{i == 1 ? "q" : "", "1"}});
    }
    ArmFailpoints(absl::StrCat("files.", step, "=error"));
    EXPECT_THAT(backend().Publish(group), FailsWith(v1::BACKEND_UNAVAILABLE, step));
    std::ranges::reverse(group);
    EXPECT_EQ(backend().Recover(group), absl::StatusOr<bool>(lands));
    EXPECT_EQ(backend().Publish(group).ok(), lands);
    for (const Version& version : group) ASSERT_OK(backend().Discard(version));
    EXPECT_EQ(Tree(published_), lands ? after : before);
  }
}

TEST_F(FilesTest, OverlappingCallsNeverSwapAFolderBack) {
  Load(Parquet("t"), {{"p", "start"}});
  std::string expected = "start";
  for (int round = 0; round < 40; ++round) {
    const Version version = Ready(Parquet("t"), {{"p", absl::StrCat(round)}});
    std::atomic<int> successes = 0;
    {
      std::vector<std::jthread> daemons(4);
      for (auto& daemon : daemons)
        daemon = std::jthread([&] { successes += Publish(version).ok(); });
    }
    Version copy = version;
    ASSERT_OK_AND_ASSIGN(const bool landed, backend().Recover({&copy, 1}));
    EXPECT_EQ(landed, successes > 0);
    if (landed) expected = absl::StrCat(round);
    ASSERT_OK(backend().Discard(version));
    ASSERT_EQ(Tree(published_), (Files{{"t.parquet/p", expected}}));
  }
}

TEST_F(FilesTest, ATablesFolderMayBeAnotherFileSystem) {
  fs::create_directories(published_);
  fs::create_directory_symlink(other_device_.path(), published_ / "t");
  Load(NewVersion("t", {{"ds", "1"}}), {{"", "a"}});
  Ready(NewVersion("t", {{"ds", "2"}}), {{"", "orphan"}});
  ASSERT_OK(backend().Sweep(absl::InfiniteFuture(), [](auto) { return false; }));
  EXPECT_EQ(Tree(other_device_.path()), (Files{{"ds=1/data.csv", "a"}}));
}

TEST_F(FilesTest, ASweepTakesOnlyWhatSessionsStaged) {
  home_.Write("staging/notes.tollkeeper-draft.csv", "kept");
  const Version orphan = Stage(NewVersion("t"), {{"", "a"}});
  ASSERT_OK_AND_ASSIGN(const auto removed,
                       backend().Sweep(absl::InfiniteFuture(), [](auto) { return false; }));
  EXPECT_THAT(removed, ElementsAre(fs::path(orphan.sealed_ref()).parent_path(), orphan.ref()));
  EXPECT_EQ(Tree(staging_), (Files{{"notes.tollkeeper-draft.csv", "kept"}}));
}

TEST_F(FilesTest, AReplicaSaysWhichFolderIsNotShared) {
  const test::ScratchFolder second_home;
  const std::string staging = absl::StrCat("backends.files.staging = '", staging_.native(), "'\n");
  const std::string publish =
      absl::StrCat("backends.files.publish = '", published_.native(), "'\n");
  Version version = Ready(NewVersion("t"), {{"", "a"}});

  ASSERT_OK_AND_ASSIGN(Registry replica, OpenRegistry(second_home.path(), publish));
  const auto second = [&] { return *replica.Find("files"); };
  EXPECT_THAT(second()->Seal(version, {}), FailsWith(v1::STORAGE_NOT_SHARED, "staging"));
  EXPECT_THAT(second()->Locate(version), FailsWith(v1::STORAGE_NOT_SHARED, "staging"));

  ASSERT_OK_AND_ASSIGN(replica, OpenRegistry(second_home.path(), staging));
  EXPECT_THAT(second()->Prepare(version), FailsWith(v1::STORAGE_NOT_SHARED, "published"));
  EXPECT_THAT(second()->Recover({&version, 1}), FailsWith(v1::STORAGE_NOT_SHARED, "published"));

  ASSERT_OK_AND_ASSIGN(replica, OpenRegistry(second_home.path(), staging + publish));
  ASSERT_OK(second()->Prepare(version));
  ASSERT_OK(second()->Publish({&version, 1}));
  EXPECT_EQ(ReadFile(published_ / "t.csv"), "a");
}

}  // namespace
}  // namespace tollkeeper::backends
