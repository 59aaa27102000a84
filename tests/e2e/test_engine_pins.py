"""Pins of rows behind a connection: copies from DuckDB and PostgreSQL, and Delta versions."""

import hashlib
from pathlib import Path

import pytest
from engines import stand_ins
from engines.duckdb import DuckDb
from support.api import Api, refused
from support.daemon import SANITIZED
from tollkeeper.v1.history_pb2 import Pin
from tollkeeper.v1.history_service_pb2 import CheckPinResponse


class Warehouse:
    """A daemon with the connection `dw`. `sql` runs a script there, as its owner."""

    def __init__(self, start_daemon, connection, sql):
        settings = f'audit.memory_limit = "128MiB"\n[connections.dw]\n{connection}'
        self.api = Api(start_daemon(settings, env={"SECRET": stand_ins.TOKEN}))
        self.api.options["timeout"] = 300
        self.sql = sql

    def pin(self, table="t", **read):
        return self.api.CreatePin(read={"table": table, "connection": "dw", **read}, project="p")

    def state(self, pin):
        return CheckPinResponse.State.Name(self.api.CheckPin(pin=pin).state)[len("STATE_") :]

    def ask(self, pin, select):
        """Runs SQL in which `pinned` is the pin's Parquet file."""
        header, *chunks = self.api.ReadData(pin=pin)
        data = b"".join(step.chunk for step in chunks)
        assert [f.sha256 for f in header.header.files.files] == [hashlib.sha256(data).hexdigest()]
        file = self.api.daemon.home.parent / "pinned.parquet"
        file.write_bytes(data)
        with DuckDb() as database:
            database.sql(f"SET TimeZone = 'UTC'; CREATE VIEW pinned AS FROM '{file}'")
            return database.sql(select)

    def columns(self, pin):
        """Each column's type and values, by its name."""
        rows = self.ask(pin, "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM pinned")
        described = enumerate(self.ask(pin, "DESCRIBE pinned"))
        return {name: (type, *(row[i] for row in rows)) for i, (name, type, *_) in described}


@pytest.fixture
def on_postgres(start_daemon, postgres):
    url = postgres.new_database()
    # None of these may change a value.
    odd = "TimeZone='Asia/Tokyo'", "DateStyle=German", "bytea_output=escape", "extra_float_digits=0"
    for setting in odd:
        postgres.sql(url, f"ALTER DATABASE {url.rsplit('/', 1)[1]} SET {setting}")
    return Warehouse(start_daemon, f'url = "{url}"', lambda script: postgres.sql(url, script))


@pytest.fixture
def on_duckdb(start_daemon, tmp_path):
    def sql(script):
        with DuckDb(tmp_path / "shop.duckdb") as database:
            database.sql(script)

    sql("SELECT 1")
    return Warehouse(start_daemon, f'url = "{tmp_path}/shop.duckdb"', sql)


@pytest.fixture(params=["postgres", "duckdb"])
def warehouse(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def on_databricks(start_daemon):
    with DuckDb() as database, stand_ins.Delta(database) as server:
        connection = f"""
            url = "databricks://{server.host}"
            warehouse_id = "w1"
            tls = false
            token_env = "SECRET" """
        yield Warehouse(start_daemon, connection, database.sql)


def expect_copies(warehouse, cases):
    """`cases` gives, for each expression, the type and the text of its copy."""
    values = ", ".join(f"{sql} AS v{i}" for i, sql in enumerate(cases))
    found = warehouse.columns(warehouse.pin(query=f"SELECT {values}"))
    assert dict(zip(cases, found.values(), strict=True)) == cases


def test_a_copy_has_the_same_types_and_values(warehouse):
    wide = "1234567890123456789012345678.0123456789"
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    zoned = "TIMESTAMP WITH TIME ZONE"
    cases = {
        "''": ("VARCHAR", ""),
        "NULL::text": ("VARCHAR", None),
        "'NULL'": ("VARCHAR", "NULL"),
        "'a\"b,\n\\N é'": ("VARCHAR", 'a"b,\n\\N é'),
        "false": ("BOOLEAN", "false"),
        "(-7)::smallint": ("SMALLINT", "-7"),
        "NULL::integer": ("INTEGER", None),
        "9223372036854775807": ("BIGINT", "9223372036854775807"),
        f"'{wide}'::numeric(38, 10)": ("DECIMAL(38,10)", wide),
        "'-0.10'::numeric(5, 2)": ("DECIMAL(5,2)", "-0.10"),
        "(SELECT sum(x) FROM (VALUES (9223372036854775807), (1)) v(x))": (
            "DECIMAL(38,0)",
            "9223372036854775808",
        ),
        "'0.30000000000000004'::float8": ("DOUBLE", "0.30000000000000004"),
        "'NaN'::float8": ("DOUBLE", "nan"),
        "'-Infinity'::real": ("FLOAT", "-inf"),
        "DATE '1500-02-03'": ("DATE", "1500-02-03"),
        "TIME '23:59:59.999999'": ("TIME", "23:59:59.999999"),
        "TIMESTAMP '2026-01-02 03:04:05.000006'": ("TIMESTAMP", "2026-01-02 03:04:05.000006"),
        "TIMESTAMPTZ '2026-01-02 03:04:05.5+05:30'": (zoned, "2026-01-01 21:34:05.5+00"),
        "'infinity'::timestamptz": (zoned, "infinity"),
        f"'{uuid}'::uuid": ("UUID", uuid),
        "''::bytea": ("BLOB", ""),
        "NULL::bytea": ("BLOB", None),
    }
    expect_copies(warehouse, cases)


def test_what_parquet_lacks_of_postgres_becomes_text(on_postgres):
    cases = {
        r"'\x00ff5c'::bytea": ("BLOB", r"\x00\xFF\x5C"),
        "1.250": ("DECIMAL(38,3)", "1.250"),
        "1234::numeric(5, -2)": ("DECIMAL(38,0)", "1200"),
        "'NaN'::numeric(5, 2)": ("VARCHAR", "NaN"),
        "1e40": ("VARCHAR", "1" + "0" * 40),
        "1e-40": ("VARCHAR", "0." + "0" * 39 + "1"),
        "DATE '0044-03-15 BC'": ("VARCHAR", "0044-03-15 BC"),
        "TIME '24:00'": ("VARCHAR", "24:00:00"),
        "TIMETZ '01:02+03'": ("VARCHAR", "01:02:00+03"),
        "INTERVAL '1 month -0.000001 seconds'": ("VARCHAR", "P1MT-0.000001S"),
        "ARRAY[1, NULL]": ("VARCHAR", "{1,NULL}"),
        """'{"a": 1}'::jsonb""": ("VARCHAR", '{"a": 1}'),
    }
    expect_copies(on_postgres, cases)
    for query in ('SELECT 1 AS a, 2 AS "A"', "SELECT 1, 2"):
        with refused("INVALID_SQL", "more than one column is named"):
            on_postgres.pin(query=query)


def test_what_parquet_lacks_of_duckdb_becomes_text(on_duckdb):
    huge = str(2**127 - 1)
    cases = {
        r"'\x00\xFF'::BLOB": ("BLOB", r"\x00\xFF"),
        "[{'a': 1}, NULL]": ("STRUCT(a INTEGER)[]", "[{'a': 1}, NULL]"),
        "MAP {'k': [1.5]}": ("MAP(VARCHAR, DECIMAL(2,1)[])", "{k=[1.5]}"),
        "[1, 2]::INTEGER[2]": ("INTEGER[]", "[1, 2]"),
        "'b'::ENUM('a', 'b')": ("VARCHAR", "b"),
        "18446744073709551615::UBIGINT": ("UBIGINT", "18446744073709551615"),
        "'2026-01-02 03:04:05.123456789'::TIMESTAMP_NS": (
            "TIMESTAMP_NS",
            "2026-01-02 03:04:05.123456789",
        ),
        f"{huge}::HUGEINT": ("VARCHAR", huge),
        f"[{huge}::HUGEINT]": ("VARCHAR", f"[{huge}]"),
        "row(1, 2)": ("VARCHAR", "(1, 2)"),
        "TIMETZ '01:02:00+03'": ("VARCHAR", "01:02:00+03"),
        "to_microseconds(-1)": ("VARCHAR", "-00:00:00.000001"),
    }
    expect_copies(on_duckdb, cases)


def test_a_table_is_copied_by_context_and_with_its_own_names(warehouse):
    warehouse.sql("""CREATE TABLE t (ds date, "a ""b"".c" integer, c0 text, "select" text);
                     INSERT INTO t VALUES ('2026-01-12', 1, 'x', ''), ('2026-01-13', 2, 'y', '')""")
    assert warehouse.columns(warehouse.pin("T", context={"ds": "2026-01-13"})) == {
        "ds": ("DATE", "2026-01-13"),
        'a "b".c': ("INTEGER", "2"),
        "c0": ("VARCHAR", "y"),
        "select": ("VARCHAR", ""),
    }
    nothing = warehouse.columns(warehouse.pin(context={"ds": "2026-01-14"}))
    assert list(nothing.values()) == [("DATE",), ("INTEGER",), ("VARCHAR",), ("VARCHAR",)]
    with refused("NOT_FOUND", "absent"):
        warehouse.pin("absent")


def test_a_pin_is_behind_only_once_the_rows_differ(warehouse):
    warehouse.sql("""CREATE TABLE t AS SELECT i FROM generate_series(1, 200000) s(i);
                     DELETE FROM t WHERE i % 7 = 0""")
    pin = warehouse.pin()
    assert pin.kind == Pin.KIND_COPY
    warehouse.sql("""CREATE TABLE packed AS SELECT * FROM t ORDER BY i;
                     DROP TABLE t; ALTER TABLE packed RENAME TO t""")
    assert (warehouse.state(pin), warehouse.pin().id) == ("CURRENT", pin.id)
    warehouse.sql("DELETE FROM t WHERE i > 1")
    assert warehouse.state(pin) == "BEHIND"
    assert warehouse.ask(pin, "SELECT count(*), max(i) FROM pinned") == [["171429", "200000"]]


def test_a_query_keeps_its_order_and_may_only_read(warehouse, tmp_path):
    warehouse.sql("CREATE TABLE t AS SELECT i FROM generate_series(1, 5000) s(i)")
    pin = warehouse.pin("newest", query="SELECT i FROM t ORDER BY i DESC; -- newest first")
    assert warehouse.columns(pin)["i"][1:] == tuple(map(str, range(5000, 0, -1)))

    private = tmp_path / "private.csv"
    private.write_text("id\n1\n")
    warehouse.sql("CREATE SEQUENCE counter")
    for query in (
        "SELECT 1; DROP TABLE t",
        "DELETE FROM t RETURNING i",
        "SELECT 1) a, (SELECT 2",
        f"SELECT * FROM read_csv('{private}')",
        f"SELECT * FROM '{private}'",
        f"COPY t TO '{private}'",
    ):
        with refused("INVALID_SQL"):
            warehouse.pin(query=query)
    with pytest.raises(Exception, match="read-only"):
        warehouse.pin(query="SELECT nextval('counter')")
    # It fails once many rows have come.
    with refused("INVALID_DATA"):
        warehouse.pin(query="SELECT (CASE WHEN i < 5000 THEN '1' ELSE 'x' END)::integer FROM t")
    assert (warehouse.state(pin), private.read_text()) == ("CURRENT", "id\n1\n")
    assert len(warehouse.api.ListPins().pins) == 1


def test_a_copy_may_be_larger_than_memory(warehouse):
    wide = "SELECT i, repeat(md5(i::text), 100) AS s FROM generate_series(1, 100000) g(i)"
    pin = warehouse.pin(query=wide)
    status = Path(f"/proc/{warehouse.api.daemon.process.pid}/status")
    if not SANITIZED:
        assert int(status.read_text().split("VmHWM:")[1].split()[0]) < 280_000
    same = "SELECT count(*), sum(length(s)) FROM pinned WHERE starts_with(s, md5(i::text))"
    assert warehouse.ask(pin, same) == [["100000", "320000000"]]


def test_a_delta_table_is_pinned_by_its_version(on_databricks):
    on_databricks.sql("CREATE TABLE t_v9 AS SELECT 1; CREATE VIEW v AS SELECT 1")
    pin = on_databricks.pin()
    assert (pin.kind, pin.version, pin.archive_id) == (Pin.KIND_TIME_TRAVEL, "9", "")
    assert on_databricks.state(pin) == "CURRENT"
    on_databricks.sql("CREATE TABLE t_v10 AS SELECT 2")
    assert on_databricks.state(pin) == "BEHIND"
    assert on_databricks.api.CheckPin(pin=pin).current_version == "10"
    assert [step.header.pin.version for step in on_databricks.api.ReadData(pin=pin)] == ["9"]

    on_databricks.sql("DROP TABLE t_v9")
    assert on_databricks.state(pin) == "BROKEN"
    pin.id, pin.version = "", "10 WHERE true"
    assert on_databricks.state(pin) == "BROKEN"
    with refused("NOT_FOUND"):
        on_databricks.pin("absent")
    with refused("UNSUPPORTED"):
        on_databricks.pin("v")
    with refused("UNSUPPORTED"):
        on_databricks.pin(query="SELECT 1")
