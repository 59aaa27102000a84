"""Times ten checks on PostgreSQL through the daemon, beside a query for each check."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from engines.suite import Gate
from support.daemon import Daemon
from support.postgres import Postgres

ROUNDS = 3
SMALL = 10_000
TABLE = """
    CREATE UNLOGGED TABLE {name} AS SELECT
      n AS id, md5(n::text) AS reference, n % 50000 AS customer, n / 50000 AS line,
      (n % 9973 + 1)::numeric / 100 AS amount, n % 9 + 1 AS quantity,
      (ARRAY['new', 'paid', 'sent'])[n % 3 + 1] AS status, DATE '2026-01-01' + n % 28 AS ds,
      'region ' || n % 12 AS region, CASE WHEN n % 1000 > 0 THEN 'note' END AS note
    FROM generate_series(1, {rows}) n"""
CONDITIONS = "amount > 0", "quantity BETWEEN 1 AND 9", "status IN ('new', 'paid', 'sent')"
# Each check, and the query that a person would write for it.
CHECKS = [
    *(
        ({"not_null": {"column": column}}, f"SELECT count(*) FROM large WHERE {column} IS NULL")
        for column in ("id", "customer", "ds", "note")
    ),
    ({"row_count": {"min": 1}}, "SELECT greatest(1 - count(*), 0) FROM large"),
    *(
        ({"condition": {"sql": sql}}, f"SELECT count(*) FROM large WHERE ({sql}) IS NOT TRUE")
        for sql in CONDITIONS
    ),
    *(
        (
            {"unique": {"columns": key.split(", ")}},
            f"SELECT count(*) FROM (SELECT 1 FROM large GROUP BY {key} HAVING count(*) > 1) k",
        )
        for key in ("id", "customer, line")
    ),
]
SUITES = {"ten checks": CHECKS, "the eight without keys": CHECKS[:8]}


def fused(gate, checks, table="large"):
    session = gate.sealed(table)
    start = time.perf_counter()
    report = gate.api.audit(session, *(check for check, _ in checks)).report
    return time.perf_counter() - start, [result.violations for result in report.results]


def one_by_one(url, checks):
    """On one connection, timed by psql, so that its own start is left out."""
    command = ["psql", "-XAt", "-v", "ON_ERROR_STOP=1", "-d", url, "-c", r"\timing on"]
    command += [f"--command={sql}" for _, sql in checks]
    out = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds = sum(map(float, re.findall(r"^Time: ([\d.]+) ms", out, re.M))) / 1000
    return seconds, [int(count) for count in re.findall(r"^\d+$", out, re.M)]


def compare(gate, url, checks):
    ours, theirs = [], []
    for _ in range(ROUNDS):
        (seconds, counts), (baseline, expected) = fused(gate, checks), one_by_one(url, checks)
        assert counts == expected, (counts, expected)
        ours.append(seconds)
        theirs.append(baseline)
    return {"tollkeeper": statistics.median(ours), "query_per_check": statistics.median(theirs)}


def peak_megabytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1000


def measure(rows):
    with Postgres() as postgres, tempfile.TemporaryDirectory() as home:
        url = postgres.new_database()
        postgres.sql(url, TABLE.format(name="small", rows=SMALL))
        postgres.sql(url, TABLE.format(name="large", rows=rows))
        postgres.sql(url, "VACUUM ANALYZE")
        with Daemon(home, Gate.settings(f'url = "{url}"')) as daemon:
            gate = Gate(daemon)
            fused(gate, CHECKS, "small")
            memory = {SMALL: peak_megabytes(daemon)}
            seconds = {name: compare(gate, url, checks) for name, checks in SUITES.items()}
            memory[rows] = peak_megabytes(daemon)
    return {"seconds": seconds, "daemon_peak_megabytes_by_rows": memory}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    figures = measure(args.rows)
    if args.json:
        print(json.dumps(figures))
        return
    print(f"{f'Seconds, on {args.rows:,} rows':30}  tollkeeper  a query per check")
    for name, seconds in figures["seconds"].items():
        ours, theirs = seconds.values()
        print(f"  {name:28}{ours:12.2f}{theirs:19.2f}{theirs / ours:8.2f}x")
    for rows, megabytes in figures["daemon_peak_megabytes_by_rows"].items():
        print(f"The daemon's peak after {rows:,} rows: {megabytes:.1f} MB")


if __name__ == "__main__":
    main()
