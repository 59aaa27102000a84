"""The engine suite on PostgreSQL, DuckDB, ADBC and a stand-in for Databricks, and their guards."""

import base64
import socket
import time

import pytest

pytest.register_assert_rewrite("engines.suite")

from engines import stand_ins, suite  # noqa: E402
from engines.duckdb import LIBRARY, DuckDb  # noqa: E402
from engines.suite import ERROR, NO_NULL_ID, SET_UP, Gate, condition, query  # noqa: E402

TestEngine, TestServer = suite.TestEngine, suite.TestServer
SCRIPT = ";".join(SET_UP)
SECRET = {"SECRET": stand_ins.TOKEN}


@pytest.fixture
def connect(start_daemon):
    return lambda connection, running=None: Gate(
        start_daemon(Gate.settings(connection), env=SECRET), running
    )


@pytest.fixture(scope="module")
def database(postgres):
    url = postgres.new_database()
    postgres.sql(url, SCRIPT)
    # None of these may change an answer.
    for setting in ("TimeZone='Asia/Tokyo'", "standard_conforming_strings=off", "DateStyle=German"):
        postgres.sql(url, f"ALTER DATABASE {url.rsplit('/', 1)[1]} SET {setting}")
    return url


@pytest.fixture
def on_postgres(connect, postgres, database):
    """As the superuser, so that only the engine's own guards stand in the way."""
    endless = """SELECT count(*) FROM pg_stat_activity WHERE application_name = 'tollkeeper-audit'
                 AND state = 'active' AND query LIKE 'SELECT count(*)%numbers d%'"""
    return connect(f'url = "{database}"', lambda: int(postgres.sql(database, endless)))


@pytest.fixture(scope="module")
def duckdb_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("duckdb") / "shop.duckdb"
    with DuckDb(path) as database:
        database.sql(SCRIPT)
    return path


@pytest.fixture
def on_duckdb(connect, duckdb_file):
    return connect(f'url = "{duckdb_file}"')


@pytest.fixture
def on_adbc(connect, duckdb_file):
    return connect(f"""
        url = "adbc://{LIBRARY}"
        entrypoint = "duckdb_adbc_init"
        dialect = "duckdb"
        options = ["path={duckdb_file}"]""")


@pytest.fixture
def databricks():
    with DuckDb() as database, stand_ins.Databricks(database) as server:
        database.sql(SCRIPT)
        yield server


@pytest.fixture
def on_databricks(connect, databricks):
    settings = f'url = "databricks://{databricks.host}"\nwarehouse_id = "w1"'
    return connect(settings + '\ntls = false\ntoken_env = "SECRET"', databricks.running)


@pytest.fixture(params=["postgres", "duckdb", "adbc", "databricks"])
def gate(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture(params=["postgres", "databricks"])
def remote(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def trino():
    """It only follows a script. A real Trino runs the suite in tests/interop/trino."""
    with stand_ins.Server() as server:
        yield server


@pytest.fixture
def on_trino(connect, trino):
    return connect(f'url = "trino://ann@{trino.host}/lake"\ntls = false\npassword_env = "SECRET"')


@pytest.fixture
def elsewhere():
    """A server that the settings do not name."""
    with stand_ins.Server() as server:
        yield server
        assert server.requests == []


def test_postgres_lets_no_function_write_or_change_a_later_check(on_postgres, postgres, database):
    postgres.sql(
        database,
        "CREATE FUNCTION wipe() RETURNS bool LANGUAGE sql AS 'DELETE FROM orders RETURNING true'",
    )
    zone = query("SELECT 1 WHERE set_config('TimeZone', 'Asia/Tokyo', false) IS NULL")
    in_utc = query("SELECT 1 WHERE current_setting('TimeZone') <> 'UTC'")
    checks = condition("wipe()"), zone, in_utc, NO_NULL_ID
    assert on_postgres.counts(*checks) == [ERROR, 0, 0, 2]


def test_text_that_engines_could_read_in_two_ways_is_refused(on_postgres, on_databricks):
    def refusals(gate, *conditions):
        results = gate.results(*map(condition, conditions))
        return ["cannot have" in result.details for result in results]

    anywhere = "status <> $$a$$", "/* /* */ */ TRUE", "/*+ hint */ TRUE"
    assert all(refusals(on_postgres, *anywhere, r"status <> E'\'' OR status = '\'"))
    assert not any(refusals(on_postgres, r"status LIKE 'a\_' ESCAPE '\'", "id # 1 > 0"))
    others = r"status <> 'a\'", "status <> '''a'''", "TRUE # a", "TRUE // a", "status <> '${a}'"
    assert all(refusals(on_databricks, *anywhere, *others))


def test_postgres_names_and_types(on_postgres, postgres, database):
    postgres.sql(
        database,
        """CREATE TYPE mood AS ENUM ('up', 'down'); CREATE SCHEMA "Mart";
           CREATE TABLE "Mart"."Moods" AS
             SELECT 'up'::mood AS m, 1::numeric(5) AS n, 'NaN'::numeric AS x, '{}'::json AS j;
           CREATE TABLE "Twin" (id int); CREATE TABLE "TWIN" AS SELECT NULL::int AS id""",
    )
    types = suite.schema(m="TEXT", n="INTEGER", x="NUMBER", j="OTHER")
    positive = {"range": {"column": "x", "min": {"integer": 0}}}
    assert on_postgres.counts(types, positive, table="mart.moods") == [0, 1]
    assert on_postgres.counts(NO_NULL_ID, table="twin") == [ERROR]
    assert on_postgres.counts(NO_NULL_ID, table="TWIN") == [ERROR]


def test_rows_that_a_policy_hides_are_not_passed(connect, postgres, database):
    postgres.sql(
        database,
        """CREATE ROLE blinkered LOGIN; CREATE TABLE guarded AS SELECT id FROM orders;
           GRANT SELECT ON guarded TO blinkered; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY""",
    )
    gate = connect(f'url = "{database.replace("postgres@", "blinkered@")}"')
    assert gate.counts(NO_NULL_ID, table="guarded") == [ERROR]


def test_duckdb_reads_no_other_file(on_duckdb, on_adbc, tmp_path):
    (tmp_path / "private.csv").write_text("a\n1\n")
    path = tmp_path / "private.csv"
    checks = query(f"SELECT * FROM read_csv('{path}')"), query(f"SELECT * FROM '{path}'")
    assert on_duckdb.counts(*checks) == on_adbc.counts(*checks) == [ERROR, ERROR]


def test_an_engine_that_is_down_leaves_the_session_sealed(connect, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        connect(f'url = "postgresql://{host}/db"').fails_to_audit('connection "dw"')
        connect(f'url = "trino://{host}"').fails_to_audit(f"cannot reach https://{host}")
    connect(f'url = "duckdb://{tmp_path}/absent.duckdb"').fails_to_audit("cannot open DuckDB")
    missing = connect('url = "adbc://adbc_driver_absent"\ndialect = "snowflake"')
    missing.fails_to_audit('driver "adbc_driver_absent" is not installed')


def test_a_silent_server_meets_the_deadline(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for scheme in ("postgresql", "trino"):
            gate = connect(f'url = "{scheme}://127.0.0.1:{silent.getsockname()[1]}"')
            gate.fails_to_audit("deadline", "TIMED_OUT", timeout={"nanos": 300_000_000})


@pytest.mark.parametrize(
    "connection, words",
    [
        ('url = "oracle://db"', "which no engine has"),
        ('url = "trino://ann:hunter2@db.invalid"', "cannot hold a credential"),
        ('url = "trino://db.invalid"\ntls = false\ntoken_env = "SECRET"', "tls must be on"),
        ('url = "databricks://db.invalid"\nwarehouse_id = "w1"', "token_env or token_file"),
        ('url = "adbc://driver"', "must be one of bigquery"),
    ],
)
def test_bad_settings_stop_the_start(connect, connection, words):
    with pytest.raises(AssertionError, match=words) as caught:
        connect(connection)
    assert "hunter2" not in str(caught.value)


def page(**fields):
    return {"id": "q", **fields}


def bigints(*names):
    return [{"name": name, "typeSignature": {"rawType": "bigint"}} for name in names]


def test_trino_is_retried_while_busy_and_every_page_is_read(on_trino, trino):
    more = f"{trino.url}/next"
    trino.script = [
        (503, {}, ""),
        page(nextUri=more),
        (429, {"Retry-After": 0}, ""),
        page(columns=bigints("id")),
        page(nextUri=more, columns=bigints("a", "b", "c"), data=[[9, 9, 4]]),
        page(),
    ]
    assert on_trino.counts(NO_NULL_ID, no_samples=True) == [4]
    basic = "Basic " + base64.b64encode(f"ann:{stand_ins.TOKEN}".encode()).decode()
    sent = {(r.headers["Authorization"], r.headers["X-Trino-Catalog"]) for r in trino.requests}
    assert sent == {(basic, "lake")}


def test_trino_cannot_send_the_credential_elsewhere(on_trino, trino, elsewhere):
    trino.script = [page(nextUri=f"{elsewhere.url}/next")]
    on_trino.fails_to_audit(f"points to {elsewhere.url}")
    trino.script = [(307, {"Location": elsewhere.url}, "")]
    on_trino.fails_to_audit("HTTP 307")


def test_a_broken_answer_from_trino_is_no_verdict(on_trino, trino):
    killed = {"errorType": "USER_ERROR", "errorName": "ADMINISTRATIVELY_KILLED", "message": "bye"}
    for reply, words in [
        ("<html>", "protocol"),
        ([], "protocol"),
        ("[" * 5000 + "]" * 5000, "nested too deeply"),
        (page(), "neither a result nor an error"),
        (page(columns=bigints("a"), data=[[1, 2]]), "do not match"),
        (page(columns=bigints("a"), data=[[1]] * 2000), "more rows"),
        (page(error={"errorType": "INSUFFICIENT_RESOURCES", "message": "no memory"}), "no memory"),
        (page(error=killed), "bye"),
        ((401, {}, stand_ins.TOKEN), "HTTP 401"),
    ]:
        trino.script = [reply]
        on_trino.fails_to_audit(words)
    assert stand_ins.TOKEN not in on_trino.api.daemon.log


def test_databricks_waits_as_long_as_it_is_told_to(on_databricks, databricks):
    databricks.script = [(429, {"Retry-After": 1}, "")]
    start = time.monotonic()
    assert on_databricks.counts(NO_NULL_ID) == [2]
    assert time.monotonic() - start >= 1


def test_databricks_results_come_whole_and_from_the_workspace(on_databricks, databricks, elsewhere):
    def succeeded(result, **manifest):
        manifest["schema"] = {"columns": [{"name": "zone", "type_text": "STRING"}]}
        status = {"state": "SUCCEEDED"}
        return {"statement_id": "s", "status": status, "manifest": manifest, "result": result}

    utc = {"data_array": [["UTC"]]}
    for reply, words in [
        (succeeded({"next_chunk_internal_link": elsewhere.url}), "points to"),
        (succeeded({"external_links": [{"external_link": elsewhere.url}]}), "whole and inline"),
        ((302, {"Location": elsewhere.url}, ""), "HTTP 302"),
        (succeeded(utc, truncated=True), "whole and inline"),
        (succeeded(utc, total_row_count=2), "whole and inline"),
        (succeeded({"data_array": [["Asia/Tokyo"]]}), "not UTC"),
        ({"statement_id": "s", "status": {"state": "CANCELED"}}, "CANCELED"),
    ]:
        databricks.script = [reply]
        on_databricks.fails_to_audit(words)
