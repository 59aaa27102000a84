"""Times ten checks through the daemon's audit RPC, beside the same checks in other tools."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import workload
from support.api import Api
from support.daemon import BUILD, Daemon
from workload import CONDITIONS, KEYS, NOT_NULL, STATUSES

DATA = BUILD / "bench-data"
ROWS = 5_000_000
MANY_ROWS = 50_000_000
SMALL_MEMORY = "512MB"
FUSED_PEERS = ["polars", "duckdb"]
OTHER_PEERS = ["pandera", "soda", "python_tollkeeper"]

TYPED = [
    {"range": {"column": "amount", "min": {"integer": 0}, "max": {"integer": 10000}}},
    {"range": {"column": "quantity", "min": {"integer": 1}, "max": {"integer": 100}}},
    {"accepted_values": {"column": "status", "values": [{"text": s} for s in STATUSES]}},
]
SQL = [{"condition": {"sql": sql}} for sql in CONDITIONS]


def run_peer(peers, *words):
    # The Python library shares its name with our stubs, which must be out of its sight.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [peers / "bin/python", Path(__file__).with_name("peers.py"), *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def peer(peers, name, path):
    return json.loads(run_peer(peers, name, path).splitlines()[-1])


def data(peers, rows, extension):
    path = DATA / f"orders-{rows}.{extension}"
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        partial_path = path.with_stem("partial")
        run_peer(peers, "generate", partial_path, rows)
        partial_path.rename(path)
    return path


def usage(daemon):
    """CPU seconds, and resident and peak megabytes."""
    folder = Path(f"/proc/{daemon.process.pid}")
    ticks = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    sizes = (int(status[field].split()[0]) * 1024 / 1e6 for field in ("VmRSS", "VmHWM"))
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), *sizes


def ours(path, conditions, settings=""):
    """A new daemon each time, so that its peak memory is this audit's."""
    checks = [
        *({"not_null": {"column": column}} for column in NOT_NULL),
        {"row_count": {"min": 1}},
        *conditions,
        *({"unique": {"columns": key}} for key in KEYS),
    ]
    with tempfile.TemporaryDirectory(dir=DATA) as home, Daemon(home, settings) as daemon:
        api = Api(daemon)
        api.ListSessions()
        idle = usage(daemon)[1]
        opened = time.perf_counter()
        session = api.OpenSession(table="orders", format=f"FORMAT_{path.suffix[1:].upper()}")
        shutil.copyfile(path, session.ref)
        api.write(session)
        cpu, start = usage(daemon)[0], time.perf_counter()
        report = api.audit(session, *checks, on_failure="ON_FAILURE_CONTINUE").report
        wall, cpu = time.perf_counter() - start, usage(daemon)[0] - cpu
        api.Publish(session_id=session.id)
        return {
            "wall": wall,
            "cpu": cpu,
            "mb": usage(daemon)[2] - idle,
            "open_to_publish": time.perf_counter() - opened,
            "counts": [result.violations for result in report.results],
        }


def contenders(args):
    """Each by name, with its table's rows."""
    found = {}
    if "csv" in args.only or "large" in args.only:
        csv = data(args.peers, ROWS, "csv")
        found["csv ours"] = ROWS, partial(ours, csv, TYPED)
    if "csv" in args.only:
        found["csv ours, SQL conditions"] = ROWS, partial(ours, csv, SQL)
        for name in FUSED_PEERS + OTHER_PEERS:
            found[f"csv {name}"] = ROWS, partial(peer, args.peers, name, csv)
    if "parquet" in args.only:
        parquet = data(args.peers, ROWS, "parquet")
        found["parquet ours"] = ROWS, partial(ours, parquet, TYPED)
        for name in FUSED_PEERS:
            found[f"parquet {name}"] = ROWS, partial(peer, args.peers, name, parquet)
    if "large" in args.only:
        settings = f'[audit]\nmemory_limit = "{SMALL_MEMORY}"'
        large = data(args.peers, MANY_ROWS, "csv")
        found["large ours"] = MANY_ROWS, partial(ours, large, TYPED, settings)
    return found


def ratios(results):
    wall = {name: result["wall"] for name, result in results.items()}

    def fastest_peer(kind):
        return min(
            wall[f"{kind} {name}"] for name in FUSED_PEERS + OTHER_PEERS if f"{kind} {name}" in wall
        )

    if "csv polars" in wall:
        sql = wall["csv ours, SQL conditions"]
        yield (
            "CSV, times as fast as the fastest peer (target 2)",
            fastest_peer("csv") / wall["csv ours"],
        )
        yield "the same with SQL conditions (target 1.5)", fastest_peer("csv") / sql
        yield "the same against Python tollkeeper (target 12)", wall["csv python_tollkeeper"] / sql
    if "parquet ours" in wall:
        ratio = fastest_peer("parquet") / wall["parquet ours"]
        yield "Parquet, times as fast as the fastest peer (target 1.5)", ratio
    if "large ours" in wall:
        ratio = wall["large ours"] / wall["csv ours"]
        yield f"ten times the rows in {SMALL_MEMORY}, times as long (at most 12)", ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the peers' environment")
    parser.add_argument("--rounds", type=int, default=3)
    kinds = ["csv", "parquet", "large"]
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    field = contenders(args)
    runs = {name: [] for name in field}
    for _ in range(args.rounds):
        for name, (rows, run) in field.items():
            result = run()
            counts = result.pop("counts")
            assert counts == workload.expected(rows), f"{name} counted {counts}"
            runs[name].append(result)
    results = {
        name: {key: statistics.median(run[key] for run in some) for key in some[0]}
        for name, some in runs.items()
    }

    if args.json:
        print(json.dumps({"results": results, "ratios": dict(ratios(results))}, indent=2))
        return
    print(f"{'':28}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'open to publish s':>19}")
    for name, r in results.items():
        whole = f"{r['open_to_publish']:19.2f}" if "open_to_publish" in r else ""
        print(f"{name:28}{r['wall']:8.2f}{r['cpu']:8.2f}{r['mb']:9.0f}{whole}")
    for what, ratio in ratios(results):
        print(f"{ratio:6.1f}  {what}")


if __name__ == "__main__":
    main()
