"""G8: nothing that a client says makes the daemon read a path or call a host of its choosing.

The path is a scratch file, and the host a loopback socket, both made here.
"""

import contextlib
import select
import socket
import sqlite3
from pathlib import Path

import grpc
import pytest
from support.api import GOOD, NOT_NULL, Api, refused
from tollkeeper.v1.report_pb2 import CheckResult

MARK = "not-for-clients"


@pytest.fixture
def private(tmp_path):
    """A file that the settings do not name. Its folder must come through unchanged."""
    file = tmp_path / "private" / "data.csv"
    file.parent.mkdir()
    file.write_text(f"id\n{MARK}\n")
    yield file
    assert list(file.parent.iterdir()) == [file] and file.read_text() == f"id\n{MARK}\n"


@pytest.fixture
def host():
    """The address of a socket that the settings do not name. Nothing must connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        assert not select.select([listener], [], [], 0)[0]


@pytest.fixture
def api(start_daemon):
    return Api(start_daemon(env={"DAEMON_ONLY": MARK, "TZ": "Asia/Tokyo"}))


def test_g8_sql_in_a_check_reaches_no_file_or_host(api, private, host):
    queries = [
        f"SELECT * FROM read_csv('{private}')",
        f"SELECT * FROM '{private}'",
        f"SELECT * FROM read_text('{private}')",
        f"SELECT * FROM glob('{private.parent}/*')",
        f"SELECT * FROM read_csv('http://{host}/data.csv')",
        f"COPY (SELECT 1) TO '{private.parent}/new.csv'",
        f"SELECT 1; ATTACH '{private.parent}/new.db'",
        f"INSTALL httpfs FROM 'http://{host}'",
        "SELECT getenv('DAEMON_ONLY')",
    ]
    inner = f"id::text IN (SELECT id FROM read_csv('{private}'))"
    checks = [
        *({"query": {"sql": sql}} for sql in queries),
        {"condition": {"sql": inner}},
        {**NOT_NULL, "where": inner},
    ]
    report = api.audit(api.sealed(), *checks).report
    assert [r.outcome for r in report.results] == [CheckResult.OUTCOME_ERROR] * len(checks)
    assert MARK not in str(report)

    api.ApplyContracts(contracts=[{"table": "stored", "checks": checks}])
    report = api.audit(api.sealed("stored")).report
    assert {r.outcome for r in report.results} == {CheckResult.OUTCOME_ERROR}
    assert MARK not in str(report)


def test_g8_an_audit_leaves_the_next_one_nothing(api):
    """Audits of CSV take turns on one DuckDB."""

    def results(data, *queries):
        checks = [{"query": {"sql": sql}} for sql in queries]
        session = api.sealed(data=data)
        return api.audit(session, {"unique": {"columns": ["id"]}}, *checks).report.results[1:]

    first = f"SELECT write_log(id), setseed(0.5), '{MARK}' FROM {{table}}"
    seeded = "SELECT random() FROM {table}"
    drawn = set()
    for _ in range(2):
        assert results(f"id\n{MARK}\n".encode(), first)[0].violations == 1
        plans = (f"SELECT json_serialize_plan('FROM tk_' || '_function{n}()')" for n in range(3))
        empty = "FROM duckdb_logs", "FROM duckdb_tables"
        in_utc = "SELECT 1 WHERE current_setting('TimeZone') <> 'UTC'"
        later = results(GOOD, *empty, in_utc, seeded, *plans)
        assert [r.outcome for r in later[:3]] == [CheckResult.OUTCOME_PASSED] * 3
        assert "its audit ended" in str(later[4:])
        assert MARK not in str(later)
        drawn.add(str(later[3].samples))
    assert len(drawn) == 2


def test_g8_a_name_is_never_taken_for_a_location(api, private, host):
    for location in (str(private), f"http://{host}/", f"postgresql://me@{host}/db"):
        with refused("NOT_FOUND"):
            api.OpenSession(table="sales", backend=location)
        with refused("NOT_FOUND"):
            api.ApplyContracts(contracts=[{"table": "sales", "backend": location}])
        with refused("NOT_FOUND"):
            api.audit(api.sealed(), NOT_NULL, engine=location)
        with refused("INVALID_NAME"):
            api.OpenSession(table=location)
        with refused("INVALID_ARGUMENT", "has a slash"):
            api.audit(api.sealed(), {"references": {"columns": ["id"], "table": location}})
        for method in (api.Sweep, api.TestBackend):
            with refused("NOT_FOUND"):
                method(backend=location)

    published = Path(api.publish(context={"../..": "../../../private"}).published_ref)
    assert published.resolve().is_relative_to(api.daemon.published / "sales")
    with pytest.raises(grpc.RpcError):
        start = {"start": {"session_id": api.OpenSession(table="parts").id}}
        api.stream([start, {"part": str(private)}, {"chunk": GOOD}, {"completion": {}}])


def test_g8_a_link_at_the_ref_is_not_followed(api, private):
    for target, inside in [(private, False), (private.parent, False), (private, True)]:
        session = api.OpenSession(table="sales")
        ref = Path(session.ref)
        if inside:
            ref.mkdir()
        (ref / "part.csv" if inside else ref).symlink_to(target)
        with refused("INVALID_DATA"):
            api.write(session)
        api.Rollback(session_id=session.id)


def test_g8_a_manifest_names_no_location_and_reads_no_variable(api, private, host):
    with refused("INVALID_CONTRACT"):
        api.ParseContracts(file_name=str(private))
    odcs = f"""
apiVersion: v3.0.2
kind: DataContract
id: sales
version: 1.0.0
status: active
servers:
  - {{server: a, type: local, path: "{private}", format: csv}}
  - {{server: b, type: api, location: "http://{host}/"}}
schema:
  - name: NAME
    properties: [{{name: id, required: true}}]
"""
    parsed = api.ParseContracts(content=odcs.replace("NAME", "sales").encode())
    assert str(private) not in str(parsed) and host not in str(parsed)
    api.ApplyContracts(contracts=parsed.contracts, acknowledge_unsupported=True)
    assert api.publish().report.row_count == 2
    try:
        said = str(api.ParseContracts(content=odcs.replace("NAME", "${DAEMON_ONLY}").encode()))
    except grpc.RpcError as error:
        said = error.details()
    assert "DAEMON_ONLY" in said and MARK not in said


def test_g8_a_stored_record_cannot_point_at_another_file(api, private):
    session = api.sealed()
    api.daemon.kill()
    # Of the same length, so that the record still parses.
    elsewhere = str(private).rjust(len(session.sealed_ref), "/").encode()
    with contextlib.closing(sqlite3.connect(api.daemon.home / "tollkeeper.db")) as store, store:
        key = f"session/{session.id}".encode()
        (record,) = store.execute(
            "SELECT value FROM tollkeeper_records WHERE key = ?", [key]
        ).fetchone()
        changed = record.replace(session.sealed_ref.encode(), elsewhere)
        store.execute("UPDATE tollkeeper_records SET value = ? WHERE key = ?", [changed, key])
    api.daemon.start()
    assert api.GetSession(session_id=session.id).sealed_ref == elsewhere.decode()
    assert b"".join(reply.chunk for reply in api.ReadSealed(session_id=session.id)) == GOOD
    assert api.audit(session, NOT_NULL).report.row_count == 2
    assert Path(api.Publish(session_id=session.id).published_ref).read_bytes() == GOOD
