#include <future>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "server/backends/postgres/database.h"
#include "server/base/failpoint.h"
#include "tests/backends/support.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace tollkeeper::backends {
namespace {

using postgres::Transaction;
using test::FailsWith;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr auto kAppend = v1::WRITE_MODE_APPEND;
constexpr auto kReplaceContext = v1::WRITE_MODE_REPLACE_CONTEXT;
const std::map<std::string, std::string> kDay1 = {{"ds", "2026-01-01"}};
const std::map<std::string, std::string> kDay2 = {{"ds", "2026-01-02"}};

// A database of its own, set up with the roles that docs/backends.md recommends.
class PostgresTest : public ::testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_PART(!test::PostgresUrl().empty(), "PostgreSQL server");
    // CREATE DATABASE cannot run in a transaction.
    CHECK_OK(Connect("postgres", "postgres")->Transact([&](Transaction& sql) {
      CHECK_OK(sql.Run(R"(DO $$BEGIN CREATE ROLE gate LOGIN; CREATE ROLE etl LOGIN;
          CREATE ROLE auditor LOGIN; EXCEPTION WHEN duplicate_object THEN END$$; COMMIT)"));
      CHECK_OK(sql.Run("CREATE DATABASE " + name_));
      return sql.Run("BEGIN");
    }));
    ASSERT_OK(Run("postgres", R"(CREATE SCHEMA tollkeeper AUTHORIZATION gate;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT, INSERT, DELETE ON TABLES TO gate;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO auditor;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT USAGE ON SEQUENCES TO etl;
        CREATE TABLE sales (id int PRIMARY KEY, ds date);
        INSERT INTO sales VALUES (1, '2026-01-01'), (2, '2026-01-02'), (3, NULL))"));
    ASSERT_OK(Configure("schema = 'public'"));
  }

  void TearDown() override { ArmFailpoints(""); }

  std::string Url(std::string_view role, std::string_view database) const {
    return absl::StrCat(
        absl::StrReplaceAll(test::PostgresUrl(), {{"postgres@", absl::StrCat(role, "@")}}), "/",
        database);
  }

  absl::Status Configure(std::string_view keys) {
    registry_ = OpenRegistry(
        home_.path(), absl::StrCat("connections.gate.url = '", Url("gate", name_),
                                   "'\nconnections.audits.url = '", Url("auditor", name_), R"('
            backends.through = {kind = "passthrough", connection = "gate"}
            [backends.dw]
            kind = "postgres"
            connection = "gate"
            engine = "audits"
            writers = ["etl"]
            )",
                                   keys));
    return registry_.status();
  }

  std::unique_ptr<postgres::Database> Connect(std::string_view role, std::string_view database) {
    settings::Settings settings;
    CHECK_OK(settings.AddToml(absl::StrCat("c.url = '", Url(role, database), "'"), "test.toml"));
    return *postgres::Database::Open(settings["c"], absl::Seconds(10));
  }

  absl::Status As(std::string_view role, absl::FunctionRef<absl::Status(Transaction&)> body) {
    return Connect(role, name_)->Transact(body);
  }

  absl::Status Run(std::string_view role, const std::string& script) {
    return As(role, [&](Transaction& sql) { return sql.Run(script); });
  }

  // Such as "1 2 3".
  static std::string Ids(Transaction& sql, std::string_view from) {
    const auto ids =
        sql.Value(absl::StrCat("SELECT string_agg(id::text, ' ' ORDER BY id) FROM ", from));
    return ids.value_or(std::string(ids.status().message()));
  }

  std::string Ids(std::string_view from, std::string_view role = "postgres") {
    std::string ids;
    As(role, [&](Transaction& sql) {
      ids = Ids(sql, from);
      return absl::OkStatus();
    }).IgnoreError();
    return ids;
  }

  // What an audit of the scope would read.
  std::string Ids(const Version& version, v1::Scope scope) {
    const auto source = *backend().Locate(version);
    const auto rows = std::get<WarehouseRows>(*source->Open(source->Resolve(scope), ""));
    EXPECT_EQ(rows.connection, "audits");
    return Ids(rows.select.empty() ? absl::StrJoin(rows.table, ".") : "(" + rows.select + ") t",
               "auditor");
  }

  Backend& backend() { return **registry_->Find("dw"); }

  Version Write(Version version, std::string_view values) {
    CHECK_OK(backend().Create(version));
    CHECK_OK(Run("etl", absl::StrCat("INSERT INTO ", version.ref(), " ", values)));
    return version;
  }

  Version Ready(Version version, std::string_view values) {
    version = Write(std::move(version), values);
    CHECK_OK(backend().Seal(version, {}));
    CHECK_OK(backend().Prepare(version));
    return version;
  }

  absl::Status Publish(Version version) { return backend().Publish({&version, 1}); }
  absl::StatusOr<bool> Recover(Version version) { return backend().Recover({&version, 1}); }
  absl::Status Create(Version version) { return backend().Create(version); }

  // Returns once another connection waits for a lock.
  void AwaitBlocked() {
    for (int tries = 0; Ids("(SELECT 1 AS id FROM pg_locks WHERE NOT granted) t").empty();
         ++tries) {
      ASSERT_LT(tries, 1000);
      absl::SleepFor(absl::Milliseconds(5));
    }
  }

  const std::string name_ = "backends_" + RandomId();
  test::ScratchFolder home_;
  absl::StatusOr<Registry> registry_;
};

TEST_F(PostgresTest, KeepsTheContractAndLeavesNothing) {
  ASSERT_OK(Run("postgres", "GRANT CREATE ON SCHEMA public TO gate"));
  ASSERT_OK(Configure(""));
  ExpectContractHolds(backend(),
                      {"an upload is verified and published", "a revert restores the earlier rows",
                       "a revert is recovered like any publish"});
  EXPECT_EQ(Ids("(SELECT tablename AS id FROM pg_tables WHERE tableowner = 'gate') t"), "versions");
  ASSERT_OK(backend().Sweep(absl::InfiniteFuture(), [](auto) { return false; }));
  EXPECT_EQ(Ids("(SELECT count(*) AS id FROM tollkeeper.versions) t"), "0");
}

TEST_F(PostgresTest, PassthroughKeepsWhatItClaimsOfTheContract) {
  Backend& through = **registry_->Find("through");
  EXPECT_THAT(RunContract(through).rules(1).details(), HasSubstr("cannot make a scratch table"));
  ASSERT_OK(Run("postgres", "GRANT CREATE ON SCHEMA public TO gate"));
  std::vector<std::string> passed;
  const v1::TestBackendResponse response = RunContract(through);
  for (const auto& rule : response.rules()) {
    if (rule.passed()) passed.push_back(rule.name());
  }
  EXPECT_TRUE(response.passed());
  EXPECT_THAT(passed,
              ElementsAre(HasSubstr("reached"), HasSubstr("written rows"), HasSubstr("a replace"),
                          HasSubstr("an append"), HasSubstr("audit"), HasSubstr("repeated publish"),
                          HasSubstr("repeated append")));
}

TEST_F(PostgresTest, ScopesShowTheRowsThatWillStay) {
  const std::string values = "VALUES (7, '2026-01-01')";
  using Expected = std::tuple<v1::WriteMode, std::string, std::string>;
  for (const auto& [mode, context, target] :
       {Expected{v1::WRITE_MODE_REPLACE, "7", "7"}, Expected{kAppend, "1 7", "1 2 3 7"},
        Expected{kReplaceContext, "7", "2 3 7"}}) {
    const Version version = Ready(NewVersion("Sales", kDay1, mode), values);
    EXPECT_EQ(Ids(version, v1::SCOPE_WRITTEN), "7");
    EXPECT_EQ(Ids(version, v1::SCOPE_CONTEXT), context);
    EXPECT_EQ(Ids(version, v1::SCOPE_TARGET), target);
  }
  const auto source =
      *backend().Locate(Ready(NewVersion("sales", {{"run", "4"}}, kAppend), values));
  EXPECT_THAT(source->Notes(), ElementsAre(HasSubstr("no columns: run")));
  EXPECT_THAT(source->Open(v1::SCOPE_TARGET, "gate"), FailsWith(v1::INVALID_ARGUMENT, "audits"));
}

TEST_F(PostgresTest, ContextsAreReplacedApartAndIdempotently) {
  const Version first =
      Ready(NewVersion("sales", kDay1, kReplaceContext), "VALUES (7, '2026-01-01')");
  const Version same_day =
      Ready(NewVersion("sales", {{"DS", "20260101"}}, kReplaceContext), "VALUES (9, '2026-01-01')");
  ASSERT_OK(
      Publish(Ready(NewVersion("sales", kDay2, kReplaceContext), "VALUES (8, '2026-01-02')")));
  ASSERT_OK(Publish(first));
  EXPECT_THAT(Publish(same_day), FailsWith(v1::CONFLICT, "changed"));
  ASSERT_OK(
      Publish(Ready(NewVersion("sales", kDay1, kReplaceContext), "VALUES (7, '2026-01-01')")));
  EXPECT_EQ(Ids("sales"), "3 7 8");
}

TEST_F(PostgresTest, AContextMustSelectExactlyTheWrittenRows) {
  EXPECT_THAT(Create(NewVersion("sales", {{"day", "1"}}, kReplaceContext)),
              FailsWith(v1::INVALID_NAME, "no column"));
  EXPECT_THAT(Create(NewVersion("sales", {{"ds", "' OR true --"}}, kReplaceContext)),
              FailsWith(v1::INVALID_NAME, "does not fit"));
  EXPECT_THAT(Create(NewVersion("sales", {{"ds", "2026-01-01T10:00:00"}}, kReplaceContext)),
              FailsWith(v1::INVALID_NAME, "does not fit"));

  Version version =
      Write(NewVersion("sales", kDay1, kReplaceContext), "VALUES (7, '2026-01-01'), (8, NULL)");
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::INVALID_DATA, "1 of the written rows"));
  ASSERT_OK(Run("etl", "DELETE FROM " + version.ref() + " WHERE id = 8"));
  EXPECT_OK(backend().Seal(version, {}));

  Version late = Write(NewVersion("sales", {}, kReplaceContext), "VALUES (7, '2026-01-01')");
  ASSERT_OK(backend().Seal(late, {}));
  EXPECT_THAT(backend().Prepare(late), FailsWith(v1::INVALID_ARGUMENT, "has none"));
  (*late.mutable_context())["ds"] = "2026-01-02";
  EXPECT_THAT(backend().Retarget(late), FailsWith(v1::INVALID_DATA, "2026-01-02"));
  (*late.mutable_context())["ds"] = "2026-01-01";
  ASSERT_OK(backend().Retarget(late));
  ASSERT_OK(backend().Prepare(late));
  ASSERT_OK(Publish(late));
  EXPECT_EQ(Ids("sales"), "2 3 7");
}

TEST_F(PostgresTest, NamesAndValuesStayText) {
  ASSERT_OK(Run("postgres", R"(CREATE TABLE "Odd ""$1; 表" (id int, "it's" varchar(4));
                               INSERT INTO "Odd ""$1; 表" VALUES (1, 'a\''b'), (2, 'abcd'))"));
  const std::string table = "odd \"$1; 表";
  ASSERT_OK(Publish(
      Ready(NewVersion(table, {{"it's", "a\\'b"}}, kReplaceContext), R"(VALUES (7, 'a\''b'))")));
  // Cut to the column's length, this value would select another context's row.
  ASSERT_OK(Publish(
      Ready(NewVersion(table, {{"it's", "abcde"}}, kReplaceContext), "SELECT 0 WHERE false")));
  EXPECT_EQ(Ids(R"("Odd ""$1; 表")"), "2 7");
}

TEST_F(PostgresTest, RefusesWhatItCannotPublishSafely) {
  ASSERT_OK(Run("postgres", R"(CREATE VIEW seen AS TABLE sales; CREATE TABLE twin (id int);
      CREATE TABLE "Twin" (id int); CREATE TABLE lines (id int REFERENCES sales ON DELETE CASCADE))"));
  EXPECT_THAT(Create(NewVersion("missing")), FailsWith(v1::NOT_FOUND, "public.missing"));
  EXPECT_THAT(Create(NewVersion("seen")), FailsWith(v1::UNSUPPORTED, "ordinary table"));
  EXPECT_THAT(Create(NewVersion("twin")), FailsWith(v1::INVALID_NAME, "letter case"));
  EXPECT_THAT(Create(NewVersion("sales")), FailsWith(v1::UNSUPPORTED, "lines_id_fkey"));
  EXPECT_OK(Create(NewVersion("sales", {}, kAppend)));
  ASSERT_OK(Run("postgres",
                "REVOKE DELETE ON sales FROM gate; ALTER TABLE lines ENABLE ROW LEVEL SECURITY"));
  EXPECT_THAT(Create(NewVersion("sales", {}, kAppend)),
              FailsWith(v1::UNSUPPORTED, "may not publish"));
  EXPECT_THAT(Create(NewVersion("lines")), FailsWith(v1::UNSUPPORTED, "row-level security"));

  EXPECT_THAT(backend().TargetOf(NewVersion("public.sales")),
              FailsWith(v1::INVALID_NAME, "no dot"));
  ASSERT_OK(Configure(""));
  EXPECT_THAT(backend().TargetOf(NewVersion("sales")), FailsWith(v1::INVALID_NAME, "SCHEMA.TABLE"));
  EXPECT_THAT(backend().TargetOf(NewVersion("Tollkeeper.versions")),
              FailsWith(v1::INVALID_NAME, "reserved"));
  EXPECT_THAT(Configure("staging_schema = 'a b'"), FailsWith(v1::INVALID_ARGUMENT, "no quotes"));
  ASSERT_OK(Configure("staging_schema = 'elsewhere'"));
  EXPECT_THAT(backend().Probe(), FailsWith(v1::BACKEND_UNAVAILABLE, "cannot create tables"));
}

TEST_F(PostgresTest, ASealWaitsForOpenWritesAndStopsLaterOnes) {
  Version version = Write(NewVersion("sales"), "VALUES (7)");
  const std::string ref = version.ref();
  std::future<absl::Status> sealed;
  ASSERT_OK(As("etl", [&](Transaction& sql) {
    const absl::Status status = sql.Run("INSERT INTO " + ref + " VALUES (8)");
    CHECK_OK(Configure("schema = 'public'\nlock_timeout = '20ms'"));
    EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::BACKEND_UNAVAILABLE, "still open"));
    CHECK_OK(Configure("schema = 'public'"));
    sealed = std::async(std::launch::async, [&] { return backend().Seal(version, {}); });
    AwaitBlocked();
    return status;
  }));
  ASSERT_OK(sealed.get());

  EXPECT_FALSE(Run("etl", "INSERT INTO " + ref + " VALUES (9)").ok());
  for (const char* role : {"etl", "gate", "postgres"}) {
    for (const char* write : {"INSERT INTO @ VALUES (9)", "UPDATE @ SET id = 9", "TRUNCATE @"}) {
      EXPECT_THAT(Run(role, absl::StrReplaceAll(write, {{"@", version.sealed_ref()}})),
                  FailsWith(v1::BACKEND_UNAVAILABLE, "is sealed"));
    }
  }
  EXPECT_EQ(Ids(version, v1::SCOPE_WRITTEN), "7 8");
}

TEST_F(PostgresTest, AReaderSeesOldOrNewAtAnyIsolationLevel) {
  std::string old = "1 2 3";
  int next = 10;
  for (const char* level : {"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}) {
    const std::string fresh = absl::StrCat(++next);
    const Version version = Ready(NewVersion("sales"), "VALUES (" + fresh + ")");
    ASSERT_OK(As("auditor", [&](Transaction& sql) {
      // The snapshot is taken, and the table not yet touched: a TRUNCATE would show it empty.
      CHECK_OK(sql.Run(absl::StrCat("COMMIT; BEGIN ISOLATION LEVEL ", level, "; SELECT 1")));
      EXPECT_OK(Publish(version));
      EXPECT_EQ(Ids(sql, "sales"), next == 11 ? fresh : old) << level;
      return absl::OkStatus();
    }));
    old = fresh;
  }
}

TEST_F(PostgresTest, WhatDependsOnTheTableSurvives) {
  ASSERT_OK(Run("postgres", R"(CREATE VIEW seen AS TABLE sales; GRANT SELECT ON seen TO etl;
      CREATE TABLE lines (id int REFERENCES sales); INSERT INTO lines VALUES (2))"));
  ASSERT_OK(Publish(Ready(NewVersion("sales"), "VALUES (2), (4)")));
  EXPECT_EQ(Ids("seen", "etl"), "2 4");

  for (const auto& [values, constraint] :
       {std::pair{"VALUES (2), (2)", "sales_pkey"}, {"VALUES (5)", "lines_id_fkey"}}) {
    const Version version = Ready(NewVersion("sales"), values);
    EXPECT_THAT(Publish(version), FailsWith(v1::INVALID_DATA, constraint));
    EXPECT_EQ(Recover(version), absl::StatusOr<bool>(false));
  }
  std::vector<Version> group = {Ready(NewVersion("lines"), "VALUES (6)"),
                                Ready(NewVersion("sales"), "VALUES (6)")};
  ASSERT_OK(backend().Publish(group));
  EXPECT_EQ(Ids("sales JOIN lines USING (id)", "auditor"), "6");
}

TEST_F(PostgresTest, IdentitiesDefaultsAndPartitionsWork) {
  ASSERT_OK(Run("postgres", R"(
      CREATE TABLE events (id int GENERATED ALWAYS AS IDENTITY, n int DEFAULT 5,
                           twice int GENERATED ALWAYS AS (n * 2) STORED) PARTITION BY LIST (n);
      CREATE TABLE fives PARTITION OF events FOR VALUES IN (5); INSERT INTO events DEFAULT VALUES)"));
  ASSERT_OK(Publish(Ready(NewVersion("events", {}, kAppend), "DEFAULT VALUES")));
  EXPECT_EQ(Ids("events WHERE twice = 10"), "1 2");
  ASSERT_OK(Publish(Ready(NewVersion("events", {{"n", "5"}}, kReplaceContext), "DEFAULT VALUES")));
  EXPECT_EQ(Ids("events"), "3");
  EXPECT_THAT(Create(NewVersion("fives")), FailsWith(v1::UNSUPPORTED, "partition"));
}

TEST_F(PostgresTest, AnOutsideChangeConflictsButMaintenanceDoesNot) {
  for (const char* change :
       {"UPDATE sales SET ds = NULL WHERE id = 1", "INSERT INTO sales VALUES (4)",
        "DELETE FROM sales WHERE id = 2", "ALTER TABLE sales ADD note text"}) {
    const Version version = Ready(NewVersion("sales"), "VALUES (7)");
    ASSERT_OK(Run("postgres", change));
    EXPECT_THAT(Publish(version), FailsWith(v1::CONFLICT, "changed")) << change;
  }
  const Version version = Ready(NewVersion("sales"), "VALUES (7)");
  ASSERT_OK(As("postgres", [](Transaction& sql) {
    for (const char* step : {"COMMIT", "VACUUM FREEZE sales", "VACUUM FULL sales", "BEGIN"}) {
      CHECK_OK(sql.Run(step));
    }
    return absl::OkStatus();
  }));
  EXPECT_OK(Publish(version));
}

TEST_F(PostgresTest, AnAppendConflictsWithAnyPublishSinceItOpened) {
  const Version late = Ready(NewVersion("sales", {}, kAppend), "VALUES (7)");
  const Version first = Ready(NewVersion("sales", {}, kAppend), "VALUES (7)");
  ASSERT_OK(Publish(first));
  ASSERT_OK(
      backend().Sweep(absl::InfiniteFuture(), [&](auto id) { return id == late.session_id(); }));
  EXPECT_THAT(Publish(late), FailsWith(v1::CONFLICT, "changed"));
}

TEST_F(PostgresTest, RecoveryTellsWhichSideOfTheCommitItWas) {
  for (const auto& [step, lands] : {std::pair{"before_commit", false}, {"after_commit", true}}) {
    const Version version = Ready(NewVersion("sales", {}, kAppend), "VALUES (7)");
    ArmFailpoints(absl::StrCat("postgres.", step, "=error"));
    EXPECT_THAT(Publish(version), FailsWith(v1::BACKEND_UNAVAILABLE, step));
    // The pool's connections break too.
    ASSERT_OK(Run("postgres",
                  "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'gate'"));
    EXPECT_EQ(Recover(version), absl::StatusOr<bool>(lands));
    EXPECT_EQ(Publish(version).ok(), lands);
    EXPECT_EQ(Ids("sales"), lands ? "1 2 3 7" : "1 2 3");
  }
}

TEST_F(PostgresTest, ASealOrARecoveryWhoseAnswerIsLostCanBeRepeated) {
  Version version = Write(NewVersion("sales"), "VALUES (7)");
  ArmFailpoints("postgres.after_seal=error,postgres.after_fence=error");
  EXPECT_THAT(backend().Seal(version, {}), FailsWith(v1::BACKEND_UNAVAILABLE, "after_seal"));
  ASSERT_OK(backend().Seal(version, {}));
  EXPECT_EQ(Ids(version, v1::SCOPE_WRITTEN), "7");
  ASSERT_OK(backend().Prepare(version));
  EXPECT_THAT(Recover(version), FailsWith(v1::BACKEND_UNAVAILABLE, "after_fence"));
  EXPECT_THAT(Publish(version), FailsWith(v1::CONFLICT, "recovery has stopped"));
  EXPECT_EQ(Recover(version), absl::StatusOr<bool>(false));
}

TEST_F(PostgresTest, TheFirstSessionsMayAllInstallAtOnce) {
  ASSERT_OK(
      Run("postgres", "DROP SCHEMA tollkeeper; GRANT CREATE ON DATABASE " + name_ + " TO gate"));
  std::vector<std::future<absl::Status>> opens(6);
  for (auto& open : opens) {
    open = std::async(std::launch::async, [&] { return Create(NewVersion("sales")); });
  }
  for (auto& open : opens) EXPECT_OK(open.get());
}

TEST(PostgresSettings, ADatabaseThatIsDownStopsNoStartAndShowsNoPassword) {
  const test::ScratchFolder home;
  const auto open = [&](std::string_view url) {
    return OpenRegistry(home.path(),
                        absl::StrCat("backends.dw = {kind = 'postgres', connection = 'c'}\n",
                                     "connections.c.url = '", url, "'"));
  };
  ASSERT_OK_AND_ASSIGN(const Registry registry,
                       open("postgresql://me:hunter2@/db?host=" + home.path().native()));
  const absl::Status down = (*registry.Find("dw"))->Probe();
  const absl::Status malformed = open("postgresql://me:hunter2@[::1/db").status();
  EXPECT_THAT(down, FailsWith(v1::BACKEND_UNAVAILABLE, "cannot use the connection"));
  EXPECT_THAT(malformed, FailsWith(v1::INVALID_ARGUMENT, "connections.c.url"));
  EXPECT_FALSE(absl::StrCat(down.message(), malformed.message()).contains("hunter2"));
  EXPECT_THAT(OpenRegistry(home.path(), "backends.dw = {kind = 'passthrough', connection = 'c'}"),
              FailsWith(v1::INVALID_ARGUMENT, "not in [connections]"));
}

TEST(Passthrough, AuditsTheContextOrElseTheWholeTable) {
  const test::ScratchFolder home;
  ASSERT_OK_AND_ASSIGN(const Registry registry,
                       OpenRegistry(home.path(), "backends.dw.kind = 'passthrough'"));
  Backend& backend = **registry.Find("dw");
  const auto source = *backend.Locate(NewVersion("dw.sales", kDay1));
  EXPECT_EQ(source->Resolve(v1::SCOPE_WRITTEN), v1::SCOPE_CONTEXT);
  EXPECT_THAT(source->Open(v1::SCOPE_CONTEXT, ""), FailsWith(v1::UNSUPPORTED, "reported checks"));

  const auto rows = std::get<WarehouseRows>(*source->Open(v1::SCOPE_CONTEXT, "trino"));
  EXPECT_THAT(rows.table, ElementsAre("dw", "sales"));
  EXPECT_EQ(Sorted(rows.filter), kDay1);
  EXPECT_THAT(std::get<WarehouseRows>(*source->Open(v1::SCOPE_TARGET, "trino")).filter, IsEmpty());
  EXPECT_THAT(source->Notes(), ElementsAre(HasSubstr("context's rows"), HasSubstr("trino")));
  EXPECT_EQ((*backend.Locate(NewVersion("t")))->Resolve(v1::SCOPE_WRITTEN), v1::SCOPE_TARGET);

  EXPECT_EQ(Sorted(backend.TargetOf(NewVersion("t", kDay1))->partition()), kDay1);
  const Target whole = *backend.TargetOf(NewVersion("t", kDay1, v1::WRITE_MODE_REPLACE));
  EXPECT_TRUE(whole.replaces() && whole.partition().empty());
}

}  // namespace
}  // namespace tollkeeper::backends
