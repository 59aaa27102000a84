"""Audits of an Iceberg table, against the same checks in PyIceberg and Polars.

The table has had one append per file, and the last 1% of its rows are a session's. Each side is
timed from a warm process: the daemon through one Audit call, a peer from loading the table.
"""

import argparse
import contextlib
import datetime as dt
import json
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import grpc
import polars as pl
from interop.iceberg.lake import Lake
from support.daemon import Daemon
from tollkeeper.v1.checks_pb2 import Check
from tollkeeper.v1.sessions_service_pb2 import AuditRequest
from tollkeeper.v1.sessions_service_pb2_grpc import SessionsStub

FILES = 200
STAGED_FILES = 2


def orders(start, count):
    """A few rows break each check, so that agreeing on the answers means something."""
    n = pl.int_range(start, start + count)

    def draw(seed, limit):
        return (n.hash(seed) % limit).cast(pl.Int64)

    def pick(seed, *words):
        return draw(seed, len(words)).replace_strict(dict(enumerate(words)))

    return pl.select(
        id=n - (n % 40_000 == 1),
        reference=pl.format("ORD-{}", (n - (n % 30_000 == 1)).hash(1) // 1000),
        customer=pl.when(n % 9_000 != 0).then(draw(2, 500_000)),
        amount=draw(3, 20_000) / 100,
        quantity=draw(4, 20) + 1 + (n % 7_000 == 0) * 100,
        status=pl.when(n % 11_000 != 0).then(pick(5, "new", "paid", "sent")).otherwise(pl.lit("?")),
        country=pick(6, "DE", "FR", "US", "JP", "BR"),
        day=pl.lit(dt.date(2026, 1, 1)) + pl.duration(days=start // count),
        discount=draw(7, 30) / 100,
        note=pl.format("note {}", draw(8, 100_000)),
    ).to_arrow()


# Each check is the daemon's form of it, and a Polars expression that counts its violations.
def not_null(column):
    return {"not_null": {"column": column}}, pl.col(column).null_count()


def condition(sql):
    return {"condition": {"sql": sql}}, pl.sql_expr(sql).fill_null(False).not_().sum()


def unique(column):
    key = pl.col(column)
    return {"unique": {"columns": [column]}}, key.filter(~key.is_first_distinct()).n_unique()


def min_rows(count):
    return {"row_count": {"min": count}}, (count - pl.len().cast(pl.Int64)).clip(0)


def audit(stub, session, checks, scope):
    request = AuditRequest(
        session_id=session.id,
        checks=[Check(scope=scope, **check) for check, _ in checks],
        on_failure="ON_FAILURE_CONTINUE",
        no_samples=True,
    )
    *_, last = stub.Audit(request)
    return [result.violations for result in last.session.report.results]


def peer(session, checks, native):
    table = session.lake.load(session.name)
    snapshot = table.refs()[session.branch].snapshot_id
    counts = [count.alias(str(n)) for n, (_, count) in enumerate(checks)]
    if native:
        frame = pl.scan_iceberg(table, snapshot_id=snapshot)
    else:
        columns = {column for count in counts for column in count.meta.root_names()}
        frame = table.scan(selected_fields=tuple(columns), snapshot_id=snapshot).to_polars().lazy()
    return list(frame.select(counts).collect().row(0))


def race(contenders, runs):
    """Interleaves them after a warm-up. Gives each one's median milliseconds, and its answer."""
    answers = {name: run() for name, run in contenders.items()}
    times = {name: [] for name in contenders}
    for _ in range(runs):
        for name, run in contenders.items():
            start = time.perf_counter()
            assert run() == answers[name]
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}, answers


@contextlib.contextmanager
def hidden(folder):
    away = folder.rename(folder.with_name("hidden"))
    yield
    away.rename(folder)


def measure(folder, start_daemon, rows, runs):
    lake = Lake(start_daemon, f"sqlite:///{folder}/catalog.db", folder.as_uri())
    stub = SessionsStub(grpc.insecure_channel(lake.daemon.address, [("grpc.enable_http_proxy", 0)]))
    size = rows // FILES
    name = lake.create(orders(0, 1).schema)
    table = lake.load(name)
    for file in range(FILES - STAGED_FILES):
        table.append(orders(file * size, size))

    def stage():
        session = lake.open(name)
        for file in range(FILES - STAGED_FILES, FILES):
            session.append(orders(file * size, size))
        return session.seal()

    counts = [min_rows(rows + 1), *map(not_null, ["id", "customer", "amount", "status"])]
    sql = ["amount > 0", "quantity BETWEEN 1 AND 100", "status IN ('new', 'paid', 'sent')"]
    conditions = [condition(text) for text in sql]
    suite = [*counts, *conditions, unique("id"), unique("reference")]

    results = {}
    for title, checks in {"row count and not-null": counts, "ten checks": suite}.items():
        session = stage()
        contenders = {
            "tollkeeper": partial(audit, stub, session, checks, "SCOPE_TARGET"),
            "PyIceberg scan, Polars": partial(peer, session, checks, native=False),
            "Polars scan_iceberg": partial(peer, session, checks, native=True),
        }
        results[title], answers = race(contenders, runs)
        assert all(answer == answers["tollkeeper"] for answer in answers.values()), answers
        if checks is counts:
            with hidden(Path(table.location().removeprefix("file://")) / "data"):
                assert contenders["tollkeeper"]() == answers["tollkeeper"]

    contenders = {
        "appended 1%": partial(audit, stub, stage(), conditions, "SCOPE_WRITTEN"),
        "whole table": partial(audit, stub, stage(), conditions, "SCOPE_TARGET"),
    }
    results["three row conditions"], parts = race(contenders, runs)
    assert parts["whole table"] == answers["tollkeeper"][5:8]
    staged = [orders(file * size, size) for file in range(FILES - STAGED_FILES, FILES)]
    expected = pl.concat(map(pl.from_arrow, staged)).select(count for _, count in conditions)
    assert parts["appended 1%"] == list(expected.row(0))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    os.environ["POLARS_ICEBERG_PLANNER"] = "pyiceberg"
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:

        def start_daemon(settings, env):
            return stack.enter_context(Daemon(Path(folder) / "home", settings, env=env))

        results = measure(Path(folder), start_daemon, args.rows, args.runs)
    if args.json:
        print(json.dumps(results))
        return
    for title, times in results.items():
        print(title)
        first = next(iter(times.values()))
        for name, milliseconds in times.items():
            print(f"  {name:<24}{milliseconds:>9.1f} ms{milliseconds / first:>8.1f}x")


if __name__ == "__main__":
    main()
