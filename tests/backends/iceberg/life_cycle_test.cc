#include <atomic>
#include <functional>
#include <thread>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "tests/backends/iceberg/lake.h"
#include "tests/http/fake_server.h"
#include "tests/support/status.h"

namespace tollkeeper::backends::iceberg {
namespace {

using test::FailsWith;
using test::HttpAnswer;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::UnorderedElementsAre;

// db.t holds [1].
class LakeTest : public testing::Test {
 protected:
  LakeTest() {
    lake_.Create("db.t");
    base_ = lake_.Commit("db.t", "main", {first_});
  }

  Version Stage(Backend& backend, int64_t id, const std::string& table = "db.t") {
    Version version = Begin(backend, table);
    lake_.Commit(table, version.ref(), {lake_.Ids({id})});
    CHECK_OK(backend.Seal(version, {}));
    return version;
  }

  void Move(const std::string& ref, int64_t snapshot) {
    lake_.Patch(
        "db.t",
        absl::StrCat(R"({"refs": {")", ref, R"(": {"snapshot-id": )", snapshot, "}}",
                     ref == "main" ? absl::StrCat(R"(, "current-snapshot-id": )", snapshot) : "",
                     "}"));
  }

  using Script = std::function<std::string(const std::string& head, const std::string& body)>;

  // What it answers replaces the lake's answer, unless that is kPass.
  void Intercept(Script script) {
    const std::scoped_lock lock(mutex_);
    script_ = std::move(script);
  }

  static constexpr char kPass[] = "pass";
  Lake lake_;
  const Entry first_ = lake_.Ids({1});
  int64_t base_ = 0;
  std::mutex mutex_;
  Script script_;
  test::FakeServer rest_{[this](const std::string& head, const std::string& body) {
    const std::scoped_lock lock(mutex_);
    const std::string answer = script_ ? script_(head, body) : kPass;
    return answer == kPass ? lake_.Serve(head, body) : answer;
  }};
};

// On the SQL catalog, and on REST.
class LifeCycle : public LakeTest, public testing::WithParamInterface<bool> {
 protected:
  Backend& backend_ = lake_.Open("", GetParam() ? rest_.url() : "");
};
INSTANTIATE_TEST_SUITE_P(Catalogs, LifeCycle, testing::Bool());

TEST_P(LifeCycle, KeepsTheContract) { lake_.ExpectContractHolds(backend_); }

TEST(PostgresCatalog, KeepsTheContract) {
  REQUIRE_PART(!test::PostgresUrl().empty(), "PostgreSQL");
  const std::string name = "iceberg_" + RandomId();
  ASSERT_OK_AND_ASSIGN(const auto admin, Connection::Open({test::PostgresUrl() + "/postgres"}));
  ASSERT_OK(admin->Run(("CREATE DATABASE " + name).c_str(), {}));
  const std::string url = test::PostgresUrl() + "/" + name;
  Lake lake(url);
  lake.ExpectContractHolds(
      lake.Open("", absl::StrReplaceAll(url, {{"postgresql:", "postgresql+psycopg2:"}})));
}

TEST_P(LifeCycle, PublishesEveryCommitBeforeTheSealAndNoneAfter) {
  lake_.Patch("db.t", R"({"novel": [1], "refs": {"main": {"min-snapshots-to-keep": 7}}})");
  Version version = Begin(backend_, "db.t");
  EXPECT_EQ(version.ref(), "tollkeeper-" + version.session_id());
  lake_.Commit("db.t", version.ref(), {lake_.Ids({2})});
  const int64_t sealed = lake_.Commit("db.t", version.ref(), {lake_.Ids({3})});
  ASSERT_OK(backend_.Seal(version, {}));
  lake_.Commit("db.t", version.ref(), {lake_.Ids({66})});
  ASSERT_OK(backend_.Seal(version, {}));
  ASSERT_OK(Finish(backend_, version));

  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1, 2, 3));
  EXPECT_EQ(version.published_ref(), absl::StrCat(sealed));
  EXPECT_FALSE(version.target().replaces());
  EXPECT_THAT(lake_.Refs("db.t"), ElementsAre("main"));
  EXPECT_EQ(lake_.Metadata("db.t")["novel"].Text(), "[1]");
  EXPECT_EQ(lake_.Metadata("db.t")["refs"]["main"]["min-snapshots-to-keep"].Integer(), 7);
}

TEST_P(LifeCycle, LetsOneOfManyRacingAppendsWin) {
  std::vector<Version> versions;
  for (int id = 2; id < 8; ++id) versions.push_back(Stage(backend_, id));
  std::vector<absl::Status> results(versions.size());
  {
    std::vector<std::jthread> threads(versions.size());
    for (size_t i = 0; i < versions.size(); ++i) {
      threads[i] = std::jthread([&, i] { results[i] = Finish(backend_, versions[i]); });
    }
  }
  const auto winner = std::ranges::find(results, absl::OkStatus());
  ASSERT_NE(winner, results.end());
  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1, 2 + (winner - results.begin())));
  results.erase(winner);
  EXPECT_THAT(results, testing::Each(FailsWith(v1::CONFLICT, "changed while")));
}

TEST_P(LifeCycle, ConflictsWithWhateverChangedTheTable) {
  Version outrun = Stage(backend_, 2);
  ASSERT_OK(backend_.Prepare(outrun));
  lake_.Commit("db.t", "main", {lake_.Ids({3})});
  EXPECT_THAT(backend_.Publish({&outrun, 1}), FailsWith(v1::CONFLICT, "main is now at"));

  Version rewound = Stage(backend_, 4);
  Move("main", base_);
  EXPECT_THAT(Finish(backend_, rewound), FailsWith(v1::CONFLICT, "main is now at"));

  Version altered = Stage(backend_, 5);
  lake_.ChangeSchema("db.t", R"([{"id": 1, "name": "key", "type": "long"}])");
  EXPECT_THAT(Finish(backend_, altered), FailsWith(v1::CONFLICT, "schema"));

  Version discarded = Stage(backend_, 6);
  ASSERT_OK(backend_.Discard(discarded));
  EXPECT_THAT(Finish(backend_, discarded), FailsWith(v1::CONFLICT, "branch"));

  Version replaced = Stage(backend_, 7);
  lake_.Patch("db.t", R"({"table-uuid": "another"})");
  EXPECT_THAT(Finish(backend_, replaced), FailsWith(v1::CONFLICT, "replaced"));
  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1));
}

TEST_P(LifeCycle, SealsOnlyAFastForward) {
  Version version = Begin(backend_, "db.t");
  EXPECT_THAT(backend_.Seal(version, {}), FailsWith(v1::NOTHING_WRITTEN, version.ref()));
  ASSERT_OK(backend_.Discard(version));
  lake_.Commit("db.t", version.ref(), {lake_.Ids({2})});
  EXPECT_THAT(backend_.Seal(version, {}), FailsWith(v1::INVALID_DATA, "does not descend"));
}

TEST_P(LifeCycle, OpeningTwiceKeepsTheFirstBase) {
  Version version = Begin(backend_, "db.t");
  lake_.Commit("db.t", "main", {lake_.Ids({3})});
  ASSERT_OK(backend_.Create(version));
  lake_.Commit("db.t", version.ref(), {lake_.Ids({2})});
  ASSERT_OK(backend_.Seal(version, {}));
  EXPECT_THAT(Finish(backend_, version), FailsWith(v1::CONFLICT, "changed while"));
}

TEST_P(LifeCycle, RecognisesAPublishAfterMainMovedOnAndItsSnapshotExpired) {
  Version version = Stage(backend_, 2);
  ASSERT_OK(Finish(backend_, version));
  lake_.Commit("db.t", "main", {lake_.Ids({3})});
  lake_.Patch("db.t", R"({"snapshots": []})");
  EXPECT_EQ(backend_.Recover({&version, 1}), absl::StatusOr<bool>(true));
}

TEST_P(LifeCycle, FindsTablesByTheirUsualSpellings) {
  lake_.Create("default.odd name?");
  EXPECT_THAT(Begin(backend_, "Odd Name?").state(), Contains(Pair("table", "default.odd name?")));
  EXPECT_THAT(backend_.LocatePublished("odd name?", {}),
              FailsWith(v1::NOT_FOUND, "not been loaded"));
  Version missing = NewVersion("db.missing");
  EXPECT_THAT(backend_.Create(missing), FailsWith(v1::NOT_FOUND, "no table db.missing"));
  EXPECT_OK(backend_.Discard(missing));
}

TEST_P(LifeCycle, SweepsOnlyItsOwnRefsEvenOnABusyTable) {
  const Version orphan = Begin(backend_, "db.t");
  Move("tollkeeper-notes", base_);
  Move(orphan.ref() + "-mine", base_);
  lake_.Patch("db.t", R"({"last-updated-ms": 99999999999999})");
  const auto nobody = [](std::string_view) { return false; };
  EXPECT_THAT(*backend_.Sweep(absl::Now(), nobody), IsEmpty());
  EXPECT_THAT(*backend_.Sweep(absl::Now(), nobody), ElementsAre(orphan.ref() + " of db.t"));
  EXPECT_THAT(lake_.Refs("db.t"), testing::SizeIs(3));
}

TEST_F(LakeTest, SaysWhichContextsLostTheirRows) {
  Backend& backend = lake_.Open();
  lake_.Create("db.days", R"([{"id": 1, "name": "ds", "type": "string"}])");
  std::vector<Entry> days;
  for (const char* day : {"mon", "tue"}) {
    days.push_back({.url = day, .rows = 1, .null_counts = {{1, 0}}, .bounds = {{1, {day, day}}}});
  }
  lake_.Commit("db.days", "main", days);
  const auto overwrite = [&](const std::vector<Entry>& removed) {
    Version version = Begin(backend, "db.days", {{"ds", "mon"}, {"run", "2"}});
    lake_.Commit("db.days", version.ref(), {}, removed);
    return version;
  };
  Version one = overwrite({days[0]});
  ASSERT_OK(backend.Seal(one, {}));
  EXPECT_TRUE(one.target().replaces());
  EXPECT_THAT(one.target().partition(), UnorderedElementsAre(Pair("ds", "mon")));

  Version all = overwrite(days);
  ASSERT_OK(backend.Seal(all, {}));
  EXPECT_TRUE(all.target().replaces());
  EXPECT_THAT(all.target().partition(), IsEmpty());

  Version append = overwrite({days[0]});
  append.set_mode(v1::WRITE_MODE_APPEND);
  EXPECT_THAT(backend.Seal(append, {}), FailsWith(v1::INVALID_DATA, "only append"));
}

TEST_F(LakeTest, SqlCatalogKeepsTheLogsAndTrimsThem) {
  Backend& backend = lake_.Open();
  lake_.Patch("db.t", R"({"properties": {"write.metadata.previous-versions-max": "1",
                          "write.metadata.delete-after-commit.enabled": "true"}})");
  for (int commits = 0; commits < 4; ++commits) Begin(backend, "db.t");
  const Json metadata = lake_.Metadata("db.t");
  ASSERT_EQ(metadata["metadata-log"].Items().size(), 1);
  const std::string previous = metadata["metadata-log"].Items()[0]["metadata-file"].String();
  EXPECT_THAT(previous, HasSubstr("/metadata/00002-"));
  // The current file and the previous one.
  const auto folder = std::filesystem::path(previous.substr(7)).parent_path();
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder)), 2);

  Version version = Stage(backend, 2);
  ASSERT_OK(Finish(backend, version));
  EXPECT_EQ(lake_.Metadata("db.t")["snapshot-log"].Items().back()["snapshot-id"].Text(),
            version.published_ref());
}

TEST_F(LakeTest, SqlCatalogWritesNothingThatItShouldNot) {
  Backend& backend = lake_.Open();
  const std::string outside = lake_.folder().path() / "outside";
  lake_.Create("db.astray", kIdColumn, absl::StrCat(R"({"location": ")", outside, "\"}"));
  Version astray = NewVersion("db.astray");
  EXPECT_THAT(backend.Create(astray), FailsWith(v1::UNSUPPORTED, "outside the locations"));
  EXPECT_FALSE(std::filesystem::exists(outside));

  Version version = NewVersion("db.t");
  lake_.Patch("db.t", R"({"metadata-log": 5})");
  EXPECT_THAT(backend.Create(version), FailsWith(v1::INVALID_DATA, "malformed"));
  lake_.Patch("db.t", R"({"format-version": 9})");
  EXPECT_THAT(backend.Create(version), FailsWith(v1::UNSUPPORTED, "format version 9"));
}

TEST_F(LakeTest, RefusesBadSettings) {
  const std::pair<std::string, std::string> cases[] = {
      {"warehouse = '/w'", "catalog is required"},
      {"catalog = 'mysql://db'\nwarehouse = '/w'", "catalog must be"},
      {"catalog = 'c.db'\nwarehouse = 'gs://w'", "warehouse must be"},
      {"catalog = 'http://127.0.0.1'\nwarehouse = 'name'", "locations is required"},
      {"catalog = 'http://127.0.0.1'\nwarehouse = '/w'\ntoken = 'x'", "is a credential"},
      {"catalog = 'http://127.0.0.1'\nwarehouse = '/w'\nclient_id = 'x'", "goes with"},
      {"catalog = 'c.db'\nwarehouse = '/w'\nengine = 'trino'", "engine names no"}};
  for (const auto& [toml, words] : cases) {
    EXPECT_THAT(OpenRegistry(lake_.folder().path(), "[backends.b]\nkind = 'iceberg'\n" + toml),
                FailsWith(v1::INVALID_ARGUMENT, words));
  }
  const std::string absent = lake_.folder().path() / "absent.db";
  EXPECT_THAT(lake_.Open("", "sqlite:///" + absent).Probe(),
              FailsWith(v1::BACKEND_UNAVAILABLE, absent));
  EXPECT_FALSE(std::filesystem::exists(absent));
}

class Rest : public LakeTest {
 protected:
  Backend& backend_ = lake_.Open("", rest_.url());
};

TEST_F(Rest, SettlesACommitWhoseAnswerWasLost) {
  std::vector<int64_t> expected = {1};
  for (const std::string& answer : {std::string(), HttpAnswer(500, ""), HttpAnswer(503, ""),
                                    HttpAnswer(504, ""), HttpAnswer(200, "<html>")}) {
    for (const bool lands : {false, true}) {
      Version version = Stage(backend_, expected.back() + 1);
      ASSERT_OK(backend_.Prepare(version));
      // The catalog stays out of reach from the commit on.
      int posts = 0;
      Intercept([&](const std::string& head, const std::string& body) -> std::string {
        const bool commits = head.starts_with("POST");
        if (!commits) return posts == 0 ? kPass : HttpAnswer(400, "");
        if (++posts == 1 && lands) lake_.Serve(head, body);
        return answer;
      });
      EXPECT_THAT(backend_.Publish({&version, 1}), FailsWith(v1::BACKEND_UNAVAILABLE, "catalog"));
      Intercept(nullptr);
      EXPECT_EQ(posts, 1);
      EXPECT_EQ(backend_.Recover({&version, 1}), absl::StatusOr<bool>(lands));
      if (lands) expected.push_back(expected.back() + 1);
      EXPECT_EQ(lake_.ReadIds("db.t"), expected);
    }
  }
}

TEST_F(Rest, LooksBeforeItCommitsASecondTime) {
  for (const bool lands : {false, true}) {
    Version version = Stage(backend_, 2);
    ASSERT_OK(backend_.Prepare(version));
    int posts = 0;
    Intercept([&](const std::string& head, const std::string& body) -> std::string {
      if (!head.starts_with("POST") || ++posts > 1) return kPass;
      if (lands) lake_.Serve(head, body);
      return "";
    });
    EXPECT_OK(backend_.Publish({&version, 1}));
    Intercept(nullptr);
    EXPECT_EQ(posts, lands ? 1 : 2);
  }
  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1, 2, 2));
}

TEST_F(Rest, ADelayedCommitCannotLandAfterRecovery) {
  Version version = Stage(backend_, 2);
  ASSERT_OK(backend_.Prepare(version));
  std::pair<std::string, std::string> delayed;
  Intercept([&](const std::string& head, const std::string& body) -> std::string {
    if (!head.starts_with("POST")) return kPass;
    delayed = {head, body};
    return "";
  });
  EXPECT_FALSE(backend_.Publish({&version, 1}).ok());
  Intercept(nullptr);
  EXPECT_EQ(backend_.Recover({&version, 1}), absl::StatusOr<bool>(false));
  ASSERT_OK(backend_.Prepare(version));
  EXPECT_THAT(lake_.Serve(delayed.first, delayed.second), HasSubstr("409"));
  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1));
  EXPECT_OK(backend_.Publish({&version, 1}));
}

TEST_F(Rest, AssertsMainAndTheSchemaInTheCommitItself) {
  const std::function<void()> rivals[] = {
      [&] { lake_.Commit("db.t", "main", {first_}); },
      [&] { lake_.ChangeSchema("db.t", kIdColumn); },
      [&] { lake_.Patch("db.t", R"({"table-uuid": "another"})"); }};
  for (const auto& rival : rivals) {
    Version version = Stage(backend_, 2);
    ASSERT_OK(backend_.Prepare(version));
    Intercept([&](const std::string& head, const std::string&) {
      if (head.starts_with("POST")) rival();
      return kPass;
    });
    EXPECT_THAT(backend_.Publish({&version, 1}), FailsWith(v1::CONFLICT, "db.t"));
    Intercept(nullptr);
  }
  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1, 1));
}

TEST_F(Rest, RepeatsWhatTheServerInvites) {
  Version version = Stage(backend_, 2);
  int requests = 0;
  Intercept([&](const std::string& head, const std::string&) -> std::string {
    if (++requests % 2 == 0) return kPass;
    return head.starts_with("GET") ? HttpAnswer(502, "")
                                   : HttpAnswer(503, "", "Retry-After: 0\r\n");
  });
  EXPECT_OK(Finish(backend_, version));
  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1, 2));
}

TEST_F(Rest, DoesNotTakeAProxysNotFoundForADroppedTable) {
  Version version = Stage(backend_, 2);
  ASSERT_OK(Finish(backend_, version));
  Intercept([](auto&, auto&) { return HttpAnswer(404, "no such route"); });
  EXPECT_THAT(backend_.Recover({&version, 1}), FailsWith(v1::BACKEND_UNAVAILABLE, "404"));
}

TEST_F(Rest, RefusesAGroupWithoutTransactions) {
  Intercept([](const std::string& head, const std::string&) -> std::string {
    if (!head.contains("/config")) return kPass;
    return HttpAnswer(200, R"({"defaults": {"prefix": "p/q"}, "endpoints": ["GET /v1/config"]})");
  });
  lake_.Create("db.u");
  std::vector group = {Stage(backend_, 2), Stage(backend_, 3, "db.u")};
  EXPECT_FALSE(backend_.Describe().publishes_groups());
  for (Version& version : group) ASSERT_OK(backend_.Prepare(version));
  EXPECT_THAT(backend_.Publish(group), FailsWith(v1::UNSUPPORTED, "no transactions"));
  EXPECT_THAT(lake_.ReadIds("db.t"), ElementsAre(1));
}

TEST_F(Rest, FinishesATransactionThatTheServerLeftHalfDone) {
  lake_.Create("db.u");
  std::vector group = {Stage(backend_, 2), Stage(backend_, 3, "db.u")};
  for (Version& version : group) ASSERT_OK(backend_.Prepare(version));
  ASSERT_OK(backend_.Publish({group.data(), 1}));
  EXPECT_EQ(backend_.Recover(group), absl::StatusOr<bool>(true));
  EXPECT_THAT(lake_.ReadIds("db.u"), ElementsAre(3));
}

TEST_F(Rest, SendsABearerTokenAndNeverShowsIt) {
  lake_.folder().Write("token", "s3cret\n");
  Intercept([](const std::string& head, const std::string&) {
    EXPECT_THAT(head, HasSubstr("GET /v1/config?warehouse=file%3A%2F%2F"));
    EXPECT_THAT(head, HasSubstr("Authorization: Bearer s3cret\r\n"));
    return HttpAnswer(401, R"({"error": {"message": "s3cret is wrong"}})");
  });
  EXPECT_THAT(lake_.Open("token_file = 'token'", rest_.url()).Probe(),
              FailsWith(v1::BACKEND_UNAVAILABLE, "401: *** is wrong"));
}

TEST_F(Rest, RenewsAnOAuthTokenWhenItIsRefused) {
  lake_.folder().Write("secret", "a&b");
  std::atomic<int> granted = 0;
  std::atomic<int> valid = 1;
  Intercept([&](const std::string& head, const std::string& body) -> std::string {
    if (!head.starts_with("POST /v1/oauth/tokens ")) {
      return head.contains(absl::StrCat("Bearer t", valid.load())) ? kPass : HttpAnswer(419, "");
    }
    EXPECT_EQ(body, "grant_type=client_credentials&client_id=me&client_secret=a%26b&scope=catalog");
    EXPECT_THAT(head, Not(HasSubstr("Bearer")));
    return HttpAnswer(200,
                      absl::StrCat(R"({"expires_in": 3600, "access_token": "t)", ++granted, "\"}"));
  });
  Backend& backend = lake_.Open("client_id = 'me'\nclient_secret_file = 'secret'", rest_.url());
  Version version = Stage(backend, 2);
  EXPECT_EQ(granted, 1);
  valid = 2;
  EXPECT_OK(Finish(backend, version));
  EXPECT_EQ(granted, 2);
}

}  // namespace
}  // namespace tollkeeper::backends::iceberg
