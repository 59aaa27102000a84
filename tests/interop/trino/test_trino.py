"""The engine suite, and audits of staged Iceberg snapshots, on a real Trino."""

import datetime as dt
import os

import pyarrow as pa
import pytest

pytest.register_assert_rewrite("engines.suite")

from engines import suite  # noqa: E402
from interop.iceberg.lake import Lake, ids  # noqa: E402
from interop.iceberg.servers import seaweedfs  # noqa: E402
from interop.trino.cluster import cluster  # noqa: E402

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
TestEngine, TestServer = suite.TestEngine, suite.TestServer


@pytest.fixture(scope="module")
def seaweed():
    with seaweedfs() as server:
        yield server


@pytest.fixture(scope="module")
def trino(tmp_path_factory, seaweed):
    with cluster(tmp_path_factory.mktemp("trino"), seaweed) as trino:
        for statement in suite.SET_UP:
            trino.sql(statement)
        yield trino


@pytest.fixture
def gate(start_daemon, trino):
    endless = """SELECT count(*) FROM system.runtime.queries WHERE source = 'tollkeeper'
        AND state NOT IN ('FINISHED', 'FAILED') AND query LIKE 'SELECT count(*)%numbers d%'"""
    settings = suite.Gate.settings(f'url = "trino://{trino.host}/memory/default"\ntls = false')
    return suite.Gate(start_daemon(settings), lambda: trino.sql(endless)[0][0])


@pytest.fixture
def remote(gate):
    return gate


@pytest.fixture
def lake(start_daemon, seaweed, trino):
    def with_connection(settings, **options):
        connection = f'\n[connections.trino]\nurl = "trino://{trino.host}"\ntls = false'
        return start_daemon(settings + connection, **options)

    uri = f"http://127.0.0.1:{seaweed.catalog_port}"
    options = {"engine": "trino", "engine_catalog": "lake"}
    return Lake(with_connection, uri, "s3://warehouse", seaweed.endpoint, **options)


def test_nested_fields_and_table_functions(gate, trino):
    trino.sql("CREATE TABLE nested AS SELECT CAST(ROW(NULL, 2) AS ROW(a bigint, b bigint)) AS r")
    checks = [{"not_null": {"column": f"r.{field}"}} for field in "ab"]
    function = suite.query("SELECT * FROM TABLE /* */ (sequence(start => 1, stop => 2))")
    assert gate.counts(*checks, function, table="nested") == [1, 0, suite.ERROR]


def test_a_staged_snapshot_is_audited_by_id(lake, trino):
    name = lake.create(rows=ids(1, None))
    session = lake.stage(name, ids(1, 2, 2))
    # A later write to the branch is no part of the sealed snapshot.
    session.append(ids(-5))
    written = "--expect", "id > 1", "--query", "SELECT id FROM {table} WHERE is_nan(id * 1e0)"
    assert session.audit(*written) == [1, 0]
    assert session.audit("--unique", "id", "--expect", "id > 0", "--scope", "target") == [2, 1]
    assert session.audit("--query", "SELECT 1 FROM {table} JOIN {published} USING (id)") == [1]
    assert trino.sql(f"SELECT count(*) FROM lake.{name}") == [[2]]


def test_a_context_selects_a_staged_snapshots_rows(lake):
    days = [dt.date(2026, 1, 12), dt.date(2026, 1, 13)]
    rows = pa.table({"id": [1, 2], "ds": days})
    name = lake.create(rows.schema, rows)
    session = lake.stage(name, rows.slice(0, 1), "--ctx", "ds=2026-01-12")
    assert session.audit("--expect", "id > 9", "--scope", "context") == [2]
