"""The postgres and passthrough backends, on a real PostgreSQL with the roles of the docs."""

import signal
import subprocess

import pytest
from support import manual
from support.daemon import eventually

PASSED = ["--reported", "mine=passed"]
DAY = ["--ctx", "ds=2026-01-01"]

SET_UP = """
    DO $$BEGIN CREATE ROLE gate LOGIN; CREATE ROLE etl LOGIN; CREATE ROLE auditor LOGIN;
       EXCEPTION WHEN duplicate_object THEN END$$;
    CREATE SCHEMA tollkeeper AUTHORIZATION gate;
    CREATE TABLE sales (id int, ds date);
    CREATE TABLE totals (id int);
    INSERT INTO sales VALUES (1, '2026-01-01'), (2, '2026-01-02');
    GRANT SELECT, INSERT, DELETE ON sales, totals TO gate;
    GRANT SELECT ON sales, totals TO auditor;
"""


class Warehouse:
    def __init__(self, postgres, set_up=SET_UP):
        self.postgres = postgres
        self.url = postgres.new_database()
        self.sql(set_up)
        self.settings = f"""
            default_backend = "dw"
            connections.gate.url = "{self.url_of("gate")}"
            connections.audits.url = "{self.url_of("auditor")}"
            backends.through = {{kind = "passthrough", connection = "audits"}}
            [backends.dw]
            kind = "postgres"
            connection = "gate"
            engine = "audits"
            writers = ["etl"]
            schema = "public"
        """

    def url_of(self, role):
        return self.url.replace("postgres@", f"{role}@")

    def sql(self, statement, role="postgres"):
        return self.postgres.sql(self.url_of(role), statement)

    def ids(self, table="sales"):
        return [int(id) for id in self.sql(f"SELECT id FROM {table} ORDER BY id").split()]

    def staged(self):
        return self.sql("SELECT tablename FROM pg_tables WHERE tablename ~ '^(staged|sealed)_'")

    def load(self, daemon, values, *flags):
        insert = f'psql -XAq -d "$0" -c "INSERT INTO $TOLLKEEPER_REF {values}"'
        return daemon("run", "sales", *flags, "--", "sh", "-c", insert, self.url_of("etl"))

    def audited(self, daemon, values, *flags, table="sales", role="etl"):
        session = daemon("session", "open", table, "--json", *flags).expect(0).json
        self.sql(f"INSERT INTO {session['ref']} {values}", role)
        daemon("session", "complete", session["id"]).expect(0)
        daemon("session", "audit", session["id"], *PASSED).expect(0)
        return session["id"]


@pytest.fixture
def warehouse(postgres):
    return Warehouse(postgres)


@pytest.fixture
def daemon(start_daemon, warehouse):
    return start_daemon(warehouse.settings)


def ended(daemon, id):
    state = daemon("session", "show", id, "--json").json["state"]
    return state if state in ("STATE_PUBLISHED", "STATE_ROLLED_BACK") else None


def test_each_mode_changes_its_rows_and_their_signals(daemon, warehouse):
    for _ in range(2):
        replace_day = ["--mode", "replace-context", *DAY, *PASSED]
        warehouse.load(daemon, "VALUES (3, '2026-01-01')", *replace_day).expect(0)
    assert warehouse.ids() == [2, 3]
    warehouse.load(daemon, "VALUES (4)", "--mode", "append", *PASSED).expect(0)
    warehouse.load(daemon, "VALUES (5)", "--reported", "mine=failed").expect(1)
    assert warehouse.ids() == [2, 3, 4]
    daemon("signal", "get", "sales", *DAY).expect(0)

    warehouse.load(daemon, "VALUES (6)", *PASSED).expect(0)
    assert warehouse.ids() == [6]
    daemon("signal", "get", "sales", *DAY).expect(1)
    assert warehouse.staged() == ""


def test_checks_see_the_written_rows_and_keys_the_rows_that_will_stay(daemon, warehouse):
    append, replace_day = ["--mode", "append"], ["--mode", "replace-context", *DAY]
    warehouse.load(daemon, "SELECT 0 WHERE false", *append, "--min-rows", 1).expect(1)
    warehouse.load(daemon, "VALUES (2)", *append, "--unique", "id").expect(1)
    warehouse.load(daemon, "VALUES (2, '2026-01-01')", *replace_day, "--unique", "id").expect(1)
    warehouse.load(daemon, "VALUES (1, '2026-01-01')", *replace_day, "--unique", "id").expect(0)

    seen_before = ["--query", "SELECT id FROM {table} JOIN {published} USING (id)"]
    warehouse.load(daemon, "VALUES (2)", *append, *DAY, *seen_before).expect(1)
    warehouse.load(daemon, "VALUES (3)", *append, *seen_before, "--expect", "id > 2").expect(0)
    assert warehouse.ids() == [1, 2, 3]


def test_the_writer_reaches_neither_production_nor_the_sealed_rows(daemon, warehouse):
    id = warehouse.audited(daemon, "VALUES (3)")
    session = daemon("session", "show", id, "--json").json
    for table in ("sales", session["ref"], session["sealed_ref"]):
        with pytest.raises(subprocess.CalledProcessError):
            warehouse.sql(f"INSERT INTO {table} VALUES (9)", "etl")
    assert warehouse.sql(f"SELECT id FROM {session['sealed_ref']}", "etl") == "3"
    daemon("session", "publish", id).expect(0)
    assert warehouse.ids() == [3]


def test_an_update_from_outside_is_not_lost(daemon, warehouse):
    id = warehouse.audited(daemon, "VALUES (3)")
    warehouse.sql("UPDATE sales SET id = 7 WHERE id = 1")
    assert "changed" in daemon("session", "publish", id).expect(3).err
    assert warehouse.ids() == [2, 7]


@pytest.mark.parametrize(
    "step, lands", [("before_transaction", False), ("before_commit", False), ("after_commit", True)]
)
def test_a_killed_group_of_appends_lands_whole_and_once(daemon, warehouse, step, lands):
    flags = ["--mode", "append", "--run-key", "nightly"]
    group = [warehouse.audited(daemon, "VALUES (3)", *flags, table=t) for t in ("sales", "totals")]
    daemon.restart(f"postgres.{step}=kill")
    daemon.spawn("session", "publish", *group)
    assert daemon.process.wait(30) == -signal.SIGKILL
    daemon.restart()

    for id, table in zip(group, ("sales", "totals"), strict=True):
        assert (eventually(lambda id=id: ended(daemon, id)) == "STATE_PUBLISHED") == lands
        assert warehouse.ids(table).count(3) == lands
        daemon("signal", "get", table).expect(0 if lands else 1)
    warehouse.load(daemon, "VALUES (3)", *flags, *PASSED).expect(0)
    assert warehouse.ids() == [1, 2, 3]
    eventually(lambda: warehouse.staged() == "")


@pytest.mark.parametrize("step", ["before_transaction", "before_commit"])
def test_a_paused_daemon_cannot_append_after_another_gave_up(
    start_daemon, warehouse, postgres, step
):
    store = postgres.new_database()
    settings = 'store.replica_timeout = "1s"\n' + warehouse.settings
    paused, other = (start_daemon(settings, store) for _ in range(2))
    paused.restart(f"postgres.{step}=stop")
    id = warehouse.audited(other, "VALUES (3)", "--mode", "append")
    client = paused.spawn("session", "publish", id)
    assert eventually(lambda: ended(other, id), 40) == "STATE_ROLLED_BACK"
    warehouse.load(other, "VALUES (3)", "--mode", "append", *PASSED).expect(0)

    paused.process.send_signal(signal.SIGCONT)
    assert client.wait(30) != 0
    assert warehouse.ids() == [1, 2, 3]


def test_a_sealed_table_outlives_a_crash_of_the_database(daemon, warehouse, postgres):
    id = warehouse.audited(daemon, "VALUES (3)")
    postgres.crash()
    try:
        assert '"gate"' in daemon("backend", "test", "dw").expect(1).out
    finally:
        postgres.start()
    daemon("session", "publish", id).expect(0)
    assert warehouse.ids() == [3]


def test_backend_test_needs_a_scratch_table_and_leaves_none(daemon, warehouse):
    assert "cannot make a scratch table" in daemon("backend", "test", "dw").out
    warehouse.sql("GRANT CREATE ON SCHEMA public TO gate")
    rules = daemon("backend", "test", "dw", "--json").expect(0).json["rules"]
    assert [r["name"] for r in rules if not r["passed"]] == [
        "an upload is verified and published",
        "a revert restores the earlier rows",
        "a revert is recovered like any publish",
    ]
    assert warehouse.sql("SELECT tablename FROM pg_tables WHERE tableowner = 'gate'") == "versions"


def through(daemon, warehouse, values):
    return warehouse.audited(daemon, values, "--backend", "through", role="postgres")


def test_passthrough_audits_the_context_or_else_the_whole_table(daemon):
    run = ["run", "Public.Sales", "--backend", "through", "--expect", "id = 1", "--json"]
    report = daemon(*run, *DAY, "--", "true").expect(0).json["report"]
    assert report["row_count"] == "1"
    assert "cannot tell what was written" in " ".join(report["notes"])
    report = daemon(*run, "--ctx", "batch=7", "--", "true").expect(1).json["report"]
    assert report["row_count"] == "2"
    assert "batch" in " ".join(report["notes"])


def test_passthrough_is_not_ready_from_its_opening_to_its_publish(daemon, warehouse):
    daemon("deps", "add", "sales", "report", "--policy", "cascade").expect(0)
    daemon("session", "publish", through(daemon, warehouse, "VALUES (3)")).expect(0)
    daemon("signal", "emit", "report").expect(0)
    daemon("signal", "get", "sales").expect(0)

    id = through(daemon, warehouse, "VALUES (4)")
    for table in ("sales", "report"):
        daemon("signal", "get", table).expect(1)
    rolled_back = daemon("session", "rollback", id, "--json").expect(0).json
    assert "undone" in " ".join(rolled_back["warnings"])
    daemon("signal", "get", "sales").expect(1)
    assert warehouse.ids() == [1, 2, 3, 4]


def test_passthrough_needs_an_audit_after_the_last_other_writer(daemon, warehouse):
    first = through(daemon, warehouse, "VALUES (3)")
    second = through(daemon, warehouse, "VALUES (4)")
    daemon("session", "rollback", second).expect(0)
    daemon("session", "publish", first).expect(3)
    daemon("signal", "get", "sales").expect(1)
    daemon("session", "audit", first, *PASSED).expect(0)
    daemon("session", "publish", first).expect(0)


def test_the_grants_in_the_manual_suffice(postgres, start_daemon):
    (staging,), (auditing,) = (manual.blocks("sql", page=page) for page in ("backends", "engines"))
    roles = SET_UP.partition("CREATE SCHEMA")[0]
    tables = """CREATE TABLE sales (id serial, ds date); CREATE SCHEMA mart;
        CREATE TABLE mart.sales (id int); CREATE TABLE mart.customers (id int);"""
    # The server's roles are shared with other tests, so this one exists already.
    grants = staging.text + auditing.text.partition("\n")[2]
    warehouse = Warehouse(postgres, roles + tables + grants)
    daemon = start_daemon(warehouse.settings)
    warehouse.load(daemon, "(ds) VALUES (now())", "--unique", "id").expect(0)
    assert warehouse.ids() == [1]
    daemon("run", "mart.sales", "--backend", "through", "--unique", "id", "--", "true").expect(0)


def test_a_read_that_takes_in_a_failed_days_rows_is_refused(daemon):
    def audit(day, *checks):
        context = ["--ctx", f"ds=2026-01-0{day}"]
        return daemon("run", "sales", "--backend", "through", *context, *checks, "--", "true")

    audit(1, "--min-rows", 1).expect(0)
    audit(2, "--expect", "id = 1").expect(1)
    daemon("path", "sales", *DAY).expect(0)
    for flags in ([], ["--ctx", "day=2"]):
        assert "ds=2026-01-02] is not ready" in daemon("path", "sales", *flags).expect(3).err
    audit(2, "--min-rows", 1).expect(0)
    daemon("path", "sales").expect(0)
