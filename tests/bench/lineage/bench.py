"""Times lineage beside sqlglot on a 3 KB query, and alone on scripts up to the size limit."""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import sqlglot
import sqlglot.parser
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

QUERY = (Path(__file__).parent / "query.sql").read_text()
DIALECT = "trino"
ROUNDS = 9
SECONDS = 0.2
MEBIBYTES = [1, 4, 16, 32]
# How to fill a given size: a start, and the piece to repeat.
SHAPES = {
    "many statements": ("", QUERY + ";\n"),
    "one union": ("SELECT 1", " UNION ALL SELECT a, f(b) FROM s.t x JOIN s.u y ON x.k = y.k"),
    "one row list": ("INSERT INTO t VALUES (0)", ", (1, 'text', 2.5, NULL)"),
}


def ours(driver, sql, seconds):
    print(json.dumps({"sql": sql, "dialect": DIALECT, "seconds": seconds}), file=driver.stdin)
    driver.stdin.flush()
    reply = json.loads(driver.stdout.readline())
    assert "error" not in reply, reply
    return reply


def sqlglot_parse():
    return sqlglot.parse_one(QUERY, read=DIALECT)


def sqlglot_lineage():
    tree = sqlglot_parse()
    sources = {
        exp.table_name(source)
        for scope in traverse_scope(tree)
        for source in scope.sources.values()
        if isinstance(source, exp.Table)
    }
    return sorted(sources), [exp.table_name(tree.this)]


def mean_seconds(function):
    runs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        function()
        runs += 1
    return elapsed / runs


def compare(driver):
    assert sqlglot.parser.__file__.endswith(".so"), "sqlglot's compiled extension is missing"
    reply = ours(driver, QUERY, 0)
    assert (reply["sources"], reply["sinks"]) == sqlglot_lineage(), (reply, sqlglot_lineage())
    timers = {
        "tollkeeper": lambda: ours(driver, QUERY, SECONDS)["seconds"],
        "sqlglot, parse only": lambda: mean_seconds(sqlglot_parse),
        "sqlglot, parse and scopes": lambda: mean_seconds(sqlglot_lineage),
    }
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in timers}


def scale(driver, start, piece):
    seconds = {}
    for size in MEBIBYTES:
        sql = start + piece * (((size << 20) - len(start)) // len(piece))
        seconds[size] = statistics.median(ours(driver, sql, 0)["seconds"] for _ in range(3))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", help="the lineage_bench program")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    pipe = subprocess.PIPE
    with subprocess.Popen([args.driver], stdin=pipe, stdout=pipe, text=True) as driver:
        query = compare(driver)
        scaling = {name: scale(driver, *shape) for name, shape in SHAPES.items()}
    if args.json:
        print(json.dumps({"query_seconds": query, "seconds_by_mebibytes": scaling}))
        return
    print(f"Lineage of a {len(QUERY):,}-byte query, beside sqlglot {sqlglot.__version__}")
    for name, seconds in query.items():
        print(f"  {name:26}{seconds * 1e6:9.1f} us{seconds / query['tollkeeper']:8.0f}x")
    print(f"{'Milliseconds per MiB, at':28}" + "".join(f"{size:5} MiB" for size in MEBIBYTES))
    for name, times in scaling.items():
        print(f"  {name:26}" + "".join(f"{times[size] * 1e3 / size:9.1f}" for size in MEBIBYTES))


if __name__ == "__main__":
    main()
