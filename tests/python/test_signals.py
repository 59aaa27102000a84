"""Signals, waits, the feed and lineage, against the real daemon."""

import asyncio
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import tollkeeper
from tollkeeper import Cursor, NullCheck, RowCountCheck, Signal, Tollkeeper, errors
from tollkeeper.signals import waiting

DAY = {"ds": "2026-01-15"}


def fail_audit(tk, table, context=None):
    with pytest.raises(errors.AuditFailedError):
        tk.table(table, context).upload(b"id\n1\n").audit([RowCountCheck(9, name="enough")])


def test_write_check_and_delete(tk):
    assert tk.signals.check("t", DAY) is None and not tk.signals.status("t", DAY)
    tk.signals.write(Signal("t", DAY, check_summary="3 of 3", metadata={"rows": 7}))
    signal = tk.signals.check("T", DAY)
    assert (signal.table_name, signal.execution_ctx, signal.status) == ("t", DAY, "passed")
    assert (signal.check_summary, signal.metadata) == ("3 of 3", {"rows": "7"})
    assert abs(signal.execution_ts - datetime.now(UTC)) < timedelta(minutes=1)
    assert not tk.signals.check("t", DAY, after_revision=signal.revision)
    assert not tk.signals.check("t", DAY, after_time=signal.execution_ts + timedelta(seconds=1))
    assert [each.label for each in tk.signals.find("t")] == ["t [ds=2026-01-15]"]
    tk.signals.delete("t", DAY)
    assert tk.signals.status("t", DAY).reason == "withdrawn"


def test_nothing_doubtful_becomes_ready(tk):
    with pytest.raises(ValueError, match="never 'failed'"):
        tk.signals.write(Signal("t", status="failed"))
    with pytest.raises(TypeError, match="refuse_stail"):
        tk.signals.wait("t", refuse_stail=True)
    with pytest.raises(ValueError, match="no time zone"):
        tk.signals.check("t", after_time=datetime(2026, 1, 1))


def test_a_wait_spans_many_calls_and_a_restart(tk, daemon, monkeypatch):
    monkeypatch.setattr(waiting, "_CALL", 0.05)
    with ThreadPoolExecutor() as pool:
        waited = pool.submit(tk.signals.wait, "t", DAY, timeout_s=60, poll_s=10)
        time.sleep(0.2)
        daemon.restart()
        assert not waited.done()
        assert tk.signals.write(Signal("t", DAY)).revision == waited.result().revision


def test_a_wait_that_gives_up_says_why(tk, daemon):
    fail_audit(tk, "t")
    with pytest.raises(TimeoutError, match="enough"):
        tk.signals.wait("t", timeout_s=0.05, fail_fast=True, grace="1h")
    with pytest.raises(errors.UpstreamFailedError) as raised:
        tk.signals.wait("t", fail_fast=True)
    assert raised.value.signals[0].failed_checks == ["enough"]
    daemon.kill()
    with pytest.raises(errors.WaitTimeoutError, match="not known"):
        tk.signals.wait("t", timeout_s=0.1)
    with pytest.raises(errors.UnavailableError, match="cannot reach"):
        Tollkeeper(daemon.address).signals.wait("t", timeout_s=0.1)


def test_waiting_for_all_or_any(tk):
    tk.signals.write(Signal("dim"))
    tables = ["facts", ("dim", None)]
    assert [s.ready for s in tk.signals.wait_many(tables, DAY, any=True)] == [False, True]
    with pytest.raises(errors.WaitTimeoutError, match=r"facts \[ds=2026-01-15\]"):
        tk.signals.wait_many(tables, DAY, timeout_s=0)


def test_async_waits_hold_no_thread_each_and_can_be_cancelled(tk):
    async def main():
        threads = threading.active_count()
        waits = [asyncio.create_task(tk.signals.wait_async("t", DAY)) for _ in range(200)]
        await asyncio.sleep(0.2)
        assert threading.active_count() < threads + 5
        waits.pop().cancel()
        await asyncio.to_thread(tk.signals.write, Signal("t", DAY))
        assert all(await asyncio.gather(*waits))
        with pytest.raises(errors.WaitTimeoutError):
            await tk.signals.wait_many_async(["t", "u"], DAY, timeout_s=0.05)
        with pytest.raises(errors.InvalidNameError):
            await tk.signals.wait_async("a/b")

    asyncio.run(main())


def test_dependencies(tk):
    tk.signals.register_dep("a", "b", "cascade")
    tk.signals.register_dep("a", "c", upstream_ctx=DAY, downstream_ctx={})
    assert tk.signals.get_downstream("a", DAY) == [("b", DAY, "cascade"), ("c", {}, "notify")]
    assert tk.signals.get_downstream("a") == [("b", {}, "cascade")]
    with pytest.raises(errors.DependencyCycleError):
        tk.signals.register_dep("b", "a")
    for signal in (Signal("a", DAY), Signal("b", DAY), Signal("c")):
        tk.signals.write(signal)
    tk.signals.delete("a", DAY)
    assert not tk.signals.check("b", DAY) and tk.signals.check("c").stale
    tk.signals.remove_dep("a", "b")
    assert tk.signals.get_downstream("a") == []


def test_dq_results_are_the_latest_sessions_in_that_very_context(tk):
    fail_audit(tk, "t", DAY)
    assert [(r.check_name, r.passed) for r in tk.signals.get_dq_results("t", DAY)] == [
        ("enough", False)
    ]
    session = tk.table("t", DAY).upload(b"id\n1\n")
    session.audit([NullCheck("id", name="one")]).audit([RowCountCheck(1, name="two")])
    fail_audit(tk, "t", DAY | {"region": "EU"})
    assert [r.check_name for r in tk.signals.get_dq_results("t", DAY)] == ["one", "two"]
    assert tk.signals.get_dq_results("t") == []


def test_the_feed_misses_and_repeats_nothing_across_a_restart(tk, daemon):
    with tk.signals.watch("sales", timeout_s=60) as feed:
        for table in ("sales_1", "other", "sales_2"):
            tk.signals.write(Signal(table))
        assert next(feed).table_name == "sales_1"
        daemon.restart()
        tk.signals.write(Signal("sales_3"))
        assert [next(feed).table_name for _ in "23"] == ["sales_2", "sales_3"]
    assert list(feed) == []
    with pytest.raises(errors.CursorForeignError):
        tk.signals.watch(after=Cursor(1, "another store"))


def test_resuming_from_any_event_misses_none_that_follow(tk):
    tk.table("t").upload(b"id\n1\n").audit([NullCheck("id")]).publish()
    events = list(tk.signals.watch(after=Cursor(0), timeout_s=0.5))
    assert {event.kind for event in events[-2:]} == {"published", "raised"}
    with tk.signals.watch(after=events[-2].cursor) as feed:
        assert [next(feed), next(feed)] == events[-2:]


def test_the_feed_in_asyncio(tk):
    async def main():
        feed = tk.signals.watch_async(heartbeats=True)
        assert (await anext(feed)).kind == "heartbeat"
        tk.signals.write(Signal("t", status="degraded"))
        assert (await anext(feed)).status == "degraded"
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(feed), 0.1)

    asyncio.run(main())
    for thread in threading.enumerate():
        if thread.name.startswith("tollkeeper-feed"):
            thread.join(20)
            assert not thread.is_alive()


def test_lineage(daemon, monkeypatch):
    monkeypatch.setenv("TOLLKEEPER_SERVER", daemon.address)
    found = tollkeeper.extract_lineage("INSERT INTO a.b SELECT * FROM `c` JOIN d", dialect="spark")
    assert (found.sources, found.sinks) == ({"c", "d"}, {"a.b"})
    with pytest.raises(errors.InvalidSqlError):
        tollkeeper.extract_lineage("SELECT * FROM {{ table }}")


def test_importing_the_older_librarys_tables(tk):
    old = sqlite3.connect(":memory:")
    old.executescript("""
        CREATE TABLE tollkeeper_signals (
            table_name, execution_ctx, status, execution_ts, updated_at, check_summary, metadata);
        INSERT INTO tollkeeper_signals VALUES
            ('a', '{"hour": 3}', 'passed', '2026-01-01T00:00:00', '', 'fine', '{"n": [1]}'),
            ('b', '{"hour": 3}', 'passed', '2026-01-02T00:00:00', '', NULL, NULL),
            ('c', '{}', 'failed', '', '', '', '{}'),
            ('d/e', '{}', 'passed', '', '', '', '{}'),
            ('f', 'not json', 'passed', '', '', '', '{}');
        CREATE TABLE tollkeeper_signal_deps (
            upstream_table, upstream_ctx, downstream_table, downstream_ctx, cascade_policy);
        INSERT INTO tollkeeper_signal_deps VALUES
            ('a', '{"hour": 3}', 'b', '{"hour": 3}', 'cascade'), ('b', '{}', 'a', '{}', 'notify');
    """)
    summary = tollkeeper.import_legacy_signals(old, tk.signals)
    assert (summary.signals, summary.dependencies, len(summary.skipped)) == (2, 1, 4)
    assert tk.signals.check("a", {"hour": 3}).metadata["n"] == "[1]"
    assert not tk.signals.check("c")

    tk.signals.delete("a", {"hour": 3})
    assert tollkeeper.import_legacy_signals(old, tk.signals).signals == 0
    assert not tk.signals.check("a", {"hour": 3}) and not tk.signals.check("b", {"hour": 3})
